"""Running `auto` in a child that cannot outlive this process, however this process ends."""

import asyncio
import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from mdauto import markup
from mdauto.run import subcommand
from mdauto.workspace.workspace import Workspace

# It leads the child's process group, and signals that group once the pipe from us closes. A kill closes it too.
_WATCHDOG = ("/bin/sh", "-c", "read line; kill -s TERM 0")
_POLL = 0.05


class Ended(NamedTuple):
    """The exit code and output of a child that has ended."""

    exit_code: int  # negative for a signal
    printed: Any  # None unless it is JSON
    stderr: str


async def auto(workspace: Workspace, args: Sequence[str]) -> Ended:
    """Run `auto` with these arguments to its end. If cancelled, interrupt it and wait until it has ended cleanly."""
    with (
        TemporaryFile() as out,
        TemporaryFile() as err,
        subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0) as watchdog,
    ):
        assert watchdog.stdin
        child = subcommand.start(workspace.root, args, process_group=watchdog.pid, stdout=out, stderr=err)
        try:
            await _end_of(child)
        finally:
            watchdog.stdin.close()
            while child.poll() is None:
                with suppress(asyncio.CancelledError):
                    await _end_of(child)
        out.seek(0)
        err.seek(0)
        try:
            printed = json.load(out)
        except ValueError:
            printed = None
        return Ended(child.returncode, printed, markup.decode(err.read()).strip())


async def _end_of(child: "subprocess.Popen[bytes]") -> None:
    while child.poll() is None:
        await asyncio.sleep(_POLL)
