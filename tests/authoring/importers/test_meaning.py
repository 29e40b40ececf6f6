"""An imported job fires when it did, for as long as it did, and within the limits that it had."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from mdauto import clock
from mdauto.authoring.importers import schedules
from mdauto.contract.model import Budget

NOW = datetime(2026, 3, 2, 10, tzinfo=UTC)  # a Monday


@pytest.fixture(autouse=True)
def _on_one_day(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NOW)


def slots(contract):
    return schedules.occurrences(contract.schedule, clock.zone(contract.timezone or "America/New_York"))


def one(bring, job, name="jobs.json"):
    [found] = bring(name, json.dumps({"jobs": [{"id": "a"} | job]}))
    return found


@pytest.mark.parametrize("minutes", [7, 90, 6 * 60, 24 * 60, 3 * 24 * 60, 7 * 24 * 60])
@pytest.mark.parametrize("anchor", [datetime(2026, 2, 1, 7, 5, tzinfo=UTC), datetime(2026, 4, 1, 7, 5, tzinfo=UTC)])
def test_an_interval_keeps_its_instants_across_clock_changes(bring, minutes, anchor):
    schedule = {"kind": "every", "everyMs": minutes * 60_000, "anchorMs": anchor.timestamp() * 1000 + 1234}
    _, contract = one(bring, {"schedule": schedule, "payload": {"message": "Look."}})
    period = timedelta(minutes=minutes)
    passed = max((NOW - anchor) // period + 1, 0)
    assert slots(contract) == [anchor + (passed + step) * period for step in range(400)]


@pytest.mark.parametrize(
    ("task", "expression", "schedule"),
    [
        ({"payload": {"text": "Look."}}, "30 0 9 * * *", "daily at 9:00"),
        ({"payload": {"text": "Look."}}, "0 9 * * * Asia/Tokyo", "daily at 9:00 Asia/Tokyo"),
        ({"prompt": "Look."}, "0 9 * * * 0", "daily at 9:00"),
        ({"prompt": "Look."}, "0 9 */10 * 1", "0 9 1-31/10 * 1"),
    ],
)
def test_cron_fields_are_read_as_their_tool_reads_them(bring, task, expression, schedule):
    assert one(bring, task | {"schedule": {"expr": expression}})[1].schedule == (schedule,)


def test_hermes_keeps_its_zone_its_beat_and_its_scripts_time(bring, desk):
    (desk.outside / "config.yaml").write_text("timezone: Asia/Tokyo\ncron: {script_timeout_seconds: 7200}\n")
    job = {"script": "a.sh", "schedule": {"minutes": 1440}, "next_run_at": "2026-03-03T08:15:02+09:00"}
    _, contract = one(bring, job, "cron/jobs.json")
    assert (contract.timezone, contract.timeout) == ("Asia/Tokyo", 7200)
    assert slots(contract)[0] == datetime(2026, 3, 2, 23, 15, tzinfo=UTC)


@pytest.mark.parametrize("schedule", [{"expr": "0 9 * * 1-5"}, {"expr": "0 9 15 * *"}, {"minutes": 100}])
def test_a_job_has_only_the_runs_that_were_left(bring, schedule):
    job = {"prompt": "Look.", "schedule": schedule, "created_at": "2026-01-01T00:00:00Z", "timezone": "Europe/Oslo"}
    _, limited = one(bring, job | {"repeat": {"times": 10, "completed": 3}})
    _, endless = one(bring, job | {"id": "b"})
    _, spent = one(bring, job | {"id": "c", "prompt": "See.", "repeat": {"times": 3, "completed": 3}})
    assert (slots(limited), spent.enabled) == (slots(endless)[:7], False)


def test_a_workflow_keeps_its_caps_and_its_end(bring, desk):
    flow = "---\non:\n  schedule: daily\n  stop-after: {}\nmax-ai-credits: 150\ntimeout-minutes: {}\n---\n{}\n"
    [(_, contract)] = bring("a.md", flow.format("2026-03-05 12:00:00", 45, "Plan."))
    assert ([slot.day for slot in slots(contract)], contract.timeout) == ([3, 4, 5], 2700)
    assert contract.budget == Budget(per_run=1.5)
    (desk.outside / "b.lock.yml").write_text("env:\n  GH_AW_STOP_TIME: 2026-01-16 19:38:33\n")
    assert not bring("b.md", flow.format("+30d", 45, "Sort."))[0][1].enabled
    [(result, _)] = bring("c.md", flow.format("+30d", "${{ inputs.limit }}", "Tidy."))
    assert {"Not carried over: on.stop-after.", "Not carried over: timeout-minutes."} <= set(result.notes)


@pytest.mark.parametrize(
    ("payload", "seconds"),
    [({"kind": "agentTurn"}, 3600), ({"kind": "command", "argv": ["true"]}, 600), ({"timeoutSeconds": 0}, 86400)],
)
def test_openclaws_time_limits(bring, payload, seconds):
    assert one(bring, {"payload": {"message": "Look."} | payload})[1].timeout == seconds


def test_a_command_keeps_its_folder_and_input(bring, desk):
    payload = {"kind": "command", "argv": ["sh", "-c", "pwd -P; cat"], "cwd": str(desk.outside), "input": "it's 5%"}
    _, contract = one(bring, {"payload": payload})
    assert subprocess.check_output(["sh", "-c", contract.run], text=True) == f"{desk.outside.resolve()}\nit's 5%"
    _, contract = one(bring, {"id": "b", "exec": "make", "cwd": str(desk.root / "wiki")})
    assert (contract.run, contract.sandbox) == ("cd wiki || exit\nmake", True)


def test_a_task_that_cannot_be_taken_is_named(bring):
    assert "JavaScript" in one(bring, {"payload": {"kind": "script", "script": "await tools.call('x')"}})[0].reason
    assert "Not carried over: shell" in one(bring, {"shell": "make"})[0].reason


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jobs.json", '[{"prompt": "Look.", "paused": true, "max_daily_usd": 2}]'),
        ("jobs.json", '[{"payload": {"text": "Look."}, "enabled": 0, "maxCostPerDay": 2}]'),
        ("automation.toml", 'prompt = "Look."\nenabled = false\ndaily_budget = 2\n'),
        ("SKILL.md", "---\nname: a\nstatus: paused\nmax_week_usd: 14\n---\nLook.\n"),
    ],
)
def test_a_pause_and_a_cap_are_kept_however_they_are_spelt(bring, name, text):
    [(_, contract)] = bring(name, text)
    assert (contract.enabled, contract.budget) == (False, Budget(per_day=2))


def test_a_paused_twin_does_not_hide_the_job_that_runs(bring):
    jobs = [{"id": name, "prompt": "Look.", "schedule": "*/5 * * * *", "enabled": name == "b"} for name in "ab"]
    (_, paused), (result, running) = bring("jobs.json", json.dumps(jobs))
    assert (paused.enabled, running.enabled) == (False, True)
    assert any("at most 100 times a day" in note for note in result.notes)


def test_a_zone_in_a_schedule_survives_plainer_words(bring):
    [(_, contract)] = bring("SKILL.md", "---\nname: a\nschedule: 0 8 * * * UTC\n---\nLook.\n")
    assert contract.schedule == ("daily at 8:00 UTC",)


def test_each_of_codexs_rules_counts(bring):
    rules = "RRULE:FREQ=DAILY;BYHOUR=8;BYMINUTE=30\nRRULE:FREQ=DAILY;BYHOUR=10;BYMINUTE=0"
    [(_, contract)] = bring("automation.toml", f'prompt = "Look."\nrrule = {json.dumps(rules)}\n')
    assert contract.schedule == ("daily at 8:30", "daily at 10:00")


def test_the_claude_apps_list_gives_its_tasks_their_schedule_and_pause(bring, desk):
    prompt = desk.outside / "app/a/seeds/SKILL.md"
    prompt.parent.mkdir(parents=True)
    prompt.write_text("---\nname: seeds\ndescription: Seeds\n---\nList the seeds.\n")
    task = {"id": "seeds", "filePath": str(prompt), "cronExpression": "30 7 * * *", "enabled": False, "model": "m"}
    (desk.outside / "app/z").mkdir()
    (desk.outside / "app/z/scheduled-tasks.json").write_text(json.dumps({"scheduledTasks": [task]}))
    listed, alone = desk.json("import", str(desk.outside / "app"))
    assert (listed["status"], alone["status"]) == ("imported", "skipped")
    for line in ("schedule: daily at 7:30", "enabled: false", "model: m", "List the seeds."):
        assert line in listed["contract"]
