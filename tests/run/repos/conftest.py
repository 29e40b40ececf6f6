"""Real repositories in a throwaway home, and a loopback server that plays GitHub."""

import base64
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from mdauto.run import repos


class World:
    """An upstream repository, a person's copy of it, a workspace and a cache."""

    def __init__(self, root):
        self.root = root
        self.upstream, self.person = root / "acme/tool.git", root / "person"
        self.workspace, self.cache, self.checkout = root / "workspace", root / "cache", root / "scratch/tool"
        self.repo = repos.Repo(str(self.upstream))
        self.workspace.mkdir()
        self.git(root, "init", "--bare", "-b", "trunk", self.upstream)
        self.git(root, "init", "-b", "trunk", self.person)
        self.first = self.push({"README.md": "one\n", "src/main.py": "print(1)\n", ".gitignore": "*.log\n"})

    def git(self, folder, *args):
        identity = ("-c", "user.name=Pat", "-c", "user.email=pat@example.org")
        done = subprocess.run(["git", *identity, *args], cwd=folder, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def write(self, folder, contents):
        for path, content in contents.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def push(self, contents, branch="trunk"):
        self.write(self.person, contents)
        self.git(self.person, "add", "--all")
        self.git(self.person, "commit", "--allow-empty", "-m", "Change")
        self.git(self.person, "push", "--force", self.upstream, f"HEAD:refs/heads/{branch}")
        return self.git(self.person, "rev-parse", "HEAD")

    def branches(self):
        return self.git(self.upstream, "branch", "--format=%(refname:short)").split()

    def clone(self, **given):
        usual = {"workspace": self.workspace, "cache": self.cache, "into": self.checkout, "timeout": 60}
        self.base = repos.clone(self.repo, **usual | given)
        return self.base

    def changes(self):
        places = {"workspace": self.workspace, "cache": self.cache, "folder": self.checkout}
        return repos.changes(self.repo, **places, base=self.base)

    def edit(self, **given):
        self.clone(**given)
        self.write(self.checkout, {"README.md": "two\n"})
        self.patch = self.changes()

    def publish(self, **given):
        usual = {"workspace": self.workspace, "cache": self.cache, "base": self.base, "patch": self.patch}
        usual |= {"branch": "auto/docs/r1", "title": "Update the docs", "body": "Why.", "token": None, "timeout": 60}
        return repos.publish(self.repo, **usual | given)


@pytest.fixture
def world(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GIT", "GH_", "SSH_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return World(tmp_path.resolve())


class Hub(BaseHTTPRequestHandler):
    """Git over https through `git http-backend`, and the two pull request endpoints."""

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = self.headers.get("Authorization", "")
        if login.startswith("Basic "):
            login = base64.b64decode(login.split()[1]).decode()
        server.logins.add(login)
        if server.moved_to:
            self.reply(302, b"", {"Location": server.moved_to + self.path})
        elif login not in (f"Bearer {server.token}", f"x-access-token:{server.token}"):
            self.reply(401, {"message": "Bad credentials"}, {"WWW-Authenticate": 'Basic realm="hub"'})
        elif url.path != "/api/v3/repos/acme/tool/pulls":
            self.serve_git(url, content)
        elif self.command == "GET":
            query = parse_qs(url.query)
            matching = [pull for pull in server.pulls if [f"acme:{pull['head']}"] == query["head"]]
            self.reply(200, [pull for pull in matching if query.get("state", ["open"])[0] in ("all", pull["state"])])
        else:
            self.open_pull_request(json.loads(content))

    do_POST = do_GET

    def open_pull_request(self, asked):
        server = self.server
        pull = asked | {"state": "open", "html_url": f"{server.url}/acme/tool/pull/{len(server.pulls) + 1}"}
        if server.refusal is None or server.opens_anyway:
            server.pulls.append(pull)
        self.reply(*server.refusal or (201, pull))

    def serve_git(self, url, content):
        request = {"REQUEST_METHOD": self.command, "PATH_INFO": url.path, "QUERY_STRING": url.query}
        request |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "REMOTE_USER": "pat"}
        env = os.environ | request | {"GIT_PROJECT_ROOT": str(self.server.root), "GIT_HTTP_EXPORT_ALL": "1"}
        output = subprocess.run(["git", "http-backend"], input=content, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200")[:3]), body, headers)

    def reply(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=hub"
    extension = ("-addext", "subjectAltName=IP:127.0.0.1")
    subprocess.run([*command.split(), *extension], cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


@pytest.fixture
def start_hub(world, certificate, monkeypatch):
    for name in ("GIT_SSL_CAINFO", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, str(certificate[0]))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url, server.root, server.token = f"https://127.0.0.1:{server.server_port}", world.root, "made-up-token"
        server.pulls, server.logins = [], set()
        server.refusal, server.opens_anyway, server.moved_to = None, False, None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def hub(world, start_hub, monkeypatch):
    server = start_hub()
    monkeypatch.setenv("GITHUB_API_URL", f"{server.url}/api/v3")
    world.repo = repos.Repo(f"{server.url}/acme/tool.git")
    return server
