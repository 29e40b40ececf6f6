"""Runs that the calling agent carries out itself."""

import shutil
from pathlib import Path

from support import PAGE, TOPIC

NINE = "2026-03-02T09:00"


def begin(desk, *args, **options):
    begun = desk.json("begin", "task", "--agent", "codex", *args, **options)
    return begun["run"], Path(begun["dir"]), begun["prompt"]


def test_it_finishes_from_inside_its_checkout_once(make_desk):
    desk = make_desk(folder="notes")
    desk.automation()
    run, folder, prompt = begin(desk, "--key", "monday")
    assert "Keep the topic current." in prompt
    assert f"auto finish {run} --report .auto/report.md" in prompt
    (folder / PAGE).write_text(f"{TOPIC}more\n")
    (folder / "stray.md").write_text("Stray.\n")
    (folder / ".auto/report.md").write_text("Added more.\n")
    assert desk.run()["reason"] == "already-running"
    assert desk.json("begin", "task", "--agent", "codex", "--key", "monday")["reason"] == "already-running"
    desk.auto("finish", run, "--report", "mistyped.md", cwd=folder, exits=2)
    done = desk.json("finish", run, "--report", "../.auto/report.md", cwd=folder / "wiki")
    assert (done["status"], done["agent"], done["summary"]) == ("promoted", "codex", "Added more.")
    assert (done["changed"], done["refused"], done["cost_usd"]) == ([PAGE], ["stray.md"], None)
    assert (desk.text(PAGE), desk.uncommitted(), folder.exists()) == (f"{TOPIC}more\n", [], False)
    assert "has ended as promoted" in desk.auto("finish", run, exits=2).stderr


def test_a_checkout_inside_the_workspace_stays_out_of_gits_sight(desk):
    desk.put("wiki/draft.md", "Not committed.\n")
    desk.automation(commit=False)
    desk.automation("other", run="ls -A", commit=False)
    before = desk.uncommitted()
    run, folder, _ = begin(desk, "--dir", "work here")
    assert folder.is_relative_to(desk.root / "work here")
    assert ((folder / "wiki/draft.md").exists(), desk.uncommitted()) == (True, before)
    assert "work here" not in desk.text(desk.run("other")["output"])
    (folder / PAGE).write_text(f"{TOPIC}more\n")
    (folder / ".auto/report.md").write_text("Found without being named.\n")
    done = desk.json("finish", run, cwd=folder)
    assert (done["changed"], done["refused"], done["summary"]) == ([PAGE], [], "Found without being named.")
    assert (desk.uncommitted(), list((desk.root / "work here").iterdir())) == (before, [])


def test_an_abandoned_run_expires_at_its_timeout(desk):
    desk.automation(timeout="10m")
    run, folder, _ = begin(desk, at=NINE)
    (folder / PAGE).write_text(f"{TOPIC}late\n")
    assert desk.run(at="2026-03-02T09:09")["reason"] == "already-running"
    assert "failed (timeout)" in desk.auto("finish", run, at="2026-03-02T09:11", exits=2).stderr
    assert (desk.text(PAGE), folder.exists()) == (TOPIC, False)


def test_an_open_run_can_be_stopped_given_up_or_lost_and_each_counts(desk):
    desk.automation(budget={"runs_per_day": 3})
    _, folder, _ = begin(desk, at=NINE)
    assert ([run["reason"] for run in desk.json("stop", "task", at=NINE)], folder.exists()) == (["stopped"], False)
    run, _, _ = begin(desk, at=NINE)
    assert desk.json("finish", run, "--failed", "The site is down.", exits=1, at=NINE)["summary"] == "The site is down."
    run, folder, _ = begin(desk, at=NINE)
    shutil.rmtree(folder)
    assert "is gone" in desk.json("finish", run, exits=1, at=NINE)["summary"]
    assert desk.json("begin", "task", "--agent", "codex", at=NINE)["reason"] == "budget"


def test_its_judge_has_a_budget_and_a_missing_secret_shows_at_the_start(desk, claude):
    claude.will(claude.judges("fail"))
    desk.automation(promote={"judge": "Is it true?"}, budget={"per_run": 2}, secrets=["TOKEN"])
    assert desk.json("begin", "task", "--agent", "codex", exits=1)["reason"] == "config"
    env = {"TOKEN": "made-up"}
    run, folder, _ = begin(desk, env=env)
    (folder / PAGE).write_text(f"{TOPIC}more\n")
    assert desk.json("finish", run, "--report", "-", stdin="Added.", env=env, exits=3)["reason"] == "judge"
    assert claude.calls[0].option("--max-budget-usd") == "2.0"


def test_it_can_be_stopped_from_inside_its_checkout(desk):
    desk.automation()
    _, folder, _ = begin(desk)
    assert [run["reason"] for run in desk.json("stop", "task", cwd=folder)] == ["stopped"]


def test_a_source_folder_that_holds_the_checkout_is_not_copied_into_it(desk):
    desk.put("notes/today.md", "A note.\n")
    desk.automation(sources=["notes/"])
    _, folder, _ = begin(desk, "--dir", "notes")
    assert [path.name for path in (folder / "notes").iterdir()] == ["today.md"]
