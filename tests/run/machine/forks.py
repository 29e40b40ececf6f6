"""A warm process that forks for each order on its stdin. It is the only part of the machine that imports mdauto.

An order is a command, which may be killed at its n-th side effect, or else a look at what a workspace shows.
"""

import gc
import json
import mmap
import os
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from importlib import import_module

import warm_auto

from mdauto import open_workspace
from mdauto.cli.main import main
from mdauto.health.audit import audit
from mdauto.health.inbox import inbox
from mdauto.workspace.workspace import Workspace

EFFECTS = ("subprocess.Popen", "os.rename", "os.remove", "os.link", "os.fork")


def look():
    shown, workspace = open_workspace(), Workspace.find(open_workspace().root)
    found = audit(workspace, thorough=False)
    history = [run.to_json() for run in shown.history()]
    print(json.dumps({"audit": found.to_json(), "inbox": inbox(workspace, found), "history": history}), flush=True)


def arm(effect, spares_lander):
    runner, count = os.getpid(), mmap.mmap(-1, 1)  # shared with the lander

    def strike(event, _):
        if event in EFFECTS:
            count[0] = min(count[0] + 1, 255)
            for group in () if count[0] != effect else (runner,) if spares_lander else (runner, 0):
                with suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)

    sys.addaudithook(strike)


def become(order, streams):
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    sys.argv = ["auto", *order["args"]]
    signal.alarm(300)
    if order["kill"]:
        arm(*order["kill"])
    (main if order["args"] else look)()


def carry_out(order):
    with tempfile.TemporaryFile() as typed, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        all_ended, alive = os.pipe()
        if (child := os.fork()) == 0:
            try:
                become(order, (typed, out, err))
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        os.close(alive)
        os.read(all_ended, 1)  # the lander has this pipe too
        os.close(all_ended)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return code, *(os.pread(each.fileno(), 1 << 24, 0).decode() for each in (out, err))


if __name__ == "__main__":
    for name in ("cronsim", *warm_auto._modules()):
        import_module(name)
    gc.freeze()
    for line in sys.stdin:
        print(json.dumps(carry_out(json.loads(line))), flush=True)
