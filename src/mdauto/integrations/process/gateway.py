"""Listening for a confined command's connections, and starting the proxy's process when the first one comes."""

import json
import os
import selectors
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from mdauto.integrations.process import proxy
from mdauto.integrations.process.proxy import Allowed as Allowed


class Proxy:
    """The proxy of one command. Once that is over, `refused` has each host that it was not allowed."""

    def __init__(self, allowed: Allowed, env: Mapping[str, str]) -> None:
        self.refused: list[str] = []
        settings = {name.lower(): value for name, value in sorted(env.items()) if value}
        own_proxy = {name: value for name, value in settings.items() if name.endswith("_proxy")}
        self._terms = f"{json.dumps([allowed, own_proxy])}\n".encode()

    @contextmanager
    def listening(self, file: Path | None) -> Iterator[str]:
        """Serve on a socket at this path, or else on a port of the loopback, and yield which."""
        listener = _listener(file)
        address = str(file or listener.getsockname()[1])
        ended, ending = socket.socketpair()
        thread = threading.Thread(target=self._serve, args=(listener, ended), daemon=True)
        with ended, ending:
            thread.start()
            try:
                yield address
            finally:
                ending.send(b".")
                thread.join()

    def _serve(self, listener: socket.socket, ended: socket.socket) -> None:
        """Have a child serve until `ended` is readable. If the child fails, connections are refused and none hangs."""
        with suppress(OSError, ValueError), listener, selectors.DefaultSelector() as selector:
            for each in (listener, ended):
                selector.register(each, selectors.EVENT_READ)
            if any(key.fileobj is ended for key, _ in selector.select()):
                return
            with subprocess.Popen(
                [sys.executable, "-P", "-m", proxy.__name__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            ) as child:
                assert child.stdin
                listener.close()
                child.stdin.write(self._terms)
                child.stdin.flush()
                ended.recv(1)
                self.refused += json.loads(child.communicate()[0])


def _listener(file: Path | None) -> socket.socket:
    if file is None:
        return socket.create_server(("127.0.0.1", 0))
    folder = os.open(file.parent, os.O_RDONLY)
    try:  # a socket's path may have only 107 bytes
        return socket.create_server(f"/proc/self/fd/{folder}/{file.name}", family=socket.AF_UNIX)
    finally:
        os.close(folder)
