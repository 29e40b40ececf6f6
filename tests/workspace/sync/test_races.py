"""Runs and decisions on several machines reach one branch."""

import os

import pytest
from scheduling.clockwork import feb
from support import GATE, PAGE
from workspace.sync.machines import EDIT, LOG, assert_ledgers_are_true, edits, history, logged, offline, rewrite


def test_a_push_that_loses_the_race_lands_again_in_a_shallow_clone_of_a_subfolder(make_fleet):
    fleet = make_fleet(folder="notes")
    laptop = fleet.first
    catalogue = [{"command": f"grep by {PAGE} > all.txt", "paths": ["all.txt"]}]
    laptop.automation(run=EDIT, generates=catalogue)
    runner = fleet.clone("--depth=1")
    first = offline(fleet, laptop, 3)
    # The rival pushes after the runner's fetch, and a fetch of someone else's hides that the branch has moved.
    rival = f'env -u GIT_DIR git -C "{laptop.top}" push -q origin main; git fetch -q'
    runner.put("../.git/hooks/pre-push", f'#!/bin/sh\nrm "$0"; {rival}\n')
    (runner.top / ".git/hooks/pre-push").chmod(0o755)
    second = edits(runner, 30)

    assert fleet.runs() == [first, second]
    assert (runner.head(), runner.uncommitted()) == (fleet.head(), [])
    assert fleet.text("all.txt") == f"fact 3 by {first}\nfact 30 by {second}\n"
    assert logged(runner.text(LOG)) == [first, second]
    assert_ledgers_are_true(runner, [first, second])
    assert laptop.json("sync")["received"] == 1
    assert history(laptop) == history(runner)
    assert not list(laptop.top.glob(".git/auto/**/outbox/*"))


def test_offline_runs_go_out_later_and_a_clash_is_held_for_any_machine_to_decide(fleet):
    laptop = fleet.first
    laptop.automation(run=EDIT)
    server = fleet.clone()
    fleet.cut_off(laptop)
    clashing, fitting = edits(laptop, 3), edits(laptop, 20)
    laptop.auto("undo", fitting)
    assert "cannot be reached" in laptop.auto("sync", exits=75).stderr
    first = edits(server, 3)
    fleet.reconnect(laptop)

    synced = laptop.json("sync")
    assert [(run["status"], run["reason"]) for run in synced["landed_again"]] == [
        ("held", "conflict"),
        ("promoted", None),
    ]
    assert (laptop.head(), laptop.uncommitted()) == (fleet.head(), [])
    assert [line for line in laptop.text(PAGE).splitlines() if " by " in line] == [f"fact 3 by {first}"]
    assert_ledgers_are_true(laptop, [first, clashing, fitting, fitting])

    server.auto("undo", first)
    server.auto("accept", clashing)
    assert f"fact 3 by {clashing}" in fleet.text(PAGE)
    assert "has been accepted already" in laptop.auto("reject", clashing, exits=2).stderr
    assert history(laptop) == history(server)
    assert laptop.json("rebuild")["changed"] == []


def test_of_two_decisions_the_later_is_taken_back(fleet):
    laptop = fleet.first
    laptop.automation(run=EDIT, approval="ask")
    server = fleet.clone()
    run = edits(laptop, 3, exits=3)
    server.git("pull", "--quiet")
    fleet.cut_off(server)
    server.auto("reject", run)
    laptop.put(".git/hooks/pre-push", f'#!/bin/sh\nrm "$0"; git -C "{server.top}" push -q "{fleet.remote}" main\n')
    (laptop.top / ".git/hooks/pre-push").chmod(0o755)
    said = laptop.auto("accept", run, exits=2).stderr
    assert f"was taken back: on the remote, the run {run} has been rejected already" in said
    assert (laptop.head(), laptop.uncommitted()) == (server.head(), [])
    assert run not in laptop.text(PAGE)


def test_a_kill_between_the_push_and_the_bringing_in_doubles_nothing(fleet):
    laptop = fleet.first
    laptop.automation(run=EDIT)
    server = fleet.clone()
    runs = [offline(fleet, laptop, 3), edits(server, 30)]
    fleet.hook("post-receive", GATE)
    syncing = laptop.spawn("sync")
    laptop.await_gate()
    os.killpg(syncing.pid, 9)
    laptop.wait(syncing, exits=-9)
    laptop.open_gate()
    assert laptop.json("sync")["pushed"] == 0
    assert (laptop.head(), fleet.runs()) == (fleet.head(), runs[::-1])
    assert_ledgers_are_true(laptop, runs)
    assert not list(laptop.top.glob(".git/auto/outbox/*"))


def test_a_refused_push_loses_nothing_and_a_rewritten_history_stops_the_sync(fleet):
    laptop = fleet.first
    laptop.automation(run=EDIT)
    fleet.clone()
    clean = fleet.head()
    hook = fleet.hook("pre-receive", "echo The branch is frozen. >&2; exit 1")
    run = edits(laptop, 3)
    assert "The branch is frozen." in laptop.auto("sync", exits=1).stderr
    hook.unlink()
    landed = laptop.head()
    assert "Pushed 1 commit" in laptop.auto("sync").stdout
    assert (fleet.head(), fleet.runs()) == (landed, [run])

    rewrite(laptop, 9, "a password")
    laptop.settings(sync={"remote": "origin", "publish": "all"})
    laptop.git("push", "--quiet")
    for purged_to in (landed, clean):
        fleet.git("update-ref", "refs/heads/main", purged_to)
        assert "was rewritten" in laptop.auto("sync", exits=1).stderr
        assert fleet.head() == purged_to


def test_a_pull_request_waits_for_the_remotes_verdict_and_follows_a_decision_made_elsewhere(fleet, make_desk):
    laptop, tool = fleet.first, make_desk()
    repos = [{"url": str(tool.top), "name": "tool", "pull_request": True}]
    laptop.automation(run=f"{EDIT}; echo two > .auto/repos/tool/README.md", repos=repos)
    server = fleet.clone()
    run = offline(fleet, laptop, 3)
    rewrite(server, 3, "mine")
    server.commit()
    server.git("push", "--quiet")
    laptop.auto("tick")
    assert tool.git("branch", "--list", "auto/*") == ""
    server.git("revert", "--no-edit", "HEAD")
    server.git("pull", "--quiet", "--rebase")
    server.git("push", "--quiet")
    server.auto("accept", run)
    laptop.auto("tick")
    assert run in tool.git("branch", "--list", "auto/*")


COUNT = """import json, os, sys
context = json.load(open(os.environ["AUTO_CONTEXT"]))
memory = {"n": context["memory"].get("n", 0) + 1, "by": context["run"]}
json.dump({"memory": memory}, open(os.environ["AUTO_RESULT"], "w"))
print("since", context["since"])
sys.exit(os.path.exists(os.environ["OUTSIDE"] + "/broken"))
"""


@pytest.mark.parametrize(
    ("later", "by_hand"),
    [("ok ok", ""), ("ok broken", ""), ("broken broken", ""), ("ok broken", "--rebase"), ("ok broken", "--no-rebase")],
)
def test_a_run_that_goes_out_late_does_not_pass_for_the_newest(fleet, later, by_hand):
    laptop = fleet.first
    laptop.put("scripts/count.py", COUNT)
    laptop.automation(run='"$AUTO_PYTHON" scripts/count.py', schedule="daily")
    if by_hand:
        laptop.auto("init", "--merge-driver")
        laptop.commit()
    server = fleet.clone()
    fleet.cut_off(laptop)
    late = [laptop.run(at=feb(1, time)) for time in ("09:00", "10:00")]
    theirs = []
    for day, state in enumerate(later.split(), 2):
        if state == "broken":
            (server.outside / "broken").touch()
        theirs.append(server.run(at=feb(day), exits=None))
    fleet.reconnect(laptop)
    now = feb(3, "12:00")
    if by_hand:
        laptop.git("pull", "--quiet", "--no-edit", by_hand)
        laptop.git("push", "--quiet")
    for desk in (laptop, server):
        desk.auto("sync", at=now)

    worked = [run for run in (*late, *theirs) if run["status"] != "failed"][-1]
    for desk in (laptop, server, fleet.clone()):
        keys = desk.state()
        assert (keys["last_run_id"], keys["consecutive_failures"]) == (theirs[-1]["run"], later.count("broken"))
        assert (keys["memory"], keys["last_success"]) == (worked["memory"], worked["finished"])
        assert [run[0] for run in history(desk)] == [run["run"] for run in reversed([*late, *theirs])]
        codes = [each["code"] for each in desk.json("audit", at=now, exits=None)["automations"][0]["findings"]]
        assert ("failing" in codes) == ("broken" in later)
    before = server.state()
    server.auto("rebuild", at=now)
    assert server.state() == before
    (server.outside / "broken").unlink(missing_ok=True)
    next_run = laptop.run(at=feb(4))
    assert next_run["memory"]["n"] == worked["memory"]["n"] + 1
    assert f"since {worked['started']}" in laptop.text(next_run["output"])


@pytest.mark.parametrize(
    ("has_more", "remembers", "takes"), [(False, False, 0), (True, False, 1), (False, True, 0), (True, True, 0)]
)
def test_a_report_that_repeats_another_machines_items_takes_none_of_them(fleet, has_more, remembers, takes):
    laptop = fleet.first
    laptop.put("raw/a.md", "a\n")
    script = 'echo "{\\"memory\\": {\\"by\\": \\"$AUTO_RUN\\"}}" > "$AUTO_RESULT"' if remembers else "echo read"
    laptop.automation(run=script, when="sources-changed", sources=["raw/"])
    server = fleet.clone()
    fleet.cut_off(laptop)
    if has_more:
        laptop.put("raw/b.md", "b\n")
    laptop.run(at=feb(1, "10:00"))
    first = server.run(at=feb(1, "09:00"))["run"]
    fleet.reconnect(laptop)
    (second,) = laptop.json("sync")["landed_again"]
    assert (second["duplicate_of"], second["queue"]["taken"]) == (None if takes else first, takes)
    assert f"{first} took raw/a.md first" in laptop.auto("show", second["run"]).stdout
    assert laptop.state().get("memory") == ({"by": first} if remembers else {})
    assert takes + laptop.run(at=feb(2))["queue"]["taken"] == has_more


def test_a_rename_waits_until_it_can_reach_the_other_machines(fleet):
    laptop = fleet.first
    laptop.automation(run=EDIT)
    fleet.clone()
    fleet.cut_off(laptop)
    assert "not in step" in laptop.auto("rename", "task", "chore", exits=2).stderr
    fleet.reconnect(laptop)
    laptop.put("wiki/mine.md", "mine\n")
    laptop.commit()
    assert "push your own commits" in laptop.auto("rename", "task", "chore", exits=2).stderr
    laptop.git("push", "--quiet")
    laptop.auto("rename", "task", "chore")
    assert "run:" in fleet.text("automations/chore.md")


def test_changes_in_one_subfolder_merge_beside_the_files_above_it(fleet):
    laptop = fleet.first
    laptop.put("wiki/daily/monday.md", "a\n")
    laptop.automation(run="echo b > wiki/daily/tuesday.md", wiki_targets=["wiki/daily/"], approval="ask")
    server = fleet.clone()
    held = server.run(exits=3)["run"]
    laptop.auto("sync")
    laptop.put("wiki/daily/monday.md", "a\nmine\n")
    laptop.commit()
    laptop.auto("accept", held)  # it goes out past the person's commit
    server.put("wiki/daily/wednesday.md", "c\n")
    server.commit()
    assert server.json("sync")["behind"] is None
    server.git("push", "--quiet")
    assert laptop.json("sync")["behind"] is None
    notes = [laptop.text(f"wiki/daily/{day}.md") for day in ("monday", "tuesday", "wednesday")]
    assert notes == ["a\nmine\n", "b\n", "c\n"]
