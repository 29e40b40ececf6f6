"""Lending a login to a program that works in a stand-in for its folder.

A link will not do: the programs renew a login by renaming a new file into place, and the old one is then void.
"""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mdauto import files, limits, locks

_TIME_TO_RENEW = 30  # seconds


@contextmanager
def lending(
    real: Path, stand_in: Path, names: Sequence[str], is_due: Callable[[], bool] = lambda: False
) -> Iterator[Callable[[], None]]:
    """Copy these files to the stand-in, and give the function that carries a change of either side to the other.

    A login can be renewed only once, so while `is_due` says that it is about to be, runs start one at a time.
    """
    with locks.wait_for(real / "mdauto.lock") as turn:
        latest = time.monotonic() + _TIME_TO_RENEW
        folder = os.open(stand_in, os.O_RDONLY)  # the program could put a link in its place
        copies = [_Copy(real / name, folder) for name in names]

        def keep_in_step() -> None:
            for copy in copies:
                with suppress(OSError, ValueError):  # one side is half written, or gone
                    copy.keep_in_step()
            if time.monotonic() > latest or not is_due():
                turn.release()

        try:
            keep_in_step()
            yield keep_in_step
        finally:
            keep_in_step()
            os.close(folder)


class _Copy:
    """The copy of one file. Where both sides have changed, the person's counts."""

    def __init__(self, theirs: Path, folder: int) -> None:
        self._theirs, self._folder = theirs, folder
        self._agreed: bytes | None = None

    def _opener(self, name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=self._folder)

    def keep_in_step(self) -> None:
        name, content = self._theirs.name, self._theirs.read_bytes()
        if content != self._agreed:
            with open(draft := files.draft_beside(self._theirs).name, "xb", opener=self._opener) as stream:
                stream.write(content)
            os.replace(draft, name, src_dir_fd=self._folder, dst_dir_fd=self._folder)
        else:
            with open(name, "rb", opener=self._opener) as stream:
                content = stream.read(limits.MB) or b""
            if content != self._agreed:
                json.loads(content)
                files.replace(self._theirs.resolve(), content, private=True)
        self._agreed = content
