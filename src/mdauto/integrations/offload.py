"""Calling a function in a Python process of its own. All that looks up a host or connects to one goes through here.

On macOS, once a process has looked up a name, each of its forks may crash inside the system's network library. A run
forks to land, and `subprocess` forks there for nearly any set of arguments. So the network is left to a child that
never forks, on every system alike. The child is started without a fork, and ends as soon as its parent does.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, NoReturn, ParamSpec, TypeVar

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.integrations import tls

P = ParamSpec("P")
T = TypeVar("T")


class ChildDied(AutoError):
    """The child ended without an answer, so whatever it was to do may or may not have been done."""


def call(function: Callable[P, T], *args: P.args, **keywords: P.kwargs) -> T:
    """Return what the function returns in a child, or raise what it raises. All of it travels by pickle, in pipes."""
    request = pickle.dumps((function, args, keywords))
    # Popen uses posix_spawn only with a whole path, close_fds=False, and no folder, session or process group.
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as offload; offload.answer_parent()"],
        env=os.environ | clock.for_child(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a library's warning may quote a token
        close_fds=False,
        bufsize=0,
    ) as child:
        assert child.stdin and child.stdout
        try:
            with open(child.stdin.fileno(), "wb", closefd=False) as asking:
                asking.write(request)
            with open(child.stdout.fileno(), "rb", closefd=False) as answer:
                error, value = pickle.load(answer)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise ChildDied("The process that was using the network ended without an answer.") from None
    if error:
        raise error
    result: T = value
    return result


def call_by_name(name: str, *args: Any) -> Any:
    """Call `module:function` in a child, so that only the child pays for importing that module."""
    return call(_call_by_name, name, args)


def _call_by_name(name: str, args: tuple[Any, ...]) -> Any:
    return resolve_name(name)(*args)


def answer_parent() -> NoReturn:
    """Be the child: read one call from stdin, make it, and write its outcome to stdout."""
    os.setsid()  # what Ctrl-C means is for the parent to decide
    with open(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        tls.use_one_trust_store()
        try:
            function, args, keywords = pickle.load(sys.stdin.buffer)
            threading.Thread(target=_end_with_parent, daemon=True).start()
            answer.write(pickle.dumps((None, function(*args, **keywords))))
        except Exception as error:
            answer.write(pickle.dumps((_portable(error), None)))
    os._exit(0)


def _end_with_parent() -> NoReturn:
    os.read(0, 1)
    os._exit(1)


def _portable(error: Exception) -> Exception:
    """Return the error, or its words if it would not survive pickling."""
    with suppress(Exception):
        pickle.loads(pickle.dumps(error))
        return error
    return RuntimeError(f"{type(error).__name__}: {error}")
