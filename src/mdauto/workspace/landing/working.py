"""Bringing working files in line with a landed commit, while a person may be saving them."""

import errno
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mdauto import files
from mdauto.errors import AutoError
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing.edits import Edit, apply_all
from mdauto.workspace.landing.versions import blocked_on_disk

_MAX_WATCHED = 100


class Prepared(NamedTuple):
    """A file's next content, already on disk, so that a full disk is met before the commit."""

    expected: bytes | None
    file: Path | None


class _Replaced(NamedTuple):
    path: str
    edits: list[Edit]
    old_file: BinaryIO
    before: bytes
    after: bytes | None


class WorkingFiles:
    """Writes a landing's changes to the working files."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._folder = repo.local / "landing"
        self._prepared: dict[str, Prepared] = {}
        self._replaced: list[_Replaced] = []

    def prepare(self, path: str, expected: bytes | None, content: bytes | None) -> None:
        file = None
        folder = next(folder for folder in (self._repo.root / path).parents if folder.exists())
        if content != expected and not os.access(folder, os.W_OK):
            raise AutoError(f"{path} cannot be written: {folder} is read-only.", "Make that folder writable.")
        if content is not None:
            file = self._written(f"file-{len(self._prepared)}", content)
        self._prepared[path] = Prepared(expected, file)

    def _written(self, name: str, content: bytes) -> Path:
        file = self._folder / name
        if file.exists():  # left by a failed landing, with another page's mode
            file.unlink()
        files.write_durably(file, content)
        return file

    def update(self, path: str, edits: list[Edit]) -> None:
        """Apply edits to a working file.

        If a person's latest save does not merge, it stays, and shows as their uncommitted edit.
        """
        for attempt in range(5):
            try:
                if blocked_on_disk(self._repo, path) or self._swap(path, edits, is_retry=attempt > 0):
                    return
            except GitError:  # such as a full disk: recovery tries again
                raise
            except (Conflict, AutoError):
                time.sleep(0.01)  # an editor may be half way through its save

    def _swap(self, path: str, edits: list[Edit], *, is_retry: bool) -> bool:
        target = self._repo.root / path
        current = files.read(target)
        content = apply_all(edits, current)
        if content == current:
            return True
        prepared = self._prepared.pop(path, None)
        if prepared and prepared.expected == current:
            file = prepared.file
        else:
            file = None if content is None else self._written("again", content)
        old_file = None if current is None else target.open("rb")
        if old_file and file:
            shutil.copymode(target, file)
        latest = files.read(target)
        # A program that appends without pause would outrun every attempt. `rescue_late_saves` brings its lines back.
        if latest != current and not (is_retry and file and current and latest and latest.startswith(current)):
            return False
        _put(file, target, self._repo.root)
        if old_file and current is not None and len(self._replaced) < _MAX_WATCHED:
            self._replaced.append(_Replaced(path, edits, old_file, current, content))
        return True

    def rescue_late_saves(self) -> None:
        """Bring back what an editor wrote to a file's old copy, which it had open as we replaced it."""
        for path, edits, old_file, before, after in self._replaced:
            with old_file:
                late = old_file.read()
            target, now = self._repo.root / path, files.read(self._repo.root / path)
            if late == before:
                continue
            was_appended_to = before.endswith(b"\n") and late.startswith(before)
            if was_appended_to and now and after and now.startswith(after):
                with target.open("ab") as stream:
                    stream.write(late[len(before) :])
            elif now == after:
                with suppress(Conflict, AutoError):
                    late = apply_all(edits, late) or late
                files.replace(target, late)
            elif now and late.startswith(before) and late[len(before) :] not in now:
                with target.open("ab") as stream:
                    stream.write(late[len(before) :])


def _put(file: Path | None, target: Path, root: Path) -> None:
    if file is None:
        target.unlink()
        with suppress(OSError):  # as git does, remove the folders that this empties
            for folder in target.parents[: len(target.parents) - len(root.parents) - 1]:
                folder.rmdir()
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        file.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a linked worktree on another disk
            raise
        files.replace(target, file.read_bytes())
