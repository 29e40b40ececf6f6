"""The note that an idle tick leaves for the next, and the check of it. It is a cache: any doubt means a full tick."""

import json
import os
import sys
import time
from binascii import crc32
from functools import cache
from typing import TypedDict

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.idle import mark
from mdauto.idle.stamps import Stamp, stamp_of

# Not the whole environment, since systemd and login sessions give each start variables of its own.
_VARIABLES = ("AUTO_", "GIT_", "HOME", "LANG", "LC_", "PATH", "PYTHON", "SUDO_UID", "TZ", "XDG_CONFIG_HOME")


class Note(TypedDict):
    """When and why a command line does nothing, and the little that it does all the same."""

    call: list[object]
    valid: list[float]  # from one Unix time until just before the other
    stamps: dict[str, Stamp]
    mark: str | None  # the file of the scheduler's mark
    printed: str


class Call:
    """This process's command line, with all else about the process that a tick depends on."""

    def __init__(self) -> None:
        self.started_ns = time.time_ns()
        args = sys.argv[1:]
        folder, command = (args[1], args[2:]) if args[:1] == ["-C"] and len(args) > 1 else (".", args)
        self.is_tick = command[:1] == ["tick"]
        self._folder = os.path.realpath(folder)
        self._line = [os.getcwd(), self._folder, args, os.isatty(1)]

    def identity(self) -> list[object]:
        """Return what tells this call from others. Variables may hold secrets, so only their checksum is in it."""
        variables = [item for item in os.environ.items() if item[0].startswith(_VARIABLES) and item[0] != "AUTO_NOW"]
        program = [sys.executable, sys.version, __file__, os.geteuid()]
        return [*self._line, *program, crc32(ascii(sorted(variables)).encode())]

    def git_dir(self) -> str | None:
        """Return the nearest git directory. A note is left only where git names the same one."""
        folder = self._folder
        while not os.path.exists(found := os.path.join(folder, ".git")):
            if folder == (folder := os.path.dirname(folder)):
                return None
        if os.path.isfile(found):
            with open(found, "rb") as stream:
                found = os.path.join(folder, os.fsdecode(stream.readline()).removeprefix("gitdir: ").rstrip("\r\n"))
        return os.path.realpath(found)

    def note_file(self, git_dir: str) -> str:
        return f"{git_dir}/auto/idle/{crc32(ascii(self._line).encode()):08x}.json"


@cache
def this_call() -> Call:
    return Call()


def answer() -> bool:
    """Do what an idle tick does and return True, if a note shows that this command is one."""
    try:
        call = this_call()
        git_dir = call.git_dir() if call.is_tick else None
        if git_dir is None:
            return False
        with open(call.note_file(git_dir), "rb") as stream:
            note: Note = json.load(stream)
        if not _holds(note, call):
            return False
        if note["mark"]:
            mark.write(note["mark"])
        sys.stdout.write(note["printed"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError, AutoError):
        return False
    return True


def _holds(note: Note, call: Call) -> bool:
    start, end = note["valid"]
    return (
        note["call"] == call.identity()
        and start <= clock.now().timestamp() < end
        and all(stamp_of(path) == stamp for path, stamp in note["stamps"].items())
    )
