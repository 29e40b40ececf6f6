"""The `auto` command in a process of its own, forked from one that has done the imports.

Importing is half of a command's time, and the tests give thousands. With MDAUTO_COLD=1, each starts afresh.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import cache
from importlib.util import find_spec
from multiprocessing.connection import wait
from pathlib import Path

_SOURCE = Path(find_spec("mdauto").origin).parent
_SELDOM = {"web", "mcp", "temporal", "channels", "starter"}
_LIBRARIES = (
    "cronsim",
    "feedparser",
    "frontmatter",
    "httpx",
    "jsonschema",
    "keyring",
    "pytest",
    "regex",
    "rich.markdown",
)


def _modules():
    for file in _SOURCE.rglob("*.py"):
        parts = file.relative_to(_SOURCE).with_suffix("").parts
        is_code = all((_SOURCE.joinpath(*parts[:depth]) / "__init__.py").exists() for depth in range(len(parts)))
        if is_code and _SELDOM.isdisjoint(parts) and not parts[-1].startswith("__"):
            yield ".".join(("mdauto", *parts))


@cache
def _forks():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*_LIBRARIES, *_modules()])
    return context


def suits(env):
    """Python reads these only as it starts."""
    return env.get("LC_ALL") == "C.UTF-8" and "PYTHONPATH" not in env and not os.environ.get("MDAUTO_COLD")


def run(args, *, cwd, env, stdin, timeout):
    readers, writers = zip(_forks().Pipe(duplex=False), _forks().Pipe(duplex=False), strict=True)
    process = _forks().Process(target=_become_auto, args=(args, cwd, env, stdin, writers))
    process.start()
    for writer in writers:
        writer.close()
    printed, unended, deadline = dict.fromkeys(readers, b""), list(readers), time.monotonic() + timeout
    while unended:
        if not (ready := wait(unended, deadline - time.monotonic())):
            os.killpg(process.pid, signal.SIGKILL)
            raise subprocess.TimeoutExpired(args, timeout)
        for reader in ready:
            printed[reader] += (chunk := os.read(reader.fileno(), 1 << 16))
            if not chunk:
                unended.remove(reader)
    process.join()
    return subprocess.CompletedProcess(args, process.exitcode, *(text.decode() for text in printed.values()))


def _become_auto(args, cwd, env, stdin, writers):
    from mdauto.cli.main import main

    with tempfile.TemporaryFile() as typed:
        typed.write(stdin.encode())
        typed.seek(0)
        for number, stream in enumerate((typed, *writers)):
            os.dup2(stream.fileno(), number)
    for writer in writers:
        writer.close()
    sys.stdin, sys.stdout, sys.stderr = (os.fdopen(number, mode, encoding="utf-8") for number, mode in enumerate("rww"))
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    sys.argv = ["auto", *args]
    main()
