"""The three versions that a file has in a repository: committed, staged and working."""

import posixpath
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mdauto import files, limits, text
from mdauto.contract.targets import fold
from mdauto.errors import AutoError
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import Call
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.git.objects import Entry
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing.edits import Busy, DraftMerge, Edit, Merge, Proposal, Removal, apply_all, by_path, for_git
from mdauto.workspace.landing.swaps import read_closed
from mdauto.workspace.record.receipt import digest

_Index = tuple[dict[str, Entry], dict[str, str]]  # the entries, and their tags


class Stored(NamedTuple):
    entry: Entry | None = None
    blob: bytes = b""
    content: bytes | None = None


class File(NamedTuple):
    """One file's three versions."""

    committed: Stored
    staged: Stored
    working: bytes | None
    blocked: str | None  # why nothing can be written at this path
    tag: str = "H"  # as in `ls-files -v`: S is skip-worktree, and lower case is assume-unchanged

    @property
    def is_clean(self) -> bool:
        working, committed = self.working or b"", self.committed.content or b""
        same_lines = working == committed or text.to_lf(working) == text.to_lf(committed)
        return not self.blocked and self.staged == self.committed and same_lines


class Versions:
    """The versions of files, read on demand.

    Name many paths at once in `load`, since each call costs several git processes. A commit that is not `on_disk`, such
    as the remote's tip, has only its committed versions. Reading a file `to_replace` it raises HeldOpen while a
    program writes to it.
    """

    def __init__(self, repo: Repository, commit: str | None, *, on_disk: bool = True, to_replace: bool = False) -> None:
        self._to_replace = to_replace
        self.on_disk = on_disk
        self.new_blobs: dict[str, bytes] = {}
        self.repo = repo
        self.commit = commit
        self.conversions = Conversions(repo)
        self._files: dict[str, File] = {}

    def __getitem__(self, path: str) -> File:
        self.load([path])
        return self._files[path]

    def load(self, paths: Iterable[str]) -> None:
        for batch in objects.batches(dict.fromkeys(path for path in paths if path not in self._files)):
            self._files.update(self._load(batch))

    def removals(self, folder: str, paths: Iterable[str]) -> dict[str, Removal]:
        """Return the edit that deletes each of these files in a folder, if it is clean. One at a time is in memory."""
        index = _parse_index(self._list_index([self.repo.full(folder)]).records())  # git is slow with many names
        return {
            path: Removal(path, digest(file.working or b""), file.committed.entry, file.tag)
            for batch in objects.batches(paths)
            for path, file in self._load(batch, index, one_by_one=True)
            if file.is_clean and file.committed.entry
        }

    def _list_index(self, names: Iterable[str]) -> Call:
        return self.repo.git.start("ls-files", "-z", "--stage", "-v", "--", *names)

    def _load(
        self, paths: list[str], index: _Index | None = None, *, one_by_one: bool = False
    ) -> Iterator[tuple[str, File]]:
        git, full = self.repo.git, {path: self.repo.full(path) for path in paths}
        listing = self._list_index(full.values()) if self.on_disk and index is None else None
        tree = git.start("ls-tree", "-z", "-t", self.commit, "--", *full.values()) if self.commit else None
        self.conversions.learn(paths)
        committed = objects.parse_tree(tree) if tree else {}
        staged, tags = _parse_index(listing.records()) if listing else index or ({}, {})
        wanted = [entries[name] for entries in (committed, staged) for name in full.values() if name in entries]
        oids = [entry.oid for entry in wanted if entry.mode in objects.REGULAR]
        blobs = {} if one_by_one else dict(objects.read_blobs(git, oids))

        def stored(path: str, entry: Entry | None) -> Stored:
            if entry is None or entry.mode not in objects.REGULAR:
                return Stored(entry)
            blob = self._blob(path, entry.oid) if one_by_one else blobs[entry.oid]
            return Stored(entry, blob, self.conversions.readable(path, entry.oid, blob))

        for path, name in full.items():
            in_head = stored(path, committed.get(name))
            if not self.on_disk:
                yield path, File(in_head, in_head, in_head.content, _blocked_in_git(name, committed, {}))
                continue
            in_index = in_head if staged.get(name) == in_head.entry else stored(path, staged.get(name))
            blocked = _blocked_in_git(name, committed, staged) or blocked_on_disk(self.repo, path)
            if not blocked and _has_outgrown(self.repo.root / path, in_head):
                blocked = f"has grown by over {limits.PAGE_BYTES // limits.MB} MB since it was committed"
            working = None if blocked else self._read(path)
            if working is None and tags.get(name) in ("S", "s"):
                working = in_index.content
            yield path, File(in_head, in_index, working, blocked, tags.get(name, "H"))

    def _blob(self, path: str, oid: str) -> bytes:
        """Return a blob. The file on disk is mostly the same, which spares a process."""
        content = files.read_regular(self.repo.root / path, limits.PAGE_BYTES)
        is_same = content is not None and objects.blob_id(content, self.repo.object_format) == oid
        return content or b"" if is_same else self.repo.git.run("cat-file", "blob", oid)

    def _read(self, path: str) -> bytes | None:
        file = self.repo.root / path
        return read_closed(file, path) if self._to_replace else files.read(file)

    def names_in(self, folder: str) -> set[str]:
        """Return what a folder holds, committed or on disk."""
        listed = objects.tree_entries(self.repo.git, self.commit, [self.repo.full(folder) + "/"])
        return {*map(posixpath.basename, listed), *self._names_on_disk(folder)}

    def _names_on_disk(self, folder: str) -> list[str]:
        return [file.name for file in (self.repo.root / folder).glob("*")] if self.on_disk else []

    def entry_after(self, path: str, old: Stored, edits: list[Edit]) -> Entry | None:
        """Return a file's entry after some edits. Its blob may be only in `new_blobs` as yet."""
        content = apply_all(for_git(edits), old.content)
        if content is None or content == old.content:
            return None if content is None else old.entry
        oid = self.conversions.store(path, content, old.blob)
        if oid is None:
            oid = objects.blob_id(content, self.repo.object_format)
            self.new_blobs[oid] = content
        return Entry(old.entry.mode if old.entry else objects.FILE, oid)

    def commit_aside(self, proposal: Proposal) -> str:
        """Return a commit on top of this one, on no branch. If nothing would change, it is this one."""
        grouped, changes = by_path(proposal.edits), {}
        self.load(grouped)
        for path, edits in grouped.items():
            file = self[path]
            if file.blocked:
                raise AutoError(f"{path} cannot be written on the remote: it {file.blocked}.")
            if (entry := self.entry_after(path, file.committed, edits)) != file.committed.entry:
                changes[self.repo.full(path)] = entry
        if not changes:
            return str(self.commit)
        return objects.write_commit(self.repo.git, self.commit, proposal.message, changes, self.new_blobs.values())

    def refuse_twins(self, edits: Sequence[Merge | DraftMerge]) -> None:
        """Raise Conflict for a new name that differs from another only in case, since those are one file on a Mac."""
        created = [edit.path for edit in edits if edit.base is None]
        if not created:
            return
        folders = {name for path in created for name in _with_folders(path)[:-1]}
        asked = [self.repo.full(folder) + "/" for folder in (".", *folders)]
        taken = {self.repo.relative(name) for name in objects.tree_entries(self.repo.git, self.commit, asked, "-t")}
        taken |= {posixpath.join(folder, name) for folder in ("", *folders) for name in self._names_on_disk(folder)}
        taken -= {edit.path for edit in edits if edit.new is None}
        spellings = {fold(name): name for name in taken}
        for path in created:
            for name in _with_folders(path):
                if name not in taken and spellings.setdefault(fold(name), name) != name:
                    raise Conflict(path, f"differs only in letter case from {spellings[fold(name)]}")


def _has_outgrown(file: Path, committed: Stored) -> bool:
    found = files.status(file)
    return found is not None and found.st_size > len(committed.content or b"") + limits.PAGE_BYTES


def _with_folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def _parse_index(records: list[str]) -> _Index:
    staged, tags = {}, {}
    for record in records:
        facts, _, name = record.partition("\t")
        tag, mode, oid, stage = facts.split(" ")
        if stage != "0":
            raise Busy(f"{name} has an unresolved conflict.", "Resolve it and `git add` it.")
        staged[name], tags[name] = Entry(mode, oid), tag
    return staged, tags


def _blocked_in_git(name: str, committed: dict[str, Entry], staged: dict[str, Entry]) -> str | None:
    for folder in _with_folders(name)[:-1]:
        if folder in committed and committed[folder].mode != objects.TREE:
            return f"lies in {folder}, which is not a plain folder"
    if any(name in entries and entries[name].mode not in objects.REGULAR for entries in (committed, staged)):
        return "is not a plain file"
    return None


def blocked_on_disk(repo: Repository, path: str) -> str | None:
    if folder := files.obstacle(repo.root, path):
        return f"lies in {folder}, which is not a plain folder"
    for folder in _with_folders(path)[:-1]:
        if (repo.root / folder / ".git").exists():
            return f"lies in {folder}, which is a repository of its own"
    found = files.status(repo.root / path)
    return "is not a plain file" if found and not stat.S_ISREG(found.st_mode) else None
