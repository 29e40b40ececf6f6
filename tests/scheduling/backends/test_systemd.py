import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ANALYZE = shutil.which("systemd-analyze")


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_units_and_reads_the_path_back(awkward):
    timer = Path(awkward.json("schedule", "install", "systemd")["where"])
    command = [ANALYZE, "--user", "verify", timer, timer.with_suffix(".service")]
    env = awkward.env | {"XDG_RUNTIME_DIR": str(awkward.outside)}
    verdict = subprocess.run(command, env=env, capture_output=True, text=True)
    assert verdict.returncode == 0 and timer.stem not in verdict.stderr, verdict.stderr
    dump = subprocess.run(command, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True).stdout
    assert "KillMode: process" in dump
    # The dump is quoted for a shell, and `$$` becomes `$` only as the command starts.
    shown = re.sub(r"\\([$`])", r"\1", re.search("Command Line: (.*)", dump)[1]).replace("$$", "$")
    assert shlex.split(shown) == ["/bin/sh", f"{awkward.top}/.git/auto/schedulers/tick-systemd.sh"]


def test_the_timer_is_started_checked_and_removed(desk, findings):
    timer = Path(desk.json("schedule", "install", "systemd", env={"XDG_CONFIG_HOME": f"{desk.home}/etc"})["where"])
    assert timer.parent == desk.home / "etc/systemd/user" and findings() == []
    (desk.outside / "enabled").unlink()
    assert "is not enabled" in findings()[0][1]
    service = timer.with_suffix(".service")
    service.write_text(service.read_text().replace("KillMode=process", ""))
    assert "was changed" in findings()[0][1]
    desk.auto("schedule", "uninstall")
    assert list(timer.parent.iterdir()) == [] and not (desk.outside / "active").exists()


@pytest.mark.parametrize(("linger", "warnings"), [("no", 1), ("yes", 0)])
def test_lingering_is_advised_only_when_it_is_off(desk, linger, warnings):
    desk.install("loginctl", f"echo Linger={linger}")
    assert desk.auto("schedule", "install", "systemd").stdout.count("enable-linger") == warnings
