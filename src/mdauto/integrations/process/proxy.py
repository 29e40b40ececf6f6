"""The proxy that is a confined command's only way out. It passes on what goes to listed hosts, and opens no TLS.

It looks up names, so it runs in a process of its own, which `gateway` starts.
"""

import base64
import json
import os
import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from mdauto.integrations.http.addresses import checked_addresses
from mdauto.integrations.http.calls import HttpFailed

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_WEB_PORTS = (80, 443)
_HEAD_BYTES, _CONNECT_SECONDS, _MAX_CONNECTIONS, _MAX_REFUSED = 1 << 16, 30, 256, 50
_HOP_HEADERS = (b"proxy-", b"connection:", b"keep-alive:")


class Allowed(NamedTuple):
    """Hosts, each as `host`, `*.host` or `host:port`. Without a port, one stands for ports 80 and 443."""

    named: Sequence[str] = ()  # a person chose these, so an exact name may have a private address
    public: Sequence[str] | None = ()  # only at public addresses; None for every host and port

    def loopback_ports(self) -> list[int]:
        return sorted({port for host, ports in map(_parsed, self.named) if host == "localhost" for port in ports})

    def names(self, host: str, port: int) -> bool:
        return any(name == _standard(host) and port in ports for name, ports in map(_parsed, self.named))

    def covers(self, host: str, port: int) -> bool:
        host = _standard(host)
        return self.public is None or any(
            port in ports and (host == name or (name.startswith("*.") and host.endswith(name[1:])))
            for name, ports in map(_parsed, (*self.named, *self.public))
        )


def _standard(host: str) -> str:
    name = host.lower().rstrip(".")
    return "localhost" if name in _LOOPBACK else name


def _parsed(entry: str) -> tuple[str, Sequence[int]]:
    try:
        parts = urlsplit(f"//{entry}")
        return _standard(parts.hostname or ""), (parts.port,) if parts.port else _WEB_PORTS
    except ValueError:
        return "", ()


class _Server:
    """Serves one command. `refused` gains each host that it was not allowed, spelt as a grant."""

    def __init__(self, allowed: Allowed, settings: Mapping[str, str]) -> None:
        self.refused: list[str] = []
        self._allowed = allowed
        self._settings = settings  # the person's own proxy
        self._open: set[socket.socket] = set()

    def accept(self, listener: socket.socket) -> None:
        while True:
            with suppress(OSError):
                client, _ = listener.accept()
                if len(self._open) >= _MAX_CONNECTIONS:
                    client.close()
                else:
                    self._open.add(client)
                    threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError, ValueError), client:
            (request, *headers), early = _head(client)
            method, target, version = request.decode("ascii").split()
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            try:
                server, upstream = self._connect(url, tunnel=method == "CONNECT")
            except HttpFailed as refusal:
                _reply(client, "403 Forbidden", refusal.message)
            except OSError as error:
                _reply(client, "502 Bad Gateway", f"{url.hostname} could not be reached: {error.strerror or error}")
            else:
                with server:
                    if method != "CONNECT" or upstream:
                        path = target if upstream else url._replace(scheme="", netloc="", path=url.path or "/").geturl()
                        kept = [line for line in headers if not line.lower().startswith(_HOP_HEADERS)]
                        kept += [b"Connection: close"] * (method != "CONNECT") + _login(upstream)
                        early = b"\r\n".join([f"{method} {path} {version}".encode(), *kept, b"", early])
                    else:
                        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    server.sendall(early)
                    threading.Thread(target=_carry, args=(client, server), daemon=True).start()
                    _carry(server, client)
        self._open.discard(client)

    def _connect(self, url: SplitResult, *, tunnel: bool) -> tuple[socket.socket, SplitResult | None]:
        """Connect to a host, or to the person's proxy, which is then returned too. Raises HttpFailed for a refusal."""
        host, port = url.hostname or "", url.port or 80
        if not (host and self._allowed.covers(host, port) and (tunnel or url.scheme == "http")):
            raise self._refusal(host, port)
        upstream = self._upstream(host, "https" if tunnel else "http")
        named = [host] * self._allowed.names(host, port)
        try:  # the name is resolved once, so that the address that was checked is the one that is used
            addresses = checked_addresses(host, port, named, socket.getaddrinfo)
        except HttpFailed:
            if _resolves(host):
                raise self._refusal(host, port) from None
            addresses = []  # behind a proxy, often only that can resolve names
        failure = OSError("its name was not found")
        for place in [(upstream.hostname, upstream.port or 80)] if upstream else [(each, port) for each in addresses]:
            try:
                server = socket.create_connection(place, _CONNECT_SECONDS)
            except OSError as error:
                failure = error
            else:
                server.settimeout(None)
                return server, upstream
        raise failure

    def _refusal(self, host: str, port: int) -> HttpFailed:
        grant = (f"[{host}]" if ":" in host else host) + ("" if port in _WEB_PORTS else f":{port}")
        if grant not in self.refused and len(self.refused) < _MAX_REFUSED:
            self.refused.append(grant)
        return HttpFailed(f"The sandbox does not allow {grant}.")

    def _upstream(self, host: str, scheme: str) -> SplitResult | None:
        address = self._settings.get(f"{scheme}_proxy") or self._settings.get("all_proxy")
        direct = [name.strip().lstrip("*.").lower() for name in self._settings.get("no_proxy", "").split(",")]
        is_direct = self._settings.get("no_proxy") == "*" or any(f".{host}".endswith(f".{name}") for name in direct)
        if not address or is_direct or _standard(host) == "localhost":
            return None
        upstream = urlsplit(address if "://" in address else f"http://{address}")
        if upstream.scheme != "http":
            raise OSError(f"the sandbox can pass requests on only to an http proxy, not to a {upstream.scheme} one")
        return upstream


def _resolves(host: str) -> bool:
    try:
        return bool(socket.getaddrinfo(host, None))
    except OSError:
        return False


def _head(client: socket.socket) -> tuple[list[bytes], bytes]:
    """Read a request's head, and return its lines and what came after it."""
    received = b""
    while b"\r\n\r\n" not in received:
        if not (chunk := client.recv(_HEAD_BYTES)) or len(received) > _HEAD_BYTES:
            raise ValueError("no request")
        received += chunk
    head, _, rest = received.partition(b"\r\n\r\n")
    return head.split(b"\r\n"), rest


def _login(upstream: SplitResult | None) -> list[bytes]:
    if not (upstream and upstream.username):
        return []
    pair = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
    return [b"Proxy-Authorization: Basic " + base64.b64encode(pair.encode())]


def _reply(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)


def _carry(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _main(descriptor: str) -> None:
    """Serve on an inherited socket, by the terms on stdin's first line. When stdin ends, print what was refused."""
    allowed, settings = json.loads(sys.stdin.readline())
    server = _Server(Allowed(*allowed), settings)
    threading.Thread(target=server.accept, args=(socket.socket(fileno=int(descriptor)),), daemon=True).start()
    sys.stdin.read()
    print(json.dumps(server.refused), flush=True)
    os._exit(0)


if __name__ == "__main__":
    _main(sys.argv[1])
