import json

import pytest
from scheduling.clockwork import armed, audited, clone_of, ends_with, feb, tick, trusted
from support import ADD_FACT


def levels(findings):
    return {code: finding["level"] for code, finding in findings.items()}


def test_freshness_goes_by_the_schedule_and_is_the_same_in_a_clone(desk, make_desk):
    armed(desk)
    freshness, findings = audited(desk, feb(1, "08:30"))
    assert freshness == "never-run" and "never-run" not in findings
    assert levels(audited(desk, feb(1, "09:30"))[1])["never-run"] == "error"
    tick(desk, feb(1, "09:40"))
    for place in (desk, clone_of(desk, make_desk)):
        found = [audited(place, feb(2, time)) for time in ("08:59", "14:59", "15:01")]
        assert [freshness for freshness, _ in found] == ["fresh", "late", "stale"]
        assert (levels(found[1][1])["late"], levels(found[2][1])["stale"]) == ("warning", "error")
    assert desk.json("audit", at=feb(2, "14:59"))["ok"]
    table = desk.auto("audit", at=feb(2, "15:01"), exits=1).stdout
    assert "task: stale (error)" in table and "Fix: No tick has tried it" in table


def test_a_bare_word_is_due_a_period_after_the_run_and_grace_can_be_set(desk):
    desk.automation(schedule="daily", run="echo report", grace="1h")
    desk.run(at=feb(1, "22:00"))
    assert [audited(desk, feb(2, time))[0] for time in ("21:50", "22:50", "23:10")] == ["fresh", "late", "stale"]


def test_failing_lasts_until_a_run_completes_and_shows_in_a_clone(desk, make_desk):
    trusted(desk)
    ends_with(desk, 1)
    run = desk.run(at=feb(1), exits=1)["run"]
    for place in (desk, clone_of(desk, make_desk)):
        finding = audited(place, feb(1, "09:01"))[1]["failing"]
        assert finding["level"] == "error" and f"auto show {run}" in finding["fix"]
    ends_with(desk, 0)
    desk.run(at=feb(1, "09:02"))
    assert desk.json("audit", at=feb(1, "09:03"))["ok"]


@pytest.mark.parametrize("path", ["automations/task.md", "auto.yaml", "state.json"])
def test_an_invalid_file_is_a_finding_and_not_a_crash(desk, path):
    trusted(desk)
    desk.put(path, "---\nschedule: [\n---\n")
    finding = audited(desk, feb(1))[1]["invalid"]
    assert finding["level"] == "error" and path in finding["message"] and finding["fix"]
    assert path in desk.auto("audit", exits=1).stdout
    assert path in desk.auto("inbox").stdout


@pytest.mark.parametrize("missing", ["output", "log entry", "commit"])
def test_unproven_names_what_is_missing_and_its_fix_works(desk, make_desk, missing):
    desk.automation(run=ADD_FACT)
    run = desk.run(at=feb(1))
    if missing == "output":
        (desk.root / run["output"]).unlink()
    elif missing == "log entry":
        desk.put("wiki/log.md", "# Log\n")
    else:
        desk.put("state.json", desk.text("state.json").replace(run["run"], "0123456789ab"))
    desk.commit()
    assert "unproven" in audited(clone_of(desk, make_desk), feb(2))[1]
    finding = audited(desk, feb(2))[1]["unproven"]
    assert finding["level"] == "error" and f"whose {missing} is missing" in finding["message"]
    program, *args = finding["fix"].split("`")[1].split()
    getattr(desk, program)(*args)
    desk.commit()
    assert desk.json("audit", at=feb(2))["ok"]


def test_what_is_not_set_up_is_a_warning_and_auto_index_mends_the_lists(desk):
    desk.put("AGENTS.md", "# Rules\n")
    desk.automation(schedule="daily", agents=["codex"], secrets=["TOKEN"])
    codes = ("unlisted", "index-outdated", "unapproved", "agent-missing", "secret-missing")
    assert levels(audited(desk, feb(1))[1]) == dict.fromkeys((*codes, "no-search"), "warning")
    desk.auto("index")
    assert not {"unlisted", "index-outdated", "secret-missing"} & set(audited(desk, feb(1), env={"TOKEN": "set"})[1])
    desk.auto("approve", "task", "--yes", at=feb(1))
    assert levels(audited(desk, feb(1))[1])["no-scheduler"] == "warning"


def test_a_scheduler_that_has_stopped_ticking_is_an_error(desk):
    trusted(desk, schedule="once: 2027-02-20")
    desk.install("crontab", 'if [ "$1" = -l ]; then cat "$OUTSIDE/tab"; else cat "$1" > "$OUTSIDE/tab"; fi')
    (desk.outside / "tab").touch()
    desk.auto("schedule", "install", "cron", at=feb(1))
    desk.auto("tick", "--via", "cron", at=feb(2))
    assert not any("scheduler" in code for code in audited(desk, feb(2, "09:01"))[1])
    assert levels(audited(desk, feb(3))[1])["scheduler-stopped"] == "error"
    assert json.loads((desk.top / ".git/auto/ticked/cron").read_text())["awake"] > 0


@pytest.mark.parametrize(("last_reports", "how"), [("", "empty"), ("ok", "far below its usual")])
def test_gone_quiet_takes_three_small_reports_in_a_row(desk, last_reports, how):
    desk.automation(run='cat "$OUTSIDE/report"')
    for number, report in enumerate(["A long report. " * 20] * 3 + [last_reports] * 3):
        (desk.outside / "report").write_text(report)
        if number == 5:
            assert "gone-quiet" not in audited(desk, feb(2))[1]
        desk.run(at=feb(1))
    assert how in audited(desk, feb(2))[1]["gone-quiet"]["message"]


def test_the_inbox_has_what_needs_a_person_and_nothing_else(desk):
    assert desk.auto("inbox").stdout == "Nothing needs you.\n"
    assert "no automations yet" in desk.auto("audit").stdout
    desk.automation(run=f"{ADD_FACT}; echo stray > stray.md", approval="ask")
    desk.automation("fails", run="exit 1")
    desk.automation("new", run="true", schedule="daily")
    held = desk.run(exits=3)["run"]
    desk.run("fails", exits=1)
    items = [(item["slug"], item["code"]) for item in desk.json("inbox")]
    assert items == [("fails", "failing"), ("new", "unapproved"), ("task", "held")]
    assert f"auto accept {held}" in desk.auto("inbox").stdout
    assert "stray.md" in audited(desk, None)[1]["refused"]["message"]
    desk.auto("reject", held)
    assert len(desk.json("inbox")) == 2
