"""`auto`, with a fault at a chosen side effect of landing. Each order on stdin is run in a fork of this warm process.

An order is `[fault, step, args]`. Steps are counted by an audit hook, across the runner and its lander, from the
moment that the finished run is in the journal. The answer is the exit code and the step that was struck, if any.
"""

import errno
import json
import mmap
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from mdauto.cli import main

NEEDS_ROOM = ("open", "os.mkdir", "os.link", "sqlite3.connect", "subprocess.Popen")
EFFECTS = (*NEEDS_ROOM, "os.rename", "os.remove", "os.rmdir", "os.chmod", "os.fork")
WRITING_GIT = {"fast-import", "update-index", "update-ref", "hash-object", "add", "merge-file"}
WARM = (
    "cli.run cli.progress cli.summary run.pipeline run.judge.evaluate run.land.commit integrations.process.reaper "
    "run.maintenance.index"
)


def is_effect(event, args):
    if event == "open":
        return isinstance(args[0], str | Path) and args[2] & (os.O_WRONLY | os.O_RDWR) and args[0] != os.devnull
    if event == "os.remove":
        return os.path.lexists(args[0])
    if event == "os.mkdir":
        return not os.path.isdir(args[0])
    if event == "subprocess.Popen":
        return WRITING_GIT.intersection(args[1])
    return event in EFFECTS


def is_landing():
    return any(frame.f_code.co_name == "land_or_keep" for frame, _ in traceback.walk_stack(sys._getframe()))


def arm(fault, step, shared):
    runner = os.getpid()

    def strike(event, args):
        if event not in EFFECTS or not is_effect(event, args) or not (shared[0] or is_landing()):
            return
        shared[0] = min(shared[0] + 1, 255)
        if shared[0] == step:
            description = f"{event} {args[:2]}"[-400:].encode()
            shared[1 : 1 + len(description)] = description
            if fault == "kill":
                for group in (runner, 0):
                    with suppress(ProcessLookupError):
                        os.killpg(group, signal.SIGKILL)
            if fault == "kill the lander" and os.getpid() != runner:
                os.killpg(0, signal.SIGKILL)
            if fault == "error":
                raise OSError(errno.ENOSPC, "No space left on device")
        if fault == "full disk" and shared[0] >= step and event in NEEDS_ROOM:
            raise OSError(errno.ENOSPC, "No space left on device")

    sys.addaudithook(strike)


def carry_out(fault, step, args):
    shared = mmap.mmap(-1, 2000)
    all_ended, alive = os.pipe()
    if (runner := os.fork()) == 0:
        os.setsid()
        os.dup2(2, 1)
        sys.argv = ["auto", *args]
        if fault:
            arm(fault, step, shared)
        try:
            main.main()
        except BaseException:
            traceback.print_exc()
        os._exit(99)
    os.close(alive)
    os.read(all_ended, 1)  # the lander has this pipe too
    os.close(all_ended)
    return os.waitstatus_to_exitcode(os.waitpid(runner, 0)[1]), shared[1:].rstrip(b"\0").decode()


if __name__ == "__main__":
    for name in WARM.split():
        import_module(f"mdauto.{name}")
    for line in sys.stdin:
        print(json.dumps(carry_out(*json.loads(line))), flush=True)
