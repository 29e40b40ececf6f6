"""A real Temporal dev server, and workspaces that are clones of one bare remote."""

import asyncio
import shutil
import socket
import subprocess

import pytest
from support import until


class Server:
    def __init__(self, address):
        self.address = address

    def ask(self, question):
        from temporalio.client import Client

        async def connected():
            return await asyncio.wait_for(question(await Client.connect(self.address)), 90)

        return asyncio.run(connected())


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    pytest.importorskip("temporalio")
    if not (program := shutil.which("temporal")):
        pytest.skip("temporal is not installed; on conda-forge it is temporalio-cli")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home = tmp_path_factory.mktemp("temporal")
    argv = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(argv, env={"HOME": str(home)}, stdout=log, stderr=log) as process,
    ):
        try:
            until(lambda: f":{port}" in (home / "log").read_text() or process.poll() is not None)
            assert process.poll() is None, (home / "log").read_text()
            yield Server(f"127.0.0.1:{port}")
        finally:
            process.kill()


@pytest.fixture
def first(desk, server, tmp_path):
    remote = tmp_path / f"{tmp_path.name}.git"
    desk.git("init", "--quiet", "--bare", "--initial-branch=main", str(remote))
    desk.git("remote", "add", "origin", remote.as_uri())
    desk.settings(sync={"remote": "origin"}, timezone="UTC")
    desk.env["TEMPORAL_ADDRESS"] = server.address
    return desk


@pytest.fixture
def clone(first, make_desk):
    """Another machine, which reaches the remote by another address."""

    def make():
        first.git("push", "--quiet", "--set-upstream", "origin", "main")
        desk = make_desk(commit=False)
        shutil.rmtree(desk.top)
        address = first.git("remote", "get-url", "origin").strip().removeprefix("file://")
        first.git("clone", "--quiet", address, str(desk.top))
        desk.env["TEMPORAL_ADDRESS"] = first.env["TEMPORAL_ADDRESS"]
        return desk

    return make
