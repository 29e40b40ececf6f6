"""The command's entrance. A tick with nothing to do ends here, before click and most of the package are imported."""

import os
import sys
from contextlib import suppress
from typing import NoReturn


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    exit_code = 0
    try:
        if not _was_idle_tick():
            from mdauto.cli.group import dispatch

            exit_code = dispatch()
    except KeyboardInterrupt:  # before click is there to catch it
        print("Stopped.", file=sys.stderr)
        exit_code = 1
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(exit_code)  # unloading the interpreter would take a twentieth of a run


def _was_idle_tick() -> bool:
    if "tick" not in sys.argv:
        return False
    from mdauto.idle import note

    return note.answer()
