import json
import subprocess
import time
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from mdauto import clock
from mdauto.scheduling.backends.liveness import Pulse

HOUR = 3600


def test_an_audit_asks_only_the_scheduler_that_was_installed(desk):
    desk.automation(run="true", schedule="daily")
    desk.auto("audit", exits=None)
    assert not (desk.outside / "calls").exists()
    desk.auto("schedule", "install", "cron")
    (desk.outside / "crontab").write_text("")
    assert "scheduler-broken" in [finding["code"] for finding in desk.json("audit", exits=1)["findings"]]
    assert {line.split()[0] for line in (desk.outside / "calls").read_text().splitlines()} == {"crontab"}


def test_a_quarter_of_an_hour_of_silence_is_a_stop(desk, findings):
    desk.auto("schedule", "install", "cron", at="2026-03-02T09:00")
    assert findings(at="2026-03-02T09:14") == []
    [(code, message)] = findings(at="2026-03-02T09:16")
    assert code == "scheduler-stopped" and "since it was installed" in message
    desk.auto("tick", "--via", "cron", at="2026-03-02T10:00")
    assert findings(at="2026-03-02T10:14") == []
    assert "not ticked for 16m" in desk.auto("schedule", "status", at="2026-03-02T10:16:30", exits=1).stdout


@pytest.mark.parametrize(
    ("booted_ago", "awake_at_tick", "awake_now", "silence"),
    [
        (60, 9000, 60, 60),
        (99 * HOUR, 9000, 9090, 90),
        (99 * HOUR, 9000, 9000 + 8 * HOUR, 8 * HOUR),
        (99 * HOUR, None, 9090, 8 * HOUR),
    ],
    ids=["just booted", "just woke", "awake all along", "cannot tell"],
)
def test_time_off_or_asleep_is_not_silence(monkeypatch, booted_ago, awake_at_tick, awake_now, silence):
    pulse = Pulse(clock.now() - timedelta(hours=8), time.time() - 8 * HOUR, awake_at_tick)
    monkeypatch.setattr(psutil, "boot_time", lambda: time.time() - booted_ago)
    monkeypatch.setattr(time, "monotonic", lambda: awake_now)
    assert pulse.silence() == pytest.approx(silence, abs=20)


def test_a_removed_interpreter_or_script_is_broken(desk, findings):
    desk.auto("schedule", "install", "cron")
    (desk.top / ".git/auto/schedulers/tick-cron.sh").unlink()
    assert "tick-cron.sh, is gone" in findings()[0][1]
    record = desk.top / ".git/auto/schedulers/cron.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"python": f"{desk.home}/old/python"}))
    assert "old/python, is gone" in findings()[0][1]


def test_what_a_failing_start_says_is_kept_once_and_shown(desk, findings):
    (desk.outside / "mdauto.py").write_text("if __name__ == '__main__': raise SystemExit('half upgraded')")
    *_, script = desk.json("schedule", "install", "cron", at="2026-03-02T09:00")["files"]
    for _ in range(2):
        subprocess.run(["/bin/sh", script], env={"PYTHONPATH": str(desk.outside)})
    assert Path(script).with_suffix(".out").read_text() == "half upgraded\n"
    assert findings(at="2026-03-02T10:00")[0][1].endswith("half upgraded")


def test_a_scheduler_out_of_reach_is_believed_only_while_it_ticks(desk, findings):
    desk.auto("schedule", "install", "systemd")
    desk.install("systemctl", 'echo "Failed to connect to bus" >&2; exit 1')
    assert "cannot be checked" in findings()[0][1]
    desk.auto("tick", "--via", "systemd")
    assert findings() == []
