"""What the stand-ins for the web services share: a server on loopback that can be made to fail."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

HANG_UP = "hang up"
STALL = "stall"


class Request(NamedTuple):
    method: str
    path: str
    fields: dict
    authorization: str


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        address = urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = dict(parse_qsl(address.query))
        if content:
            fields |= json.loads(content) if "json" in self.headers["Content-Type"] else dict(parse_qsl(content))
        request = Request(self.command, address.path, fields, self.headers.get("Authorization", ""))
        answer = self.server.service.take(request)
        if answer == STALL:
            self.rfile.read()  # until the client gives up
        if answer in (HANG_UP, STALL):
            return
        status, body, headers = answer
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_request

    def log_message(self, *_):
        """Keep the tests' output clean."""


class Server(TCPServer):
    allow_reuse_address = True


class LoopbackService:
    """A subclass gives `answer(request)`, which returns a status, a body and headers."""

    def __init__(self, folder):
        self.requests = []
        self._sent = []
        self._failure = None
        self._bind(0)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        self._listen()
        return self

    def __exit__(self, *_):
        self._stop()

    def sent(self):
        return list(self._sent)

    @contextmanager
    def outage(self):
        """Connections are refused. The port stays bound, so that nothing else can take it."""
        self._stop()
        self._bind(self._server.server_address[1])
        try:
            yield
        finally:
            self._listen()

    @contextmanager
    def failing(self, answer, when=lambda request: True):
        self._failure = answer, when
        try:
            yield
        finally:
            self._failure = None

    def catch_up(self):
        """Wait for the requests that a client gave up on. They are taken in turn, so an empty one comes last."""
        with socket.create_connection(self._server.server_address, timeout=30) as connection:
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)

    def take(self, request):
        self.requests.append(request)
        if self._failure and self._failure[1](request):
            return self._failure[0]
        return self.answer(request)

    def _bind(self, port):
        self._server = Server(("127.0.0.1", port), Handler, bind_and_activate=False)
        self._server.service = self
        self._server.server_bind()

    def _listen(self):
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def _stop(self):
        self._server.shutdown()
        self._server.server_close()
