"""The edit that keeps the index's block true to the committed pages."""

import os
from collections.abc import Collection, Iterable

from mdauto import files, limits, markup, text
from mdauto.wiki import index, pages
from mdauto.workspace.db.cache import LAST_BLOCK, Described, LastBlock, cached
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import Call, GitError
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.landing.edits import Block, Edit, Merge, apply_all
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_NOT_WIKI = ("automations/", "outputs/", "scripts/")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "HEARTBEAT.md")
_FEW_FILES = 200  # with more changed since, the block is made anew


def index_edit(workspace: Workspace, versions: Versions) -> Block:
    return IndexBuilder(workspace, versions.commit).edit(versions[workspace.index_path].committed.content)


class IndexBuilder:
    """Derives the index's block.

    It asks git at once, so that git works while the rest of a commit is put together.
    """

    def __init__(self, workspace: Workspace, commit: str | None, conversions: Conversions | None = None) -> None:
        self._workspace = workspace
        self._conversions = conversions or Conversions(workspace.repo)
        self._commit = commit
        self._inside = "" if workspace.wiki == "." else f"{workspace.wiki}/"
        self._has_met_filter = False
        self._last = LAST_BLOCK.get(workspace.database) if commit else None
        self._git = workspace.repo.git.using(folder=workspace.root)
        if self._last and commit:
            flags = ("-r", "-z", "--name-status", "--no-renames", "--relative")
            self._since = self._git.start("diff-tree", *flags, self._last["commit"], commit, "--", workspace.wiki)
        self._listing = None if self._last else self._list([workspace.wiki], "--name-only")

    def _last_lines(self, key: str, changed: dict[str, bytes | None]) -> bytes | None:
        """Return the block as it was last made, if no page has come or gone since, and no title or summary differs."""
        if not (last := self._last):
            return None
        try:
            records = self._since.records()
        except GitError:  # that commit is gone
            return None
        since = dict(zip(records[1::2], records[::2], strict=True))
        new_and_gone = _pages({path for path, status in since.items() if status in "AD"}, self._inside)
        if last["key"] != key or new_and_gone or len(since) + len(last["edited"]) > _FEW_FILES:
            return None
        edited = {*since, *last["edited"], *changed} & last["described"].keys()
        now = self._described(edited, changed, self._list(edited - changed.keys()))
        is_same = now == {path: last["described"][path] for path in edited} and not self._has_met_filter
        return last["lines"].encode() if is_same else None

    def _list(self, paths: Collection[str], *flags: str) -> Call | None:
        if not (self._commit and paths):
            return None
        return self._git.start("ls-tree", "-r", "-z", *flags, self._commit, "--", *paths)

    def edit(self, committed_index: bytes | None, edits: Iterable[Edit] = (), also: Iterable[str] = ()) -> Block:
        """Return the block as it should be once `edits` have landed, and a merge has brought the pages in `also`."""
        workspace, edits, path = self._workspace, list(edits), self._workspace.index_path
        merges = [edit for edit in edits if isinstance(edit, Merge) and edit.path.startswith(self._inside)]
        changed = {edit.path: edit.new for edit in merges}
        curated = apply_all([edit for edit in edits if edit.path == path], committed_index) or b""
        curated = text.without_block(curated, index.BLOCK)
        existence = sorted((edit.path, edit.new is None) for edit in merges if None in (edit.base, edit.new))
        key = digest(curated + ascii((existence, workspace.settings, path, workspace.log_path)).encode())
        if (lines := self._last_lines(key, changed)) and not also:
            return Block(path, index.BLOCK, lines, index.HEADING)

        listing = self._listing or self._list([workspace.wiki], "--name-only")
        listed = set(_names(listing.output() if listing else b""))
        for name in set(also) - listed:
            changed[name] = files.read_regular(workspace.root / name, limits.PAGE_BYTES)
        names = _pages({*listed, *changed}, self._inside)
        names -= {name for name in names if pages.is_log(name, workspace.log_path)}
        names -= {path, *(self._inside + name for name in _INSTRUCTIONS)}
        names -= {name for name, content in changed.items() if content is None}
        unlinked = index.unlinked(names, self._links(curated), path)
        if len(unlinked) > workspace.settings.index_limit:
            described, lines = {}, index.folder_list(unlinked, workspace.wiki)
        else:
            described = self._described(unlinked, changed, self._list([workspace.wiki]))
            lines = index.page_list(described, workspace.wiki, path)
        # What a filtered page shows also depends on git's settings.
        if self._commit and not (also or existence or self._has_met_filter):
            last = LastBlock(commit=self._commit, key=key, lines=lines.decode(), described=described, edited=[*changed])
            LAST_BLOCK.set(workspace.database, last)
        return Block(path, index.BLOCK, lines, index.HEADING)

    def _links(self, curated: bytes) -> pages.References:
        if b"[" not in curated:
            return pages.References([], [], [])

        def read(_: object) -> dict[str, pages.References]:
            from mdauto.wiki import links  # only when the curated part has changed

            return {"index": links.references(markup.decode(curated))}

        found = cached(self._workspace.database, "references", {"index": digest(curated)}, read)
        return pages.References(*found["index"])

    def _described(self, paths: Collection[str], changed: dict[str, bytes | None], listing: Call | None) -> Described:
        repo = self._workspace.repo
        entries = objects.parse_tree(listing) if listing else {}
        oids = {path: entries[path].oid for path in paths if path in entries and entries[path].mode in objects.REGULAR}
        oids |= {path: objects.blob_id(changed[path] or b"", repo.object_format) for path in paths if path in changed}

        def describe(missing: list[str]) -> dict[str, tuple[str | None, ...]]:
            conversions = self._conversions
            conversions.learn(missing)
            described = read([path for path in missing if path not in conversions.filtered], conversions)
            return {path: (*described.get(path, (None, None)), conversions.filter_of(path)) for path in missing}

        def read(wanted: list[str], conversions: Conversions) -> dict[str, tuple[str | None, str | None]]:
            by_oid: dict[str, list[str]] = {}
            for path in set(wanted) - changed.keys():
                by_oid.setdefault(oids[path], []).append(path)
            return {path: pages.describe(changed[path] or b"") for path in wanted if path in changed} | {
                path: pages.describe(conversions.readable(path, oid, blob))
                for oid, blob in objects.read_blobs(repo.git, by_oid, limits.PAGE_BYTES)
                for path in by_oid[oid]
            }

        database, index_path = self._workspace.database, self._workspace.index_path
        printable = {path: oid for path, oid in oids.items() if markup.is_plain_name(path)}
        described = cached(database, "title", printable, describe)
        # The index may repeat what a filtered page says only if the same filter hides the index too.
        filters = {path: its[2] for path, its in described.items() if its[2]}
        self._has_met_filter |= bool(filters)
        if filters and (own := Conversions(repo, [index_path]).filter_of(index_path)):
            key = repo.config.get(f"filter.{own}.smudge")  # a clone that is locked reads nothing yet
            alike = {path: f"{oids[path]} {key}" for path in filters if filters[path] == own}
            described |= cached(database, "filtered", alike, lambda missing: read(missing, Conversions(repo, missing)))
        return {path: list(described.get(path, [None, None])[:2]) for path in oids}


def _names(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def _pages(names: set[str], inside: str) -> set[str]:
    found = {name for name in names if name.endswith(pages.SUFFIXES) and name.find("/.", len(inside) - 1) < 0}
    if inside:
        return found
    return {name for name in found if not name.startswith((".", *_NOT_WIKI)) and "/." not in name}
