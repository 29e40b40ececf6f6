"""The edits that keep the state and the index true, and the log short, and what lands of a run's own edits to them."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from mdauto import files, limits, markup, text
from mdauto.wiki import index, pages
from mdauto.workspace.db.cache import FOLDER_COUNTS, cached
from mdauto.workspace.git import diff, objects
from mdauto.workspace.git.command import Call, GitError
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.landing.edits import Block, DraftMerge, Edit, Merge, RotatedEntries, StateKeys, apply_all
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, state
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt, digest
from mdauto.workspace.workspace import Workspace

_NOT_WIKI = ("automations/", "outputs/", "scripts/")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "HEARTBEAT.md")


def state_edit(
    versions: Versions,
    receipt: Receipt,
    advance: Callable[[state.Keys, Receipt], state.Keys],
    memory_seen: dict[str, Any] | None = None,
) -> Edit:
    """Return the edit that sets the keys which `advance` gives. A memory that the run never saw is left as it is."""
    file = versions[state.PATH]
    current = state.parse(file.working if file.committed.content is None else file.committed.content)
    keys = state.keys_of(current, receipt.slug)
    moved = advance(keys, receipt)
    known = [keys["memory"] or {}, *filter(lambda memory: memory is not None, [memory_seen])]
    return StateKeys(state.PATH, {receipt.slug: moved}, known_memories=known if "memory" in moved else None)


def restoring(workspace: Workspace, versions: Versions) -> list[Edit]:
    """Return the edits that put back each ledger which is deleted on disk, so that it does not restart empty."""
    gone = (path for path in workspace.ledgers if versions[path].working is None)
    return [DraftMerge(path, None, content) for path in gone if (content := versions[path].committed.content)]


class Taken(NamedTuple):
    """What lands of a run's own edit to a ledger, and why the rest does not."""

    change: PageChange | None
    dropped: str | None


def curated_part(index_change: PageChange) -> Taken:
    """Return a change to the index without any change to its block, which stays the runner's."""
    _, base, new, _ = index_change
    if new is None:
        return Taken(None, "a run cannot delete it")
    ours, theirs = (text.block_of(side, index.BLOCK) for side in (base or b"", new))
    if theirs == ours:
        return Taken(index_change, None)
    new = text.with_block(new, index.BLOCK, ours or b"")
    why = "the lines between its `auto:index` markers are the runner's"
    return Taken(None if new == base else index_change._replace(new=new), why)


def without_block(workspace: Workspace, page: PageChange) -> PageChange:
    """Return a change to the index as one to its curated part, whose loss the block's size must not hide."""
    if page.path != workspace.index_path:
        return page
    base, new = (side and text.without_block(side, index.BLOCK) for side in (page.base, page.new))
    return page._replace(base=base, new=new)


def log_details(log_change: PageChange) -> Taken:
    """Return the lines that a run has added to the log, as a change to an empty file."""
    base, new = (text.to_lf(side or b"") for side in (log_change.base, log_change.new))
    added, is_rewritten = (diff.bare_lines(new[len(base) :]), False) if new.startswith(base) else _added(base, new)
    details = b"".join(line + b"\n" for line in added)
    if not base:
        details = re.sub(rb"\A\s*# [^\n\d]*\n", b"", details)  # the title that it gave a new log
    why = "a run can only add to it" if is_rewritten else None
    if len(details) > limits.LOG_DETAILS_BYTES:
        details = details[: details.rfind(b"\n", 0, limits.LOG_DETAILS_BYTES) + 1]
        why = f"a run can only add to it, and at most {limits.LOG_DETAILS_BYTES // limits.KB} KB"
    change = log_change._replace(base=b"", new=details.strip(b"\n") + b"\n")
    return Taken(change if details.strip() else None, why)


def _added(base: bytes, new: bytes) -> tuple[list[bytes], bool]:
    """Return the lines that are new in a log, and whether any old one was changed, moved or removed."""
    old, added, removed = diff.bare_lines(base), list[bytes](), set[bytes]()
    for start, end, lines in diff.hunks(old, diff.bare_lines(new)):
        gone = set(filter(bytes.strip, old[start:end]))
        removed |= gone
        # Where lines are replaced, only a further heading tells a new entry from a rewording.
        headings = [number for number, line in enumerate(lines) if line.startswith(b"#")]
        further = headings[sum(line.startswith(b"#") for line in gone) :]
        added += lines[further[0] if further else len(lines) :] if gone else lines
    return [line for line in added if line not in removed], bool(removed)


def rotation(workspace: Workspace, versions: Versions) -> list[Edit]:
    """Return the edits that move the oldest entries of a long log to dated files beside it."""
    path, edits = workspace.log_path, list[Edit]()
    content, filter_of = versions[path].committed.content or b"", versions.conversions.filter_of

    def is_free(name: str) -> bool:
        file = versions[name]
        is_there = file.committed.entry or file.staged.entry or file.working is not None
        return not is_there and all(edit.path != name for edit in edits)

    for date, entries in log.to_rotate(content):
        names = (pages.rotated_log(path, f"{date}-{n}" if n > 1 else date) for n in count(1))
        name = next(filter(is_free, names))
        if versions[name].blocked or filter_of(name) != filter_of(path):  # an encrypted log stays so
            break
        moved = b"\n".join([f"# Log until {date}\n".encode(), *entries])
        edits += [Merge(name, None, text.with_line_ends_of(content, moved)), RotatedEntries(path, entries)]
    return edits


def rotated_logs(workspace: Workspace) -> list[str]:
    """Return the files on disk that the log's old entries have moved to."""
    folder = posixpath.dirname(workspace.log_path)
    beside = (posixpath.join(folder, file.name) for file in (workspace.root / folder).glob("*-until-*"))
    return sorted(path for path in beside if path != workspace.log_path and pages.is_log(path, workspace.log_path))


def rotated_runs(workspace: Workspace) -> set[str]:
    contents = (files.read_regular(workspace.root / path, limits.PAGE_BYTES) for path in rotated_logs(workspace))
    return {run for content in contents for run in log.runs_named(content or b"")}


def index_edit(workspace: Workspace, versions: Versions) -> Block:
    return IndexBuilder(workspace, versions.commit).edit(versions[workspace.index_path].committed.content)


class IndexBuilder:
    """Derives the index's block.

    It asks git at once, so that git works while the rest of a commit is put together.
    """

    def __init__(self, workspace: Workspace, commit: str | None) -> None:
        self._workspace = workspace
        self._commit = commit
        self._inside = "" if workspace.wiki == "." else f"{workspace.wiki}/"
        self._counted = FOLDER_COUNTS.get(workspace.database) if commit else None
        if self._counted and commit:
            git = workspace.repo.git.using(folder=workspace.root)
            flags = ("-r", "--name-only", "--no-renames", "--diff-filter=AD")
            self._new_and_gone = git.start("diff-tree", *flags, self._counted["commit"], commit, "--", workspace.wiki)
        self._listing = None if self._counted else self._list("--name-only")

    def _known_counts(self, key: str) -> bytes | None:
        """Return the folders' counts as they were last made, if no file has come or gone since."""
        with suppress(GitError):  # that commit is gone
            if self._counted and not self._new_and_gone.output() and self._counted["key"] == key:
                return self._counted["lines"].encode()
        return None

    def _list(self, *flags: str) -> Call | None:
        git = self._workspace.repo.git.using(folder=self._workspace.root)
        return (
            git.start("ls-tree", "-r", "-z", *flags, self._commit, "--", self._workspace.wiki) if self._commit else None
        )

    def edit(self, committed_index: bytes | None, edits: Iterable[Edit] = (), also: Iterable[str] = ()) -> Block:
        """Return the block as it should be once `edits` have landed, and a merge has brought the pages in `also`."""
        workspace, edits, path = self._workspace, list(edits), self._workspace.index_path
        merges = [edit for edit in edits if isinstance(edit, Merge) and edit.path.startswith(self._inside)]
        changed = {edit.path: edit.new for edit in merges}
        curated = apply_all([edit for edit in edits if edit.path == path], committed_index) or b""
        curated = text.without_block(curated, index.BLOCK)
        # Counts depend on names alone, so a run that only edits pages of a large wiki need not go through them.
        existence = sorted((edit.path, edit.new is None) for edit in merges if None in (edit.base, edit.new))
        key = digest(curated + ascii((existence, workspace.settings, path, workspace.log_path)).encode())
        if (lines := self._known_counts(key)) and not also:
            return Block(path, index.BLOCK, lines, index.HEADING)

        listing = self._listing or self._list("--name-only")
        listed = set(_names(listing.output() if listing else b""))
        for name in set(also) - listed:
            changed[name] = files.read_regular(workspace.root / name, limits.PAGE_BYTES)
        names = _pages({*listed, *changed}, self._inside)
        names -= {name for name in names if pages.is_log(name, workspace.log_path)}
        names -= {path, *(self._inside + name for name in _INSTRUCTIONS)}
        names -= {name for name, content in changed.items() if content is None}
        unlinked = index.unlinked(names, self._links(curated), path)
        if len(unlinked) > workspace.settings.index_limit:
            lines = index.folder_list(unlinked, workspace.wiki)
            if self._commit and not also:
                FOLDER_COUNTS.set(workspace.database, {"commit": self._commit, "key": key, "lines": lines.decode()})
        else:
            if self._counted:
                FOLDER_COUNTS.delete(workspace.database)
            lines = index.page_list(self._described(unlinked, changed), workspace.wiki, path)
        return Block(path, index.BLOCK, lines, index.HEADING)

    def _links(self, curated: bytes) -> pages.References:
        if b"[" not in curated:
            return pages.References([], [], [])

        def read(_: object) -> dict[str, pages.References]:
            from mdauto.wiki import links  # only when the curated part has changed

            return {"index": links.references(markup.decode(curated))}

        found = cached(self._workspace.database, "references", {"index": digest(curated)}, read)
        return pages.References(*found["index"])

    def _described(self, paths: list[str], changed: dict[str, bytes | None]) -> dict[str, list[str | None]]:
        repo, listing = self._workspace.repo, self._list()
        entries = objects.parse_tree(listing) if listing else {}
        oids = {path: entries[path].oid for path in paths if path in entries and entries[path].mode in objects.REGULAR}
        oids |= {path: objects.blob_id(changed[path] or b"", repo.object_format) for path in paths if path in changed}

        def describe(missing: list[str]) -> dict[str, tuple[str | None, ...]]:
            conversions = Conversions(repo, missing)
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
        described = cached(database, "description", printable, describe)
        # The index may repeat what a filtered page says only if the same filter hides the index too.
        filters = {path: its[2] for path, its in described.items() if its[2]}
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
