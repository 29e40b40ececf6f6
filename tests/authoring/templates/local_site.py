"""A web site on loopback, which also takes notifications."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def local_site():
    """`pages` maps a path to a status, to (type, content), to a JSON object, or to a function of the query."""
    site = SimpleNamespace(pages={}, asked=[], told=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            query = dict(parse_qsl(address.query))
            site.asked.append(SimpleNamespace(path=address.path, query=query, headers=self.headers))
            page = site.pages.get(address.path, 404)
            page = page(query) if callable(page) else page
            page = ("application/json", json.dumps(page)) if isinstance(page, dict) else page
            self.answer(*((page, "text/plain", "no") if isinstance(page, int) else (200, *page)))

        def do_POST(self):
            site.told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"])
            self.answer(200, "text/plain", "")

        def answer(self, status, kind, text):
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))  # ours, and refuses every connection
        site.url, site.offline = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in (server.socket, unheard))
        site.phone = site.url.replace("http", "json")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        server.shutdown()
