"""The first program in a sandbox, which finishes setting it up and then becomes the command.

    launcher.py relay SOCKET PROXY_PORT [PORT...] -- COMMAND...
    launcher.py landlock all|some open|PORT,... RULE... -- COMMAND...

A rule is 0 (hidden), 1 (read) or 2 (write), and then a path. This file is run by its path, and imports nothing of ours.
"""

import os
import signal
import stat
import struct
import sys
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES, _CAPABILITIES_V3 = 38, 0x20080522
_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST, _TRUNCATE, _UNIX_SOCKET = 1, 2, 4, 8, 1 << 14, 1 << 16
_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _UNIX_SOCKET
_READ = _EXECUTE | _READ_FILE | _LIST
_CONNECT_TCP, _SEND_UDP = 2, 8
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx")


def _relay(proxy: str, proxy_port: str, *ports: str) -> None:
    """Listen on this namespace's loopback, and pass each connection on to the proxy's socket."""
    import socket
    import threading

    def carry(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def connect(inner: socket.socket, port: str) -> None:
        with suppress(OSError), inner, socket.socket(socket.AF_UNIX) as outer:
            outer.connect(proxy)
            if port != proxy_port:
                outer.sendall(f"CONNECT localhost:{port} HTTP/1.1\r\n\r\n".encode())
                with outer.makefile("rb", buffering=0) as reply:
                    if b" 200 " not in reply.readline():
                        return
                    reply.readline()
            threading.Thread(target=carry, args=(inner, outer)).start()
            carry(outer, inner)

    def serve(listener: socket.socket, port: str) -> None:
        while True:
            threading.Thread(target=connect, args=(listener.accept()[0], port)).start()

    listeners = {}
    for port in (proxy_port, *ports):
        with suppress(OSError):  # a port below 1024 is reached through the proxy alone
            listeners[port] = socket.create_server(("127.0.0.1", int(port)))
    if child := os.fork():
        os.waitpid(child, 0)
        return
    if not os.fork():  # a second time, so that the command has no child that it did not start
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        for port, listener in listeners.items():
            threading.Thread(target=serve, args=(listener, port)).start()
        threading.Event().wait()
    os._exit(0)


def _landlock(reach: str, ports: str, *rules: str) -> None:
    """Restrict this process and all that it starts, as far as this kernel's version of Landlock goes."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)

    def call(function: str, *arguments: int | bytes | None) -> int:
        given = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
        if (result := int(getattr(libc, function)(*given))) < 0:
            sys.exit(f"landlock: {os.strerror(ctypes.get_errno())}")
        return result

    version, narrows = call("syscall", _CREATE_RULESET, None, 0, 1), ports != "open"
    if version < (4 if narrows else 2):
        sys.exit(f"landlock: this needs Linux {'6.7' if narrows else '5.19'}")
    rights = (1 << 14) - 1 | _TRUNCATE * (version >= 3) | _UNIX_SOCKET * (version >= 9 and reach != "all")
    network = (_CONNECT_TCP | _SEND_UDP * (version >= 10)) * narrows
    scopes = (_SIGNALS | _ABSTRACT_SOCKETS * narrows) * (version >= 6)
    ruleset = call("syscall", _CREATE_RULESET, struct.pack("QQQ", rights, network, scopes), 24, 0)

    def allow(path: str, allowed: int) -> None:
        if sys.platform != "linux":  # for mypy on a Mac, which lacks O_PATH
            return
        with suppress(OSError):
            descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
            allowed &= rights if stat.S_ISDIR(os.fstat(descriptor).st_mode) else rights & _OF_A_FILE
            call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
            os.close(descriptor)

    def allow_around(path: str, allowed: int, holes: list[str]) -> None:
        """Landlock can only add, so a folder with a hole in it is allowed entry by entry."""
        if path in holes:
            return
        if not (holes := _below(path, holes)):
            allow(path, allowed)
            return
        allow(path, _LIST)
        with suppress(OSError):
            for entry in os.scandir(path):
                if not entry.is_symlink():
                    allow_around(entry.path, allowed, holes)

    levels = {rule[1:]: int(rule[0]) for rule in rules}
    for path, level in levels.items():
        if level:
            allow_around(path, rights if level == 2 else _READ, [each for each in levels if levels[each] < level])
    allow("/proc", _READ)
    for device in (*_DEVICES, *(("pts", "shm") if reach == "all" else ())):
        allow(f"/dev/{device}", rights)
    if stat.S_ISREG(os.fstat(0).st_mode):
        allow("/proc/self/fd/0", _READ_FILE)
    for port in filter(str.isdigit, ports.split(",")):
        call("syscall", _ADD_RULE, ruleset, 2, struct.pack("QQ", _CONNECT_TCP, int(port)), 0)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))
    call("syscall", _RESTRICT_SELF, ruleset, 0)


def _below(folder: str, paths: list[str]) -> list[str]:
    return [path for path in paths if path.startswith(f"{folder.rstrip('/')}/")]


def _main(step: str, *words: str) -> None:
    end = words.index("--")
    (_relay if step == "relay" else _landlock)(*words[:end])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(words[end + 1], words[end + 1 :])
    except OSError as error:
        os.write(2, f"launcher: errno {error.errno}\n".encode())
        sys.exit(126)


if __name__ == "__main__":
    _main(*sys.argv[1:])
