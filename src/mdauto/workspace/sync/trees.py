"""Three-way merges of committed files, with no checkout. Paths here are as git names them."""

from collections.abc import Collection, Mapping

from mdauto import text
from mdauto.wiki import index
from mdauto.workspace.git import moves, objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.git.objects import Entry
from mdauto.workspace.landing import index_block, ledger_merges
from mdauto.workspace.landing.edits import Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.workspace import Workspace

Entries = Mapping[str, Entry | None]


class Trees:
    """Merges and commits files by their tree entries."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._repo = workspace.repo.seen_from("")
        self.ledgers = dict(zip(map(workspace.repo.full, workspace.ledgers), ledger_merges.KINDS, strict=True))

    def entries(self, commit: str, paths: Collection[str]) -> dict[str, Entry]:
        """Return the files and folders at these paths, and none of the others that git lists on its way to them."""
        found = objects.tree_entries(self._repo.git, commit, paths, "-t")
        return {path: found[path] for path in paths if path in found}

    def merged(self, path: str, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
        """Return the merge of a file's entries, or raise Conflict.

        In a ledger, what both sides say of a run is as `theirs` says it.
        """
        if ours in (base, theirs) or theirs == base:
            return ours if theirs == base else theirs
        present = [entry for entry in (base, ours, theirs) if entry]
        if any(entry.mode not in objects.REGULAR for entry in present):
            raise Conflict(path, "was changed on both sides, and is not a plain file")
        conversions = Conversions(self._repo, [path])
        blobs = dict(objects.read_blobs(self._repo.git, [entry.oid for entry in present]))
        old, mine, other = (e and conversions.readable(path, e.oid, blobs[e.oid]) for e in (base, ours, theirs))
        if kind := self.ledgers.get(path):
            # The revert of a workspace's first run deletes the ledgers, which the other side has added to since.
            mine, other = (ledger_merges.EMPTY[kind] if side is None else side for side in (mine, other))
            content = ledger_merges.merged(kind, path, old, mine, other, theirs_is_complete=True)
        else:
            content = merge(path, old, mine, other)
        if content is None:
            return None
        mode = ours.mode if ours and base and ours.mode != base.mode else present[-1].mode
        return Entry(mode, self._stored(conversions, path, content, blobs[present[-1].oid]))

    def applied(self, changes: Mapping[str, objects.Difference], onto: str, message: str) -> str:
        """Return a commit on `onto` that has these changes merged in, or raise Conflict."""
        current = self.entries(onto, changes)
        merged = {path: self.merged(path, *change, current.get(path)) for path, change in changes.items()}
        return self.commit(onto, message, merged)

    def require_sources(self, changes: Mapping[str, objects.Difference], onto: str) -> None:
        """Raise Conflict if these changes move a line that the commit `onto` lacks."""
        pages = {path: change for path, change in changes.items() if path not in self.ledgers}
        current = self.entries(onto, pages)
        sides = {path: (*change, current.get(path)) for path, change in pages.items()}
        oids = [entry.oid for each in sides.values() for entry in each if entry and entry.mode in objects.REGULAR]
        blobs, conversions = dict(objects.read_blobs(self._repo.git, oids)), Conversions(self._repo, pages)

        def content(path: str, entry: Entry | None) -> bytes | None:
            return conversions.readable(path, entry.oid, blobs[entry.oid]) if entry and entry.oid in blobs else None

        moves.require_sources([moves.Sides(path, *(content(path, e) for e in each)) for path, each in sides.items()])

    def with_replaced(self, path: str, entry: Entry, old: bytes, new: bytes) -> Entry:
        conversions = Conversions(self._repo, [path])
        blob = dict(objects.read_blobs(self._repo.git, [entry.oid]))[entry.oid]
        content = conversions.readable(path, entry.oid, blob).replace(old, new)
        return Entry(entry.mode, self._stored(conversions, path, content, blob))

    def _stored(self, conversions: Conversions, path: str, content: bytes, old_blob: bytes) -> str:
        oid = conversions.store(path, content, old_blob)
        return oid or self._repo.git.line("hash-object", "-w", "--stdin", stdin=content)

    def commit(self, parent: str, message: str, changes: Entries, *, after: str | None = None) -> str:
        """Return `parent` with these changes, and its index's block derived again.

        With `after`, it is a merge into that.
        """
        workspace, git = self._workspace, self._repo.git
        folders = {path[:at] for path, entry in changes.items() if entry for at, c in enumerate(path) if c == "/"}
        for path, entry in self.entries(parent, folders).items():
            if entry.mode != objects.TREE and changes.get(path, entry) is not None:
                raise Conflict(path, "is a folder on one side, and a file on the other")
        commit = objects.write_commit(git, parent, message, changes, ())
        versions = Versions(workspace.repo, commit, on_disk=False)
        if text.block_of(versions[workspace.index_path].committed.content or b"", index.BLOCK) is not None:
            indexed = versions.commit_aside(Proposal(message, [index_block.index_edit(workspace, versions)]))
        else:
            indexed = commit
        if indexed == commit and after is None:
            return commit
        first = after or parent
        differences = {path: new for path, (_, new) in objects.differences(git, first, indexed).items()}
        return objects.write_commit(git, first, message, differences, (), merging=parent if after else None)
