"""What holds for every connection: it is made by a process that never forks, and trusts the same authorities."""

import os
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import certifi
import pytest
from integrations.channels.services import TelegramService
from integrations.channels.wiring import TRUSTED, connect
from integrations.forks.watching import watch_forks
from run.repos.conftest import certificate, hub, start_hub, world  # noqa: F401  # fixtures
from scheduling.clockwork import loopback
from support import ADD_FACT, until

from mdauto.errors import AutoError
from mdauto.integrations import notify, offload, tls
from mdauto.integrations.channels.offloaded import OffloadedChannel
from mdauto.integrations.http import ping
from mdauto.integrations.sources.fetching import FetchRequest, fetch_all

STORES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@pytest.mark.slow
def test_no_process_forks_after_it_has_used_the_network(desk, phone, tmp_path, request):
    github = request.getfixturevalue("hub")
    desk.env |= {name: os.environ[name] for name in ("GITHUB_API_URL", "GIT_SSL_CAINFO", "SSL_CERT_FILE")}
    desk.env |= TRUSTED | {"GITHUB_TOKEN": github.token}
    with loopback() as site, TelegramService(tmp_path) as chat:
        site.page, url = "<p>News</p>", f"http://{site.address}"
        connect(desk, chat, ping=f"{url}/ping", notify=phone.url, http_allow=[site.address])
        fetch = f"import urllib.request as r; r.urlopen('{url}/through-the-proxy')"
        desk.automation(
            run=f'{sys.executable} -Ic "{fetch}" && {ADD_FACT} && echo two > .auto/repos/tool/README.md',
            schedule="daily",
            sandbox={"network": [site.address]},
            repos=[{"url": f"{github.url}/acme/tool.git", "pull_request": True}],
            secrets=["GITHUB_TOKEN"],
        )
        actions = [{"reply": "Got it"}, {"http": {"url": f"{url}/action", "method": "GET"}}, {"run": "reader"}]
        desk.automation("rule", "", triggers=[{"message": "inbox"}], actions=[*actions, {"notify": "Done"}])
        desk.automation("reader", run="true", sources=[f"{url}/source"], when="sources-changed")
        desk.auto("drain")
        chat.arrive("go")
        notes = watch_forks(desk)

        desk.auto("tick")

        assert {"/ping", "/action", "/source", "/through-the-proxy"} <= set(site.got)
        assert ([text for _, text in chat.sent()], len(github.pulls), bool(phone.news())) == (["Got it"], 1, True)

        server = desk.spawn("serve", "--host", "localhost", "--port", "0")
        link = next(word for line in server.stdout for word in line.split() if "/login?" in word)
        site.got.clear()
        build_opener(ProxyHandler({}), HTTPCookieProcessor).open(link).close()  # the overview, which starts git
        until(lambda: "/ping" in site.got)  # so its watcher has started a tick
        server.terminate()
        desk.wait(server, exits=None)

    noted = notes()
    assert [note for note in noted if not note.startswith("network")] == []
    children = ("offload", "process.proxy", "integrations.notify")
    assert {next((child for child in children if child in note), note) for note in noted} == set(children)

    offence = "import socket, subprocess; socket.getaddrinfo('127.0.0.1', 1); subprocess.run('true')"
    subprocess.run([sys.executable, "-c", offence], env=desk.env, check=True)
    assert [note.split()[0] for note in notes()] == ["network", "FORKED"]


def test_a_child_hands_back_errors_and_its_death_is_one():
    with pytest.raises(ValueError, match="invalid literal"):
        offload.call(int, "many")
    assert offload.call(print, "a library's chatter") is None
    with pytest.raises(offload.ChildDied):
        offload.call(os._exit, 1)


def test_a_child_ends_with_a_parent_that_is_killed():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        code = f"from {ping.__name__} import send; send('http://127.0.0.1:{silent.getsockname()[1]}')"
        with subprocess.Popen([sys.executable, "-c", code], env={}) as parent, silent.accept()[0] as request:
            assert request.recv(1 << 16).startswith(b"GET")
            parent.kill()
            request.settimeout(8)  # less than the child would wait by itself
            assert request.recv(1) == b""


def test_a_python_without_authorities_gets_mozillas(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: ssl.DefaultVerifyPaths(*[None] * 6))
    tls.use_one_trust_store()
    assert os.environ == dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), certifi.where())


@pytest.mark.slow
def test_every_client_names_a_certificate_that_it_refuses_and_heeds_ssl_cert_file(request, monkeypatch):
    class Teapot(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_error(418)

        do_POST = do_GET

    def said(ask):
        try:
            return str(ask())
        except AutoError as error:
            return str(error)

    for name in (*STORES, *(name for name in os.environ if name.lower().endswith("_proxy"))):
        monkeypatch.delenv(name, raising=False)
    authority, key = request.getfixturevalue("certificate")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Teapot) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        settings = {"token": "TOKEN", "api_url": url, "channel": "C1", "repo": "a/b", "account": "AC1", "number": "+1"}
        clients = {
            "ping": lambda: ping.send(url),
            "source": lambda: fetch_all([FetchRequest(url, {})], 20),
            "notification": lambda: notify.send(url.replace("https", "jsons"), "Title", "Body"),
        } | {
            kind: lambda kind=kind: OffloadedChannel(kind, settings, lambda _: "123:made-up").poll(None)
            for kind in ("slack", "telegram", "sms", "github")
        }
        refused = {name: said(ask) for name, ask in clients.items()}
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        reached = {name: said(ask) for name, ask in clients.items()}
        server.shutdown()
    assert {name: text for name, text in refused.items() if "is not trusted" not in text} == {}
    assert {name: text for name, text in reached.items() if "certificate" in text or "connect to" in text} == {}
