"""The built-in tasks that report on the workspace's own history."""

from run.agents.fakes import Fake
from support import ADD_FACT


def test_spend_review(desk, make):
    make("spend-review", weekly_limit="0.4")
    quiet = desk.run(at="2026-02-20T09:00")
    assert (quiet["status"], quiet["summary"]) == ("no-op", "No agent ran in the week to 2026-02-20.")

    claude = Fake(desk, "claude-code")
    claude.will(claude.works())
    desk.automation("research")
    for day in ("02-21", "02-27", "02-28"):
        desk.run("research", at=f"2026-{day}T09:00")
    assert desk.run(at="2026-03-02T09:00")["changed"] == ["wiki/task.md"]
    page = desk.text("wiki/task.md")
    assert "| research | 2 | $0.50 | $0.25 |" in page and "rose by 100%" in page and "limit of $0.40" in page
    assert desk.run(at="2026-03-02T09:00")["status"] == "no-op"

    desk.put("wiki/task.md", "My own page.\n")
    assert desk.run(at="2026-03-02T09:00", exits=1)["changed"] == []


def test_judge_calibration(desk, make):
    make("judge-calibration")
    assert desk.run()["status"] == "no-op"

    claude = Fake(desk, "claude-code")
    desk.automation("facts", run=ADD_FACT, promote={"judge": "Every fact has a source."})
    runs = {}
    for verdict, decision in (("fail", "accept"), ("fail", "reject"), ("pass", "undo")):
        claude.will(claude.judges(verdict))
        runs[decision] = desk.run("facts", exits=None)["run"]
        desk.auto(decision, runs[decision])
    assert desk.run()["summary"].startswith("People overruled 2 of 3 verdicts")
    page = desk.text("wiki/task.md")
    assert "| facts | 1 | 1 | 0 | 0 | 1 | too few decisions to tell |" in page
    assert [run in page for run in runs.values()] == [True, False, True]
    assert desk.run()["status"] == "no-op"
