"""Every name resolves to the test's own loopback server."""

import gzip
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mdauto.integrations.http.calls import Call, HttpFailed
from mdauto.integrations.http.sending import REPLY_BYTES, send


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        with suppress(OSError):
            self.server.answers.pop(0)(self)

    do_POST = do_GET


def answer(status=200, content=b"ok", **headers):
    def write(handler):
        handler.send_response_only(status)
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(content)

    return write


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answers = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def loopback(host, port, **_):
    return [(0, 0, 0, "", ("127.0.0.1", port))]


def post(server, *answers, origin="http://a.test", resolve=loopback, **options):
    server.answers += answers
    headers = {"Authorization": "Bearer hush", "X-Subject": "é☃"}
    call = Call("POST", f"{origin}:{server.server_port}/hush?key=hush", headers, b"hello")
    return send(call, allowed_hosts=["a.test", "b.test"], resolve=resolve, **options)


def test_the_request_goes_straight_to_the_checked_address(server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{server.server_port}")
    assert post(server, answer()) == (200, "ok", False)
    (seen,) = server.seen
    assert (seen.path, seen.body, seen.headers["Host"]) == ("/hush?key=hush", b"hello", f"a.test:{server.server_port}")
    assert seen.headers["X-Subject"].encode("latin-1").decode() == "é☃"


def test_tls_verifies_the_name(server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a.test -addext subjectAltName=DNS:a.test"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert post(server, answer(Content_Length="2"), origin="https://a.test").text == "ok"
    with pytest.raises(HttpFailed, match="certificate"):
        post(server, origin="https://b.test")


@pytest.mark.parametrize("failure", [answer(404, b"hush"), answer(503), answer(302), lambda handler: None])
def test_a_failure_is_not_retried_and_tells_no_secret(server, failure):
    with pytest.raises(HttpFailed, match=r"a\.test") as caught:
        post(server, failure, answer())
    assert "hush" not in str(caught.value)
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "long", [answer(content=b"x" * 10**6), answer(content=gzip.compress(b"x" * 10**6), Content_Encoding="gzip")]
)
def test_the_reply_is_capped(server, long):
    assert post(server, long) == (200, "x" * REPLY_BYTES, True)


def test_credentials_stay_with_their_origin(server):
    post(server, answer(307, Location="/2"), answer(302, Location=f"//b.test:{server.server_port}/"), answer())
    assert [(seen.command, seen.body, seen.headers["Authorization"]) for seen in server.seen[1:]] == [
        ("POST", b"hello", "Bearer hush"),
        ("GET", b"", None),
    ]
    assert "X-Subject" not in server.seen[2].headers


@pytest.mark.parametrize("origin", ["http://c.test", "ftp://a.test", "http://u:p@a.test"])
def test_a_redirect_is_checked_again(server, origin):
    with pytest.raises(HttpFailed, match=r"not a public one|not http"):
        post(server, answer(302, Location=f"{origin}:{server.server_port}/"), answer())
    assert len(server.seen) == 1


def test_redirects_end(server):
    with pytest.raises(HttpFailed, match="more than 5"):
        post(server, *[answer(307, Location="/")] * 9)
    assert len(server.seen) == 6


def test_the_deadline_holds_against_a_trickle(server):
    done = threading.Event()

    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
        while not done.wait(0.02):
            handler.wfile.write(b"x")

    with pytest.raises(HttpFailed, match="within"):
        post(server, trickle, seconds=0.4)
    done.set()


def test_the_deadline_holds_against_a_silent_resolver(server):
    done = threading.Event()
    with pytest.raises(HttpFailed, match="within"):
        post(server, resolve=lambda *_, **__: done.wait() and [], seconds=0.05)
    done.set()
