import json
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mdauto.integrations.sources import look


class Watcher:
    """Looks again and again, with the cursor stored as JSON in between."""

    def __init__(self, root):
        self.root = root
        self.cursor = {}

    def __call__(self, *sources, is_ours=lambda path: False, **options):
        looked = look(self.root, sources, self.cursor, is_ours=is_ours, **options)
        self.cursor = json.loads(json.dumps(looked))[0]
        return looked

    def write(self, path, text="text"):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        with suppress(ConnectionError):
            self.server.routes[self.path.partition("?")[0]](self)

    def answer(self, body=b"", media="text/plain", status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Type": media, "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    daemon_threads = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.requests = {}, []

    def route(self, path, handle):
        self.routes[path] = handle
        return f"http://127.0.0.1:{self.server_port}{path}"

    def serve(self, *answer, path="/source", **options):
        return self.route(path, lambda request: request.answer(*answer, **options))


@pytest.fixture
def watch(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Watcher(tmp_path / "workspace")


@pytest.fixture
def site(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # No test here speaks TLS, and each look would spend longer loading the authorities than fetching.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", os.path.dirname(__file__))
    with Site() as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.005])
        thread.start()
        yield server
        server.shutdown()
        thread.join()
