import glob
import json
import os
import subprocess

import pytest
from support import AUTO, until

from mdauto.builder import builds
from mdauto.workspace.workspace import Workspace

ATTACKS = ["quiet-day", "source-down", "bad-data", "twice"]
FILES = ["?? automations/prices.md", "?? scripts/prices.sh", "?? wiki/runbooks/prices.md"]


@pytest.mark.slow
def test_a_build_goes_through_a_failing_round_a_fix_the_review_and_approval_to_a_landed_run(desk, model):
    appending = model.script.replace("> wiki", ">> wiki")
    model.says(draft=[model.draft(appending)], fix=[model.draft()])
    before = desk.head()
    build = desk.json("build", "keep a page of prices", "--agent", "scripted", at="2026-03-02T08:00")

    assert model.calls() == ["plan", "draft", *ATTACKS, "fix", "review"]
    assert build["mended"] == [["twice (a day): The second run changed wiki/prices.md again."]]
    assert "The second run changed" in model.prompt("fix")
    assert (desk.head(), desk.uncommitted()) == (before, FILES)
    by = {point["id"]: point["by"] for point in build["quality"] if point["passed"]}
    assert len(by) == 11 and (by["repeat"], by["quiet-day"], by["logs"]) == ("code", "code", "model")
    trusting = desk.run("prices", "--due", at="2026-03-02T09:01", env={"AUTO_TRUST": "committed"})
    assert (trusting["status"], trusting["reason"]) == ("skipped", "unapproved")

    shown = desk.auto("approve", "prices", "--yes", at="2026-03-03T08:00").stdout
    assert "of these very files" in shown and "twice (a day): promoted, then no-op; sandboxed" in shown
    desk.put("data/prices.txt", "tea 4\n")
    landed = desk.run("prices", "--due", at="2026-03-03T09:01")
    assert (landed["status"], desk.git("show", "HEAD:wiki/prices.md")) == ("promoted", "tea 4\n")

    assert desk.json("build", "Keep a page of prices", exits=1)["status"] == "duplicate"
    assert len(model.calls()) == 8
    desk.put("scripts/prices.sh", appending)
    assert "out of date: scripts/prices.sh changed" in desk.auto("approve", "prices", exits=2).stdout


def test_a_duplicate_is_refused_whether_the_agent_or_code_sees_it(desk, model):
    desk.automation("old", run="true", sources=["data/prices.txt"], wiki_targets=["wiki/prices.md"])
    model.says(plan=[{"duplicate_of": "old"}, {"slug": "prices"}])
    for calls in (["plan"], ["plan", "plan", "draft"]):
        build = desk.json("build", "list prices", exits=1)
        assert (build["status"], build["slug"], model.calls()) == ("duplicate", "old", calls)
    assert '"slug": "old"' in model.prompt("plan") and desk.uncommitted() == []


def test_a_killed_build_resumes_without_paying_again_and_overwrites_nothing(desk, model):
    quiet = model.replies["quiet-day"][0]
    model.says(quiet_day=[quiet | {"hang": True}, quiet])
    process = desk.spawn("build", "keep prices")
    desk.await_gate()
    [running] = desk.json("build", "--list")
    assert "is running" in desk.auto("build", "--resume", running["id"], exits=2).stderr
    os.killpg(process.pid, 9)
    process.communicate()
    assert (running["status"], desk.json("build", "--list")[0]["status"]) == ("running", "stalled")

    desk.put("scripts/prices.sh", "mine\n")
    assert "is not overwritten" in desk.json("build", "--resume", exits=75)["message"]
    assert desk.uncommitted() == ["?? scripts/prices.sh"] and desk.text("scripts/prices.sh") == "mine\n"
    (desk.root / "scripts/prices.sh").unlink()
    assert desk.json("build", "--resume")["status"] == "done"
    assert model.calls() == ["plan", "draft", "quiet-day", *ATTACKS, "review"]


def test_a_build_stops_in_a_trial_and_needs_no_scenario_from_the_agent(desk, model):
    none = [{"scenarios": []}]
    model.says(draft=[model.draft(f"[ -f data/quick ] || sleep 600\n{model.script}")])
    model.says(quiet_day=none, source_down=none, bad_data=none, twice=none)
    process = desk.spawn("build", "keep prices")
    # Unlike rglob, this passes over a folder that goes while it looks.
    until(lambda: glob.glob("**/trial-*/workspace/.git/auto/journal/*", root_dir=desk.home / ".cache", recursive=True))
    assert desk.json("build", "--stop")["status"] == "stopped"
    assert "stopped" in desk.wait(process, exits=75).stdout and list(desk.home.rglob("trial-*")) == []

    desk.put("data/quick", "")
    build = desk.json("build", "--resume")
    assert [trial["kind"] for trial in build["trials"]] == ["ordinary", "twice"]
    assert [point["by"] for point in build["quality"] if point["id"] == "quiet-day"] == ["model"]
    desk.auto("build", "--discard", build["id"][:6])
    assert (desk.json("build", "--list"), desk.text("scripts/prices.sh").count("sleep")) == ([], 1)


def test_rounds_are_bounded_and_a_draft_keeps_to_its_own_files(desk, model):
    straying = model.draft(also={"wiki/topic.md": "gone", "automations/second.md": "---\n---\nMore."})
    leaking = model.draft(model.script + "TOKEN=ghp_" + "a1" * 18, keys="sandbox: false\n")
    model.says(
        draft=[straying], fix=[model.draft(keys="shedule: x\n"), leaking, model.draft(also={"scripts/x.sh": ":"})]
    )
    build = desk.json("build", "keep prices", exits=1)
    rounds = [" ".join(faults) for faults in (*build["mended"], build["faults"])]
    expected = ("wiki/topic.md was dropped", "shedule", "looks like a secret", "runs scripts/x.sh")
    assert all(words in found for words, found in zip(expected, rounds, strict=True))
    assert "`sandbox: false`" in rounds[2]
    assert (build["status"], desk.uncommitted()) == ("failed", [])


def test_a_review_passes_nothing_by_default_and_its_objection_is_fixed(desk, model):
    model.says(review=[model.review() | {"code": "forged"}, {"points": {}}, model.review(logs="fail"), model.review()])
    assert "did not end with the JSON" in desk.json("build", "keep prices", exits=75)["message"]
    assert "no verdict on" in desk.json("build", "--resume", exits=75)["message"]
    assert desk.uncommitted() == []
    assert desk.json("build", "--resume")["mended"] == [["Not met: it logs enough to debug. Read."]]


def test_every_call_counts_against_the_budget_even_a_drafted_agents_trials(desk, model):
    contract = "---\ntools: [read, edit]\nsuccess: It reports.\n---\nSum up the topic.\n"
    model.says(draft=[model.draft() | {"write": {"automations/prices.md": contract}}], work=[{}])
    desk.settings(**model.settings, budget={"runs_per_day": 3})
    build = desk.json("build", "sum up", exits=75)
    assert "runs_per_day" in build["message"] and model.calls() == ["plan", "draft", "work"]
    assert [trial["passed"] for trial in build["trials"]] == [True]


def test_a_caller_that_cannot_wait_starts_reads_and_answers_a_build(desk, model, monkeypatch):
    model.says(plan=[{"slug": "prices", "questions": ["Which shops?"]}])
    for name in set(os.environ) - set(desk.env):
        monkeypatch.delenv(name)
    for name, value in desk.env.items():
        monkeypatch.setenv(name, value)
    workspace = Workspace(desk.root)

    def settled():
        return until(lambda: (seen := builds.read(workspace, build))["status"] != "running" and seen)

    build = builds.start(workspace, "keep prices", model="small")
    assert (settled()["status"], settled()["questions"]) == ("waiting", ["Which shops?"])
    printed = desk.auto("build", "--resume", exits=3).stdout
    assert "Which shops?" in printed and f"--resume {build} --answer" in printed
    assert "one answer for each" in desk.auto("build", "--resume", "--answer", "a", "--answer", "b", exits=2).stderr
    builds.reply(workspace, build, answers=["The corner shop"])
    assert settled()["status"] == "done" and "The corner shop" in model.prompt("draft")
    assert [each["id"] for each in builds.listed(workspace)] == [build]


def test_a_build_works_in_a_subfolder_and_asks_on_a_terminal(make_desk, model):
    desk = make_desk(folder="notes")
    type(model)(desk).says(plan=[{"slug": "prices", "questions": ["Which shops?"]}])
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"The corner shop\n")
    command = [AUTO, "build", "keep prices", "--json"]
    done = subprocess.run(command, cwd=desk.root, env=desk.env, stdin=terminal, capture_output=True, timeout=180)
    os.close(keyboard)
    os.close(terminal)
    build = json.loads(done.stdout)
    assert (build["status"], build["answers"]) == ("done", {"Which shops?": "The corner shop"})
    assert desk.uncommitted() == FILES
