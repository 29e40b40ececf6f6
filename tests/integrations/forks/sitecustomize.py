"""Notes, in the file that FORK_LOG names, each process that uses the network, and each fork that it makes afterwards.

On macOS such a fork may crash. A Popen counts as a fork unless CPython would use posix_spawn for it there.
"""

import os
import subprocess
import sys

_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")
_used = []


def _note(what):
    with open(os.environ["FORK_LOG"], "a") as log:
        log.write(f"{what} {sys.orig_argv[1:]}\n")


def _forks():
    # Temporal's SDK connects outside Python, where no event is raised.
    if _used or ("temporalio.client" in sys.modules and __import__("psutil").Process().net_connections()):
        _note("FORKED")


def _watch(event, args):
    is_connection = event == "socket.connect" and isinstance(args[1], tuple)
    is_bound_by_name = event == "socket.bind" and isinstance(args[1], tuple) and args[1][0][:1].isalpha()
    if (event in _LOOK_UPS or is_connection or is_bound_by_name) and not _used:
        _used.append(event)
        _note("network")
    elif event in ("os.fork", "os.forkpty"):
        _forks()


def _fork_exec(*args, real=subprocess._fork_exec):
    _forks()
    return real(*args)


if "FORK_LOG" in os.environ:
    sys.addaudithook(_watch)
    subprocess._HAVE_POSIX_SPAWN_CLOSEFROM = False  # macOS lacks it
    subprocess._fork_exec = _fork_exec
