"""The edits that keep the state and the index true."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from mdauto import files, limits, markup, text
from mdauto.wiki import index, pages
from mdauto.workspace.db.cache import cached
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import Call
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.landing.edits import Block, DraftMerge, Edit, Merge, StateKeys, apply_all
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import state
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


def index_edit(workspace: Workspace, versions: Versions) -> Block:
    return IndexBuilder(workspace, versions.commit).edit(versions[workspace.index_path].committed.content)


class IndexBuilder:
    """Derives the index's block.

    It starts listing the wiki at once, so that git works while the rest of a commit is put together.
    """

    def __init__(self, workspace: Workspace, commit: str | None) -> None:
        self._workspace = workspace
        self._commit = commit
        self._inside = "" if workspace.wiki == "." else f"{workspace.wiki}/"
        self._listing = self._list("--name-only")

    def _list(self, *flags: str) -> Call | None:
        git = self._workspace.repo.git.using(folder=self._workspace.root)
        return (
            git.start("ls-tree", "-r", "-z", *flags, self._commit, "--", self._workspace.wiki) if self._commit else None
        )

    def edit(self, committed_index: bytes | None, edits: Iterable[Edit] = (), also: Iterable[str] = ()) -> Block:
        """Return the block as it should be once `edits` have landed, and a merge has brought the pages in `also`."""
        workspace, edits, path = self._workspace, list(edits), self._workspace.index_path
        listing = self._listing.output() if self._listing else b""
        merges = [edit for edit in edits if isinstance(edit, Merge) and edit.path.startswith(self._inside)]
        changed = {edit.path: edit.new for edit in merges}
        for name in set(also).difference(_names(listing)) if also else ():
            changed[name] = files.read_regular(workspace.root / name, limits.PAGE_BYTES)
        curated = apply_all([edit for edit in edits if edit.path == path], committed_index) or b""
        curated = text.without_block(curated, index.BLOCK)

        @cache
        def unlinked() -> list[str]:
            names = _pages({*_names(listing), *changed}, self._inside)
            names -= {path, workspace.log_path, *(self._inside + name for name in _INSTRUCTIONS)}
            names -= {name for name, content in changed.items() if content is None}
            return index.unlinked(names, self._links(curated), path)

        def folders(_: object) -> dict[str, str | None]:
            is_long = len(unlinked()) > workspace.settings.index_limit
            return {"folders": index.folder_list(unlinked(), workspace.wiki).decode() if is_long else None}

        # Counts depend on names alone, so a run that only edits pages of a large wiki need not go through them.
        existence = sorted((name, content is None) for name, content in changed.items())
        cache_key = digest(
            listing + curated + ascii((existence, workspace.settings, path, workspace.log_path)).encode()
        )
        counts = cached(workspace.database, "index", {"folders": cache_key}, folders)["folders"]
        lines = (
            counts.encode() if counts else index.page_list(self._described(unlinked(), changed), workspace.wiki, path)
        )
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

        def describe(missing: list[str]) -> dict[str, tuple[str | None, str | None]]:
            # The index is not encrypted, so it must not repeat what a filtered page says.
            hidden = Conversions(repo, missing).filtered
            described = {path: pages.describe(changed[path] or b"") for path in missing if path in changed}
            wanted = [oids[path] for path in missing if path not in changed and path not in hidden]
            blobs = objects.read_blobs(repo.git, wanted, limits.PAGE_BYTES)
            by_oid = {oid: pages.describe(blob) for oid, blob in blobs}
            described |= {path: by_oid.get(oids[path], (None, None)) for path in missing if path not in changed}
            return described | dict.fromkeys(hidden, (None, None))

        printable = {path: oid for path, oid in oids.items() if markup.is_plain_name(path)}
        described = cached(self._workspace.database, "page", printable, describe)
        return {path: described.get(path, [None, None]) for path in oids}


def _names(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def _pages(names: set[str], inside: str) -> set[str]:
    found = {name for name in names if name.endswith(pages.SUFFIXES) and name.find("/.", len(inside) - 1) < 0}
    if inside:
        return found
    return {name for name in found if not name.startswith((".", *_NOT_WIKI)) and "/." not in name}
