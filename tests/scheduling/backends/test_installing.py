import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.scheduling import backends
from mdauto.scheduling.backends import environment, installing
from mdauto.scheduling.backends.entry import Entry
from mdauto.scheduling.backends.registry import scheduler_for
from mdauto.workspace.workspace import Workspace

SCRIPTS = Path(__file__).parents[3] / "scripts"


def example(name, home):
    env = {"PATH": f"{home}/.local/bin:/usr/bin:/bin", "HOME": home}
    entry = Entry(name, f"{home}/notes", f"{home}/notes/.git/auto", f"{home}/.venvs/mdauto/bin/python", env, "", 0)
    return scheduler_for(None, entry).preview().values()


def test_the_examples_are_what_is_generated():
    line, script = example("cron", "/home/me")
    shown = (SCRIPTS / "cron.example").read_text()
    assert [each for each in shown.splitlines() if each and not each.startswith("#")] == line.splitlines()
    assert script in shown.replace("#   ", "")
    plist, _ = example("launchd", "/Users/me")
    assert plistlib.loads((SCRIPTS / "launchd.example.plist").read_bytes()) == plistlib.loads(plist.encode())


@pytest.mark.parametrize(
    ("platform", "exits", "chosen"), [("darwin", 0, "launchd"), ("linux", 0, "systemd"), ("linux", 1, "cron")]
)
def test_with_no_name_it_is_the_platforms_own(desk, monkeypatch, platform, exits, chosen):
    desk.install("systemctl", f"exit {exits}")
    monkeypatch.setenv("PATH", str(desk.bin))
    monkeypatch.setattr(sys, "platform", platform)
    assert installing.platform_default() == chosen


def test_a_second_ticker_replaces_the_first(desk):
    desk.auto("schedule", "install", "cron")
    assert "replaces the cron entry" in desk.auto("schedule", "install", "systemd").stdout
    assert (desk.outside / "crontab").read_text() == ""
    assert [each.name for each in backends.installed(Workspace(desk.root))] == ["systemd"]


def test_print_writes_nothing(desk):
    shown = desk.auto("schedule", "install", "cron", "--print").stdout
    assert "* * * * * /bin/sh" in shown and "tick --detach --via cron" in shown
    assert not (desk.outside / "calls").exists() and not (desk.top / ".git/auto/schedulers").exists()


def test_a_newline_in_the_path_is_refused(desk):
    (desk.top / "two\nlines/automations").mkdir(parents=True)
    desk.auto("-C", "two\nlines", "schedule", "install", "cron", exits=2)
    assert not (desk.outside / "calls").exists()


def test_a_tick_gets_what_matters_and_no_secret(desk):
    wanted = {"CODEX_HOME": "/a b/it's $x", "DBUS_SESSION_BUS_ADDRESS": "unix:path=/b", "HTTP_PROXY": "http://proxy"}
    unwanted = {"OPENAI_API_KEY": "hunter2", "HTTPS_PROXY": "http://me:hunter2@proxy", "AUTO_TRUST": "committed"}
    path = {"PATH": f".:{desk.bin}::/opt/my tools:{desk.bin}"}
    done = desk.json("schedule", "install", "cron", env=wanted | unwanted | path)
    assert "HTTPS_PROXY" in done["notes"][0] and "hunter2" not in str(done)
    env = backends.scheduler_environment(Workspace(desk.root))
    assert env | wanted == env and not env.keys() & unwanted.keys()
    assert env["PATH"] == f"{desk.bin}:/opt/my tools"
    exports = [line for line in "".join(done["files"].values()).splitlines() if line.startswith("export ")]
    seen = subprocess.run(["/bin/sh", "-c", "\n".join([*exports, "env"])], env={}, capture_output=True, text=True)
    assert set(seen.stdout.splitlines()) >= {f"{name}={value}" for name, value in env.items()}


def test_every_agents_home_is_captured(monkeypatch):
    names = {name for adapter in ADAPTERS.values() for name in adapter.home_variables}
    for name in names:
        monkeypatch.setenv(name, "/somewhere")
    assert names and names <= environment.capture().keys()


def test_a_missing_program_is_named(desk):
    (desk.bin / "crontab").unlink()
    assert shutil.which("crontab", path=desk.env["PATH"]) is None
    assert "no `crontab`" in desk.auto("schedule", "install", "cron", exits=2).stderr
