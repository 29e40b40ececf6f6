"""Real servers on loopback, each over a workspace of its own."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
import pytest
from support import until

from mdauto.scheduling import approval
from mdauto.server.service import tokens
from mdauto.workspace.workspace import Workspace


class Served:
    def __init__(self, desk, *args, **options):
        self.desk = desk
        self.process = desk.spawn("serve", "--port", "0", *args, **options)
        line = self.process.stdout.readline()
        assert line.startswith("Log in at "), line + self.process.stderr.read()
        self.link = line.split()[-1]
        self.url = f"http://{urlsplit(self.link).netloc}"
        self.secret = self.link.partition("token=")[2]
        self._clients = []
        self.admin = self.client(self.secret)

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._clients.append(httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False))
        return self._clients[-1]

    def token(self, name, role, **limits):
        return tokens.make_token(Workspace(self.desk.root), name, role, **limits)[1]

    def browser(self, token=None):
        client = self.client()
        assert client.get("/login", params={"token": token or self.secret}).status_code == 303
        return client

    def start(self, slug="task", key=None, **choices):
        headers = {"Idempotency-Key": key} if key else {}
        started = self.admin.post("/v1/runs", json={"slug": slug, **choices}, headers=headers)
        assert started.status_code == 202, started.text
        return started.json()["run"]

    def ended(self, run):
        def receipt():
            found = self.admin.get(f"/v1/runs/{run}").json()
            return found["status"] != "running" and found

        return until(receipt)

    def end(self):
        """All that it printed after the link."""
        for client in self._clients:
            client.close()
        self.process.terminate()
        done = self.desk.wait(self.process)
        return done.stdout + done.stderr


@pytest.fixture
def serve(desk):
    servers = []

    def start(*args, **options):
        servers.append(Served(desk, *args, **options))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.poll() is None:
            server.end()


@pytest.fixture
def approve(desk):
    """As `auto approve`, without a script's proving run."""

    def grant(*slugs):
        workspace = Workspace(desk.root)
        for contract in map(workspace.catalog.contract, slugs or ["task"]):
            approval.grant(workspace, contract, approval.subject(workspace, contract), datetime.now(UTC))

    return grant
