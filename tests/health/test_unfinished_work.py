"""Work that was not done never looks healthy, and what is no fault never looks like one."""

import json

from events.rules import rule, verdicts
from scheduling.clockwork import OBEDIENT, armed, audited, ends_with, feb, slots, tick, trusted
from support import ADD_FACT, GATE


def test_a_blocked_run_says_why_and_stands_in_the_inbox_until_one_does_its_work(desk):
    remember = """echo '{"memory": {"seen": 1}}' > "$AUTO_RESULT" """
    trusted(
        desk, run=f'{remember}; [ -e "$OUTSIDE/mended" ] || echo x > stray.md; echo edit >> wiki/log.md; echo Wrote.'
    )
    rule(desk, "next", {"run": {"any": ["task"]}}, {"note": "Done."})
    rule(desk, "alarm", {"run": {"any": ["task"], "status": ["blocked"]}}, {"note": "Blocked."})
    for day, level in ((1, "warning"), (2, "warning"), (3, "error")):
        run = desk.run(at=feb(day))
        freshness, findings = audited(desk, feb(day, "10:00"))
        assert (run["reason"], freshness, findings["blocked"]["level"]) == ("blocked", "blocked", level)
    for text in (desk.text(run["output"]), desk.text("wiki/log.md"), desk.auto("history").stdout):
        assert "stray.md" in text and "No durable" not in text
    assert "or have the task write elsewhere" in desk.text("wiki/log.md")
    assert (desk.state()["memory"], desk.state()["last_success"]) == ({}, None)
    tick(desk, feb(3, "10:00"))
    assert (verdicts(desk, "alarm"), verdicts(desk, "next")) == (["fired"] * 3, [])
    assert "blocked" in [item["code"] for item in desk.json("inbox", at=feb(3, "10:00"))]

    (desk.outside / "mended").touch()
    assert desk.run(at=feb(4))["reason"] is None
    freshness, findings = audited(desk, feb(4, "10:00"))
    assert (freshness, "blocked" in findings, desk.state()["memory"]) == ("fresh", False, {"seen": 1})


def test_a_when_command_that_crashes_fails(desk):
    trusted(desk, when={"command": "echo Traceback >&2; exit 1"})
    assert tick(desk, feb(1)) == ["logic"]


def test_a_slot_past_catch_up_is_an_error_until_a_run_completes(desk):
    armed(desk, schedule="0 9 1 * *", catch_up="10m")
    tick(desk, feb(1))
    assert "missed" not in audited(desk, "2027-03-01T09:05")[1]
    assert audited(desk, "2027-03-01T09:20")[1]["missed"]["level"] == "error"
    assert tick(desk, "2027-03-01T09:30") == ["missed"]
    assert "missed" in audited(desk, "2027-03-02T09:00")[1]
    desk.run(at="2027-03-02T09:00")
    assert desk.json("audit", at="2027-03-02T10:00")["ok"]


def test_a_slot_with_a_pending_run_is_not_missed(desk):
    armed(desk)
    desk.git("checkout", "--quiet", "--detach")
    tick(desk, feb(1))
    tick(desk, feb(2))
    assert slots(desk) == [("01T09:00", "pending"), ("02T09:00", "pending")]


def test_a_stopped_run_neither_hides_a_failure_nor_counts_as_one(desk):
    desk.automation(run=f'[ -e "$OUTSIDE/slow" ] && {{ {GATE}; }}; {OBEDIENT}')
    ends_with(desk, 1)
    failed = [desk.run(exits=1)["run"] for _ in range(4)]
    (desk.outside / "slow").touch()
    process = desk.spawn("run", "task")
    desk.await_gate()
    desk.auto("stop", "task")
    desk.wait(process, exits=1)
    freshness, findings = audited(desk, None)
    assert (freshness, findings["failing"]["run"]) == ("on-demand", failed[-1])


def test_an_approval_and_a_pause_under_a_fast_clock_do_not_silence_it(desk):
    armed(desk, since="2030-01-01T12:00")
    assert tick(desk, feb(1)) == ["no-op"]
    desk.auto("pause", "task", "--for", "1d", at="2030-01-01T12:00")
    assert tick(desk, feb(2, "09:30")) == ["paused"]
    assert tick(desk, feb(3, "10:00")) == ["no-op"]


def test_a_rule_that_fired_under_a_fast_clock_keeps_todays_cap(desk):
    desk.git("config", "auto.trust", "committed")
    rule(desk, "task", "ping", {"note": "Pinged."}, max_per_day=1)
    for at in (feb(20), feb(1)):
        desk.auto("emit", "ping", at=at)
        tick(desk, at)
    assert verdicts(desk, "task") == ["fired", "fired"]


def test_a_held_run_outlives_its_contract_in_every_list(desk):
    desk.automation(run=ADD_FACT, approval="ask")
    held = desk.run(exits=3)["run"]
    (desk.root / "automations/task.md").unlink()
    desk.commit()
    assert "task has no contract any more" in json.dumps(desk.json("inbox"))
    for command in (["audit"], ["report"], ["history", "task"], ["show", held]):
        said = desk.auto(*command).stdout
        assert held in said and "None" not in said
