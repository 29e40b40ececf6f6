"""The caps, and `auto report --spend`."""

import os

from run.agents.fakes import SESSION, opencode_spends, printing
from support import ADD_FACT, GATE, PAGE, TOPIC, until


def skip_of(desk, slug="task", **options):
    run = desk.run(slug, **options)
    assert (run["status"], run["reason"]) == ("skipped", "budget")
    return run["summary"]


def test_failed_test_and_dry_runs_count_until_local_midnight(desk, claude):
    claude.will(claude.works(":", says="", cost=9), claude.works(cost=9))
    desk.automation(timezone="Asia/Tokyo")
    desk.run(exits=1, at="2026-03-02T00:01+09:00")
    desk.run("task", "--test", at="2026-03-02T12:00+09:00")
    desk.run("task", "--dry-run", at="2026-03-02T13:00+09:00")
    assert [call.option("--max-budget-usd") for call in claude.calls] == ["10.0", "10.0", "7.0"]
    assert skip_of(desk, at="2026-03-02T23:55+09:00") == "Today it has spent $27.00, and `budget.per_day` is $25.00."
    assert desk.run(at="2026-03-03T00:00+09:00")["status"] == "promoted"
    assert desk.run(at="2026-03-01T23:55+09:00")["status"] == "promoted"  # a later day's runs are not this day's


def test_the_count_of_runs_bounds_an_agent_and_a_judge_that_report_nothing(desk, codex):
    desk.install("mute", "echo Hm.")
    desk.settings(budget={"runs_per_day": 1}, agents={"mute": {"command": ["mute"]}})
    desk.automation()
    desk.automation("judged", run=ADD_FACT, promote={"judge": "Is it true?"})
    desk.automation("script", run=ADD_FACT)
    desk.automation("off", budget={"per_run": 0})
    at = "2026-03-02T09:00"
    assert [desk.run(slug, exits=None, at=at)["status"] for slug in ("task", "judged")] == ["no-op", "held"]
    for slug in ("task", "judged"):
        assert skip_of(desk, slug, at=at) == "It has had 1 agent run today, and `budget.runs_per_day` is 1."
    assert [desk.run("script", at=at)["status"] for _ in range(2)] == ["promoted"] * 2
    assert skip_of(desk, "off") == "`budget.per_run` is $0.00, so no agent may run."


def test_monthly_caps_of_an_automation_a_project_and_the_workspace(desk, claude):
    claude.will(claude.works(":", cost=4))
    desk.settings(budget={"per_month": 12}, projects={"lab": {"budget": {"per_month": 7}}})
    desk.automation("own", project="lab", budget={"per_month": 4})
    desk.automation("member", project="lab")
    desk.automation("other", timezone="Asia/Tokyo")
    last = "2026-01-31T23:55"
    desk.run("own", at="2026-01-01T00:00")
    assert skip_of(desk, "own", at=last) == "This month it has spent $4.00, and its `budget.per_month` is $4.00."
    desk.run("member", at="2026-01-10T09:00")
    assert claude.calls[-1].option("--max-budget-usd") == "3.0"
    assert "the project lab has spent $8.00" in skip_of(desk, "member", at=last)
    desk.run("other", at="2026-01-20T09:00")
    assert "the workspace has spent $12.00" in skip_of(desk, "other", at=last)  # though it is February in Tokyo
    assert desk.run("own", at="2026-02-01T00:00")["status"] == "no-op"


def test_an_agent_is_ended_once_it_has_spent_the_runs_budget(desk, opencode):
    opencode.will(f"{ADD_FACT}; {opencode_spends(0.75)}; {opencode_spends(0.75)}; sleep 1000")
    desk.automation(budget={"per_run": 1})
    run = desk.run(exits=1)
    assert (run["reason"], run["cost_usd"], desk.text(PAGE)) == ("budget", 1.5, TOPIC)
    assert run["summary"] == "opencode spent more than the $1.00 that this run may."


def test_what_was_spent_before_the_runner_was_killed_counts(desk, opencode):
    opencode.will(f"{opencode_spends(3)}; {printing(opencode.stream.say('Working.'))}; {GATE}")
    desk.automation(budget={"per_day": 5, "per_month": 3})
    runner = desk.spawn("run", "task", at="2026-03-02T09:00")
    until(lambda: any(steps.read_text() for steps in desk.top.glob(".git/auto/runs/*/steps.jsonl")))
    os.kill(runner.pid, 9)
    desk.wait(runner, exits=-9)
    assert "has spent $3.00" in skip_of(desk, at="2026-03-02T10:00")
    assert [(run["reason"], run["cost_usd"]) for run in desk.json("history")][-1] == ("interrupted", 3)


def test_an_agent_that_gives_no_dollars_is_ended_at_the_cap_and_counted_after_a_kill(desk, claude):
    reply = {"model": "claude-sonnet-4-5", "usage": {"input_tokens": 500_000}, "content": []}
    spends = printing([{"type": "assistant", "message": reply}, *claude.stream.say("Working.")])
    claude.will(f"{spends}; {GATE}")
    desk.automation(budget={"per_run": 2, "per_day": 2.5})
    runner = desk.spawn("run", "task", at="2026-03-02T09:00")
    until(lambda: any(steps.read_text() for steps in desk.top.glob(".git/auto/runs/*/steps.jsonl")))
    os.kill(runner.pid, 9)
    desk.wait(runner, exits=-9)
    run = desk.run(exits=1, at="2026-03-02T10:00")
    assert (run["reason"], run["cost_usd"], run["cost_estimated"]) == ("budget", 1.5, True)
    assert run["tokens"]["input"] == 500_000
    assert "has spent about $3.00" in skip_of(desk, at="2026-03-02T11:00")


def test_a_resumed_conversation_pays_for_its_own_tokens_and_a_timeout_for_its_steps(desk, codex):
    def ends_at(tokens):
        ending = {"type": "turn.completed", "usage": {"input_tokens": tokens}}
        return printing([*codex.stream.start(SESSION), *codex.stream.say("Done."), ending])

    codex.will(ends_at(1_000_000), ends_at(1_200_000), f"{printing(codex.stream.start(SESSION))}; sleep 1000")
    desk.automation(resume=True)
    assert [desk.run()["cost_usd"] for _ in range(2)] == [5, 1]
    desk.automation(resume=True, timeout="1s")
    run = desk.run(exits=1)
    assert (run["reason"], run["cost_estimated"], run["tokens"]) == ("timeout", True, None)
    assert 0.05 < run["cost_usd"] < 0.1


def test_a_judge_gets_only_what_is_left(desk, claude):
    claude.will(claude.works(cost=1))
    desk.automation(budget={"per_run": 1}, promote={"judge": "Is it true?"})
    assert "budget left nothing for the judge" in desk.auto("run", "task", exits=3).stdout
    assert len(claude.calls) == 1


def test_spending_is_broken_down_against_the_period_before(desk, claude, codex):
    claude.will(claude.works(":", cost=2), claude.works(":", cost=3), claude.judges("pass", cost=0.004))
    codex.will(codex.works(":"))
    desk.automation()
    desk.automation("judged", run=ADD_FACT, promote={"judge": "Is it true?"})
    desk.run(at="2026-03-02T09:00")
    desk.run(at="2026-03-09T09:00")
    desk.run("task", "--agent", "codex", at="2026-03-10T09:00")
    desk.run("judged", at="2026-03-10T10:00")
    found = desk.json("report", "--spend", at="2026-03-11T09:00")

    def costs(group):
        key = "slug" if group == "automation" else group
        return {row[key]: (row["cost_usd"], row["cost_usd_before"]) for row in found[f"by_{group}"]}

    assert costs("automation") == {"task": (3.000635, 2), "judged": (0.004, 0)}
    assert costs("agent") == {"claude-code": (3, 2), "script": (0.004, 0), "codex": (0.000635, 0)}
    assert costs("model") == {"sonnet": (3.004, 2), "unknown": (0.000635, 0)}
    said = desk.auto("report", "--spend", at="2026-03-11T09:00").stdout
    assert "$0.004" in said
    assert "about $3.00" in said and "about $2.00" not in said
