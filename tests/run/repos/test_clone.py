import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from mdauto import locks
from mdauto.run.repos import Repo, RepoError


def failure(world, **given):
    with pytest.raises(RepoError) as caught:
        world.clone(**given)
    assert caught.value.fix
    return caught.value


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def put_on_path(world, monkeypatch, name, script):
    world.write(world.root / "bin", {name: f"#!/bin/sh\n{script}\n"})
    (world.root / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{world.root / 'bin'}:{os.environ['PATH']}")


@pytest.mark.parametrize("url", ["../acme/tool.git", "../person", "file://{root}/acme/tool.git", "~/../person"])
def test_each_clone_is_fresh(world, url):
    world.repo = Repo(url.format(root=world.root))
    assert world.clone() == world.first
    world.write(world.checkout, {"left-over": "x"})
    newer = world.push({"README.md": "newer\n"})
    assert world.clone() == newer
    assert (world.checkout / "README.md").read_text() == "newer\n"
    assert world.git(world.checkout, "status", "--short", "--branch") == "## trunk"


def test_a_named_branch_and_a_missing_one(world):
    other = world.push({"new": "x"}, branch="next")
    world.repo = world.repo._replace(branch="next")
    assert world.clone() == other
    world.git(world.upstream, "branch", "-D", "next")
    error = failure(world)
    assert (error.reason, error.fix) == ("config", "Set `branch` to one of: trunk.")


def test_a_shallow_source(world):
    newer = world.push({"new": "x"})
    world.git(world.root, "clone", "--depth=1", world.upstream.as_uri(), "shallow")
    world.repo = Repo("../shallow")
    assert world.clone() == newer
    assert world.changes() == b""


def test_an_empty_or_missing_repository(world):
    world.repo = Repo("../empty")
    assert failure(world).reason == "config"
    world.git(world.root, "init", "empty")
    assert failure(world).fix == "Push a first commit to it."


def test_nothing_done_in_the_checkout_reaches_the_cache(world):
    world.clone()
    before = contents(world.cache)
    for command in ("commit --allow-empty -m mine", "branch -m other", "gc --prune=now"):
        world.git(world.checkout, *command.split())
    assert world.git(world.checkout, "remote") == ""
    with pytest.raises(subprocess.CalledProcessError):
        world.git(world.checkout, "push", "origin", "HEAD")
    for file in contents(world.checkout / ".git"):
        file.chmod(0o600)
        file.write_text("spoilt")
    assert contents(world.cache) == before


def test_racing_runs_share_one_mirror(world):
    with ThreadPoolExecutor(4) as pool:
        commits = set(pool.map(lambda number: world.clone(into=world.root / f"run-{number}"), range(4)))
    assert commits == {world.first}
    assert len(list(world.cache.glob("*.git"))) == 1


def test_what_a_kill_leaves_in_the_cache_is_cleared(world):
    world.clone()
    (mirror,) = world.cache.glob("*.git")
    world.write(mirror, {"refs/heads/trunk.lock": "", "packed-refs.lock": ""})
    newer = world.push({"new": "x"})
    assert world.clone() == newer
    mirror.rename(mirror.with_suffix(".new"))
    assert world.clone() == newer


def test_waiting_for_the_cache_ends_at_the_timeout(world):
    world.clone()
    with locks.wait_for(next(world.cache.glob("*.lock"))):
        assert failure(world, timeout=0.1).reason == "network"


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_a_server_that_does_not_answer(world, listening):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        world.repo = Repo(f"https://pat:hunter2@127.0.0.1:{server.getsockname()[1]}/acme/tool")
        error = failure(world, timeout=1)
    assert error.reason == "network"
    assert "hunter2" not in str(error)


def test_ssh_cannot_ask(world, monkeypatch):
    script = 'echo "$* $SSH_ASKPASS_REQUIRE" >&2; echo "git@host: Permission denied (publickey)." >&2; exit 255'
    put_on_path(world, monkeypatch, "ssh", script)
    world.repo = Repo("git@host.invalid:acme/tool.git")
    error = failure(world)
    assert error.reason == "auth"
    assert "BatchMode=yes" in error.message
    assert "never" in error.message


def test_a_persons_own_ssh_command_is_used(world, monkeypatch):
    put_on_path(world, monkeypatch, "ssh", '[ "$1" = -imine ] || exit 1; for last; do :; done; eval "git ${last#git-}"')
    world.git(world.root, "config", "--global", "core.sshCommand", "ssh -imine")
    world.repo = Repo(f"ssh://git@host.invalid{world.upstream}")
    assert world.clone() == world.first


@pytest.mark.parametrize("in_url", [False, True])
def test_a_token_is_in_no_argument_and_no_file(world, hub, monkeypatch, in_url):
    world.git(world.root, "config", "--global", "credential.helper", "store")
    put_on_path(world, monkeypatch, "git", f'echo "$*" >> "$HOME/arguments"; exec {shutil.which("git")} "$@"')
    if in_url:
        world.repo = Repo(world.repo.url.replace("://", f"://x-access-token:{hub.token}@"))
    assert world.clone(token=None if in_url else hub.token) == world.first
    assert "fetch" in (world.root / "home/arguments").read_text()
    assert [file for file, content in contents(world.root).items() if hub.token.encode() in content] == []


@pytest.mark.parametrize(("user", "token"), [("", None), ("", "hunter2"), ("hunter2@", None)])
def test_a_refused_login_asks_nobody(world, hub, monkeypatch, user, token):
    put_on_path(world, monkeypatch, "ask", 'touch "$HOME/asked"')
    monkeypatch.setenv("GIT_ASKPASS", "ask")
    world.repo = Repo(world.repo.url.replace("://", f"://{user}"))
    error = failure(world, token=token)
    assert error.reason == "auth"
    assert "hunter2" not in str(error)
    assert not (world.root / "home/asked").exists()


def test_a_host_that_is_not_github_never_sees_the_token(world, hub, monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL")
    assert failure(world, token=hub.token).reason == "auth"
    assert hub.logins == {""}


def test_the_token_does_not_follow_a_redirect(world, hub, start_hub):
    elsewhere = start_hub()
    hub.moved_to = elsewhere.url
    assert failure(world, token=hub.token).reason == "auth"
    assert elsewhere.logins == {""}
