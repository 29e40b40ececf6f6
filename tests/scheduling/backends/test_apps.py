import json
import subprocess
import tomllib
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import tomli_w
from support import TALLY, until

from mdauto import clock
from mdauto.contract.schedule import Timetable
from mdauto.scheduling.backends.apps.wakes import Wakes

APPS = pytest.mark.parametrize("app", ["codex", "claude"])


def install(desk, app):
    return [Path(file) for file in desk.json("schedule", "install", app)["files"]]


@pytest.mark.parametrize(
    ("schedule", "zone", "cron"),
    [
        ("daily", "Europe/Berlin", "0 9 * * *"),
        ("weekdays 8am", "Europe/Berlin", "0 8 * * 1,2,3,4,5"),
        ("weekly on monday at 03:00 Asia/Kolkata", "UTC", "30 21 * * 0"),
        ("daily 08:00 Asia/Kolkata", "Europe/Berlin", "30 * * * *"),
        ("monthly on 15th", "UTC", "0 9 * * *"),
        ("@yearly", "UTC", "0 0 * * *"),
        ("every-4-hours", "UTC", "0 * * * *"),
        ("every 20m", "UTC", "40 * * * *"),
        ("FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=30", "UTC", "1 9 * * *"),
    ],
)
def test_an_app_wakes_at_least_as_often_as_needed(monkeypatch, schedule, zone, cron):
    monkeypatch.setattr(clock, "zone", lambda _name: ZoneInfo(zone))
    wakes = Wakes.covering(Timetable.parse([schedule], ZoneInfo(zone)))
    assert (wakes.cron, wakes.misses_slots) == (cron, schedule == "every 20m")
    assert wakes.same_as(wakes.rrule) and not wakes.same_as("7 7 * * *")


@pytest.mark.parametrize("schedule", ["on-demand", "2001-01-01T09:00", f"{clock.now().year + 1}-01-01T09:00"])
def test_what_does_not_recur_gets_no_task(schedule):
    assert Wakes.covering(Timetable.parse([schedule], UTC)) is None


@APPS
def test_the_prompt_only_points_at_the_contract(awkward, app):
    awkward.automation(body="A private instruction.", run=TALLY, schedule="daily")
    awkward.automation("off", run="true", schedule="daily", enabled=False)
    [file] = install(awkward, app)
    prompt = tomllib.loads(file.read_text())["prompt"] if app == "codex" else file.read_text()
    assert "private instruction" not in prompt
    [command] = [line for line in prompt.splitlines() if "auto run task --due" in line]
    awkward.auto("approve", "task", "--yes", at="2026-03-02T08:00")
    for _ in range(2):
        subprocess.run(["/bin/sh", "-c", command], env=awkward.env | {"AUTO_NOW": "2026-03-02T09:05"}, check=True)
    assert awkward.tally() == 2  # the proving run, and the slot's


def test_a_run_outlives_the_shell_of_the_claude_app(desk):
    desk.automation(run='until [ -e "$OUTSIDE/go" ]; do sleep 0.1; done; echo Late.', schedule="hourly")
    [file] = install(desk, "claude")
    [command] = [line for line in file.read_text().splitlines() if line.endswith("--due --detach-after 40")]
    shell = subprocess.run(
        ["/bin/sh", "-c", f"{command.removesuffix('40')}0; kill -9 0"],
        env=desk.env | {"AUTO_TRUST": "committed"},
        capture_output=True,
        start_new_session=True,
        timeout=60,
    )
    assert b"in the background" in shell.stdout
    (desk.outside / "go").touch()
    until(lambda: [run["status"] for run in desk.json("history")] == ["no-op"])


@APPS
def test_tasks_follow_their_contracts_and_others_are_left_alone(desk, findings, app):
    for slug in ("changed", "gone", "mistyped"):
        desk.automation(slug, schedule="daily", commit=False)
    changed, gone, mistyped = install(desk, app)
    theirs = [changed.parent.with_name(name) / changed.name for name in ("gone", "mdauto-gone-00000000")]
    for file in theirs:
        file.parent.mkdir()
        file.write_text("theirs")
    assert findings() == []
    desk.automation("changed", schedule="weekly", commit=False)
    desk.automation("mistyped", shedule="daily", commit=False)
    desk.automation("new", schedule="daily", commit=False)
    (desk.root / "automations/gone.md").unlink()
    found = [(each["code"], each["slug"]) for each in desk.json("schedule", "status")[0]["findings"]]
    assert found == [("task-drifted", "changed"), ("task-drifted", "new"), ("task-orphaned", "gone")]
    install(desk, app)
    assert findings() == [] and mistyped.exists() and not gone.parent.exists()
    desk.auto("schedule", "uninstall", app)
    assert sorted(changed.parents[1].glob("*/*")) == theirs


def test_codex_keeps_what_the_app_wrote(desk, findings):
    desk.automation(schedule="daily")
    [file] = install(desk, "codex")
    task = tomllib.loads(file.read_text())
    assert (task["id"], task["cwds"], task["status"]) == (file.parent.name, [str(desk.root)], "ACTIVE")
    task |= {"rrule": "FREQ=DAILY;BYHOUR=9;BYMINUTE=0", "target": {"type": "project"}, "status": "PAUSED"}
    file.write_text(saved := f"# by the app\n{tomli_w.dumps(task)}")
    assert "paused in the app" in findings()[0][1]
    assert install(desk, "codex")[0].read_text() == saved
    file.write_text(tomli_w.dumps(task | {"prompt": "auto run task"}))
    assert "changed prompt" in findings()[0][1]
    assert tomllib.loads(install(desk, "codex")[0].read_text()) | {"updated_at": 0} == task | {"updated_at": 0}
    file.write_text("not [ toml")
    assert "not TOML" in findings()[0][1]


def test_claude_is_checked_against_the_apps_registry(desk, findings):
    desk.automation(schedule="weekly")
    [file] = install(desk, "claude")
    file.write_text(file.read_text().replace("---\n", "---\nmodel: small\n", 1))
    assert "every Monday at 09:00" in desk.auto("schedule", "install", "claude").stdout
    assert "model: small\n" in file.read_text()
    registry = desk.home / "Library/Application Support/Claude/claude-code-sessions/a/b/scheduled-tasks.json"
    registry.parent.mkdir(parents=True)
    right = {"id": file.parent.name, "cronExpression": "0 9 * * MON", "enabled": True}
    wrong = {"not registered": {"id": "other"}, "is off": {"enabled": False}, "not wake": {"cronExpression": "@daily"}}
    for words, change in wrong.items():
        registry.write_text(json.dumps([right | change]))
        assert words in findings()[0][1]
    registry.write_text(json.dumps({"scheduledTasks": [right]}))
    assert findings() == []
