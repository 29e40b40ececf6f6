"""Bringing working files in line with a landed commit, while a person may be saving them."""

import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mdauto import files
from mdauto.errors import AutoError
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing.edits import Edit, apply_all
from mdauto.workspace.landing.swaps import PATIENCE, Change, HeldOpen, Swaps, look_when_closed
from mdauto.workspace.landing.versions import blocked_on_disk

_ATTEMPTS = 5


class Prepared(NamedTuple):
    """A file's next content, already on disk, so that a full disk is met before the commit."""

    expected: bytes | None
    file: Path | None


class WorkingFiles:
    """Writes a landing's changes to the working files."""

    def __init__(self, repo: Repository, swaps: Swaps) -> None:
        self._repo = repo
        self.swaps = swaps
        self._prepared: dict[str, Prepared] = {}
        self._patience = PATIENCE  # for all the files together

    def require_writable(self, path: str) -> None:
        folder = next(folder for folder in (self._repo.root / path).parents if folder.exists())
        if not os.access(folder, os.W_OK):
            raise AutoError(f"{path} cannot be written: {folder} is read-only.", "Make that folder writable.")

    def prepare(self, path: str, expected: bytes | None, content: bytes | None) -> None:
        if content != expected:
            self.require_writable(path)
        is_new = content is not None and content != expected
        self._prepared[path] = Prepared(expected, self.swaps.draft(content or b"") if is_new else None)

    def update(self, path: str, edits: list[Edit]) -> None:
        """Apply edits to a working file.

        If a person's latest save does not merge, it stays, and shows as their uncommitted edit.
        """
        for _ in range(_ATTEMPTS):
            try:
                if not blocked_on_disk(self._repo, path):
                    self.change(path, partial(apply_all, edits))
                    if not (self._repo.root / path).exists():
                        remove_empty_folders(self._repo.root / path, self._repo.root)
                return
            except (GitError, HeldOpen):  # such as a full disk: recovery tries again
                raise
            except (Conflict, AutoError):
                time.sleep(0.01)  # where leases do not tell, an editor may be half way through its save

    def change(self, path: str, change: Change) -> None:
        """Replace a file by what `change` makes of it. Raises HeldOpen, or what `change` raises."""
        target, prepared = self._repo.root / path, self._prepared.get(path)
        for attempt in range(2 * _ATTEMPTS):
            started = time.monotonic()
            current, is_open = look_when_closed(target, self._patience)
            self._patience -= time.monotonic() - started
            if is_open:
                if not prepared:
                    raise HeldOpen(target, path)
                # It was opened as the commit landed. What the program writes is brought back once it closes the file.
                current = prepared.expected
            if (content := change(current)) == current:
                return
            if prepared and prepared.expected == current and not attempt:
                draft = prepared.file
            else:
                draft = None if content is None else self.swaps.draft(content)
            # The swap would keep a save that came meanwhile, but only after hiding it for a moment.
            if not is_open and attempt < 2 and files.read(target) != current:
                continue
            if self.swaps.put(target, current, content, change, draft):
                return
        raise HeldOpen(target, path)


def remove_empty_folders(deleted: Path, root: Path) -> None:
    """Remove the folders that a deletion has emptied, as git does."""
    with suppress(OSError):
        for folder in deleted.parents[: len(deleted.parents) - len(root.parents) - 1]:
            folder.rmdir()
