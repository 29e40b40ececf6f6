"""Recording what a tick depends on, so that no feature has to declare it and none can forget to.

Each file that the tick opens, lists or asks about is stamped just before. Whatever a stamp cannot vouch for ends the
recording, and no note is left: starting a program, using the network, probing a lock, moving or deleting a file, and
reading the clock outside `foreseen`.
"""

import fcntl
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from mdauto import clock, files
from mdauto.idle import stamps
from mdauto.idle.note import Note, this_call

LONGEST = timedelta(hours=1)  # for a file system whose times cannot be trusted
# Python's audit events by their first word. One of these that is not known to be harmless ends the recording.
_OUTSIDE = {
    "_posixsubprocess",
    "_thread",
    "ctypes",
    "fcntl",
    "mmap",
    "os",
    "shutil",
    "socket",
    "subprocess",
    "tempfile",
}
_UNAUDITED = ("stat", "lstat", "access", "readlink")  # the functions of `os` that raise no event
_current: "Recording | None" = None


class Recording:
    """The inputs of one tick. `is_covered` tells the programs whose answers follow from the files given to `leave`."""

    def __init__(self, is_covered: Callable[[Sequence[str]], bool]) -> None:
        self._is_covered = is_covered
        self._stamps: dict[str, stamps.Stamp] = {}
        self._originals = {name: getattr(os, name) for name in _UNAUDITED}
        self._began = clock.now()
        self.until = self._began + LONGEST
        self.is_whole, self.is_listening, self.hears_clock = True, False, True

    def __enter__(self) -> "Recording":
        global _current
        _current, self.is_listening = self, True
        sys.addaudithook(self._hear)
        for name, function in self._originals.items():
            setattr(os, name, self._watching(function))
        return self

    def __exit__(self, *_: object) -> None:
        global _current
        _current, self.is_listening = None, False
        for name, function in self._originals.items():
            setattr(os, name, function)

    def give_up(self) -> None:
        """End the recording, since this tick has work, or depends on more than files."""
        self.is_whole = False
        self.__exit__()

    def leave(self, git_dir: Path, also: Iterable[Path], mark: Path | None, printed: str) -> None:
        """Leave the note, unless an input has changed since this process began, or just before."""
        ours = [module.__file__ for name, module in sys.modules.items() if name.partition(".")[0] == "mdauto"]
        for path in (*also, sys.executable, *filter(None, ours)):  # so that an upgrade is a change like any other
            self._look(path)
        with suppress(OSError):
            call, now, place = this_call(), time.time_ns(), os.path.realpath(git_dir)
            is_settled = all(stamps.is_settled(stamp, call.started_ns, now) for stamp in self._stamps.values())
            if self.is_whole and is_settled and call.is_tick and call.git_dir() == place:
                note = Note(
                    call=call.identity(),
                    valid=[(self._began - clock.SLACK).timestamp(), self.until.timestamp()],
                    stamps=self._stamps,
                    mark=str(mark) if mark else None,
                    printed=printed,
                )
                files.save_json(Path(call.note_file(place)), note)

    def wake_at(self, moment: datetime) -> None:
        if moment > self._began:  # an earlier one has been dealt with
            self.until = min(self.until, moment)

    def _watching(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def watched(path: Any, *args: Any, **options: Any) -> Any:
            if self.is_listening:
                self._look(path)
            return function(path, *args, **options)

        return watched

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if not self.is_listening:
            return
        if event in ("open", "os.mkdir", "sqlite3.connect"):  # a write alters the stamp, like anyone else's
            self._look(args[0])
        elif event in ("os.listdir", "os.scandir") and not isinstance(args[0], int):
            self._list(os.fsdecode(args[0] or "."), with_entries=event == "os.scandir")
        elif not self._is_harmless(event, args):
            self.give_up()

    def _is_harmless(self, event: str, args: tuple[Any, ...]) -> bool:
        if event == clock.READ:
            return not self.hears_clock
        if event in ("subprocess.Popen", "os.posix_spawn"):
            return self._is_covered(args[1])
        if event == "fcntl.flock":  # waiting for a lock tells nothing, and trying it does
            return not args[1] & fcntl.LOCK_NB
        return event == "os.walk" or event.partition(".")[0] not in _OUTSIDE

    def _look(self, path: Any, ending: str = "") -> None:
        if isinstance(path, int):
            return
        name = (os.fsdecode(path).rstrip("/") or "/.") + ending
        if name.startswith(("/proc/", "/sys/")):  # their times say nothing of their content
            self.give_up()
        elif name not in self._stamps:
            self._stamps[name] = stamps.stamp_of(name)

    def _list(self, folder: str, *, with_entries: bool) -> None:
        """Stamp a folder's names. The entries of a `scandir` can tell their own times, unseen, so each is stamped."""
        self._look(folder, "/")
        if with_entries:
            with unrecorded(), suppress(OSError):
                for name in os.listdir(folder):
                    self._look(os.path.join(folder, name))


def wake_at(*moments: datetime | None) -> None:
    """Have a full tick come at the first of these moments that lies ahead, even if no file changes."""
    for moment in moments:
        if _current and moment:
            _current.wake_at(moment)


@contextmanager
def foreseen() -> Iterator[None]:
    """Let the block read the clock. It must give `wake_at` each moment at which time alone changes what it finds."""
    recording = _current
    if recording and recording.hears_clock:
        recording.hears_clock = False
        try:
            yield
        finally:
            recording.hears_clock = True
    else:
        yield


@contextmanager
def unrecorded() -> Iterator[None]:
    """Leave out of the recording a block that decides nothing, such as an import or the scheduler's mark."""
    recording = _current
    if recording and recording.is_listening:
        recording.is_listening = False
        try:
            yield
        finally:
            recording.is_listening = recording.is_whole
    else:
        yield


def give_up() -> None:
    """Have the next tick be a full one too."""
    if _current:
        _current.give_up()
