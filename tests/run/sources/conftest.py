import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from mdauto.contract.model import Contract
from mdauto.integrations import offload
from mdauto.integrations.sources import bounds
from mdauto.run.sources import changes, ledger
from mdauto.run.sources.queue import Queue
from mdauto.workspace.record.taken import Record
from mdauto.workspace.workspace import Workspace


class Looked(NamedTuple):
    changes: list
    unreadable: list


class Failure(NamedTuple):
    source: str
    cause: str
    passing: bool


def on_a_thread(function, *args):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *args).result()


class Watcher:
    """Looks again and again, and takes all that it finds. Its records stay in memory."""

    def __init__(self, root, monkeypatch):
        self.root, self.records, self._monkeypatch = root, [], monkeypatch
        subprocess.run(["git", "init", "--quiet", "--template=", root], check=True)
        monkeypatch.setattr(offload, "call", on_a_thread)  # quicker than a child, and it sees the tests' bounds
        monkeypatch.setattr(ledger, "records_of", lambda *_: list(self.records))

    def __call__(self, *sources, targets=(), timeout=30, take=True):
        self._monkeypatch.setattr(bounds, "FETCH_SECONDS", timeout)
        keys = {"sources": sources, "wiki_targets": targets, "when": "sources-changed"}
        queue = Queue(Workspace(self.root), Contract("task.md", "", "", "task", "Task", 0, **keys))
        queue.look_at_files()
        queue.look_at_urls()
        items = queue.waiting()
        queue.save()
        if take:
            order = len(self.records)
            self.records.append(Record(str(order), order, [[item.version, *item.keys] for item in items]))
        failures = [Failure(source, each.cause, each.passing) for source, each in queue.failures.items()]
        failures += [Failure(source, cause, False) for source, cause in queue.unread_parts.items()]
        return Looked(changes.listed(queue, items, []), failures)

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
def watch(tmp_path, monkeypatch):
    (tmp_path / "workspace").mkdir()
    return Watcher(tmp_path / "workspace", monkeypatch)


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
