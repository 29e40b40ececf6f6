"""Running `auto` in a child that cannot outlive this process, however this process ends.

A worker has used the network, so it must not fork: see `offload`. Popen would, to set a process group.
"""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from mdauto import clock, markup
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
    reading, writing = os.pipe()
    with open(reading, "rb") as watched, open(writing, "wb") as alive, TemporaryFile() as out, TemporaryFile() as err:
        started = [_Child(_WATCHDOG, 0, {0: watched})]
        try:
            with open(os.devnull, "rb") as nothing:
                child = _Child(subcommand.command(workspace.root, args), started[0].pid, {0: nothing, 1: out, 2: err})
            started.append(child)
            exit_code = await child.end()
        finally:
            alive.close()
            for each in started:
                while each.exit_code is None:
                    with suppress(asyncio.CancelledError):
                        await each.end()
        out.seek(0)
        err.seek(0)
        try:
            printed = json.load(out)
        except ValueError:
            printed = None
        return Ended(exit_code, printed, markup.decode(err.read()).strip())


class _Child:
    """A process in the group `group`, where 0 is a new one. `streams` are its files, by descriptor."""

    def __init__(self, argv: Sequence[str], group: int, streams: Mapping[int, IO[bytes]]) -> None:
        actions = [(os.POSIX_SPAWN_DUP2, stream.fileno(), number) for number, stream in streams.items()]
        self.pid = os.posix_spawn(
            argv[0], list(argv), os.environ | clock.for_child(), file_actions=actions, setpgroup=group
        )
        self.exit_code: int | None = None

    async def end(self) -> int:
        """Wait for its end, and return its exit code."""
        while not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            await asyncio.sleep(_POLL)
        self.exit_code = os.waitstatus_to_exitcode(ended[1])
        return self.exit_code
