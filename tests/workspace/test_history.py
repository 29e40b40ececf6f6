"""A run counts exactly if the branch holds it, whatever git has been told to do."""

import shutil

import pytest
from support import ADD_FACT, PAGE, TALLY
from workspace.counter import counter, counts, day

TAKING_BACK = {
    "revert": ["revert --no-edit HEAD"],
    "reworded revert": ["revert --no-commit HEAD", "commit --quiet --message No"],
    "reset": ["reset --hard HEAD~"],
    "switch": ["switch --quiet --create other HEAD~"],
}


def give(desk, commands):
    for command in commands:
        desk.git(*command.split())


def runs(desk):
    return [run["run"] for run in desk.json("history") if run["status"] != "skipped"]


@pytest.mark.parametrize("how", TAKING_BACK)
def test_freshness_since_memory_and_keys_follow_the_branch(desk, how):
    counter(desk, schedule="daily")
    first = desk.run(at=day(1))["run"]
    lost = desk.run("task", "--key", "once", at=day(5))["run"]
    give(desk, TAKING_BACK[how])
    assert runs(desk) == [first]
    assert desk.json("audit", at=day(5, "20:00"), exits=1)["automations"][0]["freshness"] == "stale"
    assert desk.run("task", "--key", "once", at=day(6))["run"] != lost
    assert counts(desk) == ["1 since ever", "2 since day 1"]


@pytest.mark.parametrize("way_back", ["revert --no-edit HEAD", "reset --hard HEAD~"])
def test_a_run_counts_again_once_its_revert_is_taken_back(desk, way_back):
    desk.automation(run=ADD_FACT)
    run = desk.run()["run"]
    give(desk, TAKING_BACK["revert"])
    assert runs(desk) == []
    give(desk, [way_back])
    assert runs(desk) == [run]


def test_a_reverted_slot_is_not_served_again(desk):
    desk.automation(run=f"{TALLY}; {ADD_FACT}", schedule="daily")
    desk.git("config", "auto.trust", "committed")
    desk.auto("tick", at=day(1))
    give(desk, TAKING_BACK["revert"])
    desk.auto("resume", "task", at=day(1, "09:02"))
    desk.auto("tick", at=day(1, "09:03"))
    assert desk.tally() == 1


def test_a_reverted_decision_leaves_its_run_undecided(desk):
    desk.automation(run=ADD_FACT, approval="ask")
    run = desk.run(exits=3)["run"]
    desk.auto("accept", run)
    give(desk, TAKING_BACK["reworded revert"])
    assert run in desk.auto("inbox").stdout
    desk.auto("accept", run)
    assert desk.text(PAGE).count(run) == 1


def test_a_run_that_took_the_name_of_a_reverted_one_is_found_in_their_squash(desk):
    desk.automation(run=ADD_FACT)
    desk.run(at=day(1))
    start = desk.head()
    give(desk, TAKING_BACK["revert"])
    second = desk.run(at=day(1))["run"]
    give(desk, [f"reset --soft {start}", "commit --quiet --message Squash"])
    assert runs(desk) == [second]


def test_tidying_outputs_by_hand_or_a_squashed_prune_reverts_nothing(desk):
    counter(desk)
    landed = [desk.run(at=day(number))["run"] for number in (1, 2, 9)][::-1]
    shutil.rmtree(desk.root / "outputs/2026-03-01")
    desk.commit()
    desk.auto("prune", "--older-than", "2d", at=day(9))
    give(desk, ["commit --quiet --amend --message Tidy"])
    assert runs(desk) == landed


def test_reverting_a_squash_of_a_prune_and_a_run_takes_that_run_back(desk):
    counter(desk)
    landed = [desk.run(at=day(number))["run"] for number in (1, 8)][::-1]
    start = desk.head()
    assert desk.json("prune", "--older-than", "2d", at=day(9))["files"] == 1
    desk.run(at=day(9))
    give(desk, [f"reset --soft {start}", "commit --quiet --message Squash", "revert --no-edit HEAD"])
    assert runs(desk) == landed


def test_a_revert_that_is_squashed_with_a_prune_stays_one(desk):
    counter(desk)
    landed = [desk.run(at=day(number))["run"] for number in (1, 8, 9)][::-1]
    start = desk.head()
    give(desk, ["revert --no-edit HEAD"])
    assert desk.json("prune", "--older-than", "2d", at=day(9))["files"] == 1
    give(desk, [f"reset --soft {start}", "commit --quiet --message Squash"])
    assert runs(desk) == landed[1:]


def test_a_key_outlives_prune_in_a_shallow_clone(desk):
    desk.automation(run=f"{TALLY}; {ADD_FACT}")
    keyed = desk.run("task", "--key", "order-1", at=day(1))["run"]
    desk.run(at=day(5))
    assert desk.json("prune", "--older-than", "2d", at=day(8))["files"] == 1
    desk.git("clone", "--quiet", "--depth=1", desk.top.as_uri(), str(desk.outside / "clone"))
    again = desk.run("task", "--key", "order-1", at=day(8), cwd=desk.outside / "clone")
    assert (again["run"], desk.tally()) == (keyed, 2)


def test_a_run_builds_on_pending_ones(desk):
    counter(desk)
    desk.git("switch", "--detach")
    for number in (1, 2):
        desk.run(at=day(number), exits=75)
    desk.git("switch", "main")
    desk.run(at=day(3))
    assert counts(desk) == ["1 since ever", "2 since day 1", "3 since day 2"]


def test_a_run_on_an_old_detached_head_builds_on_the_branch(desk):
    counter(desk)
    desk.run(at=day(1))
    desk.run(at=day(2))
    desk.git("switch", "--detach", "HEAD~")
    desk.run(at=day(3), exits=75)
    desk.git("switch", "main")
    desk.run(at=day(4))
    assert counts(desk) == ["1 since ever", "2 since day 1", "3 since day 2", "4 since day 3"]


def test_since_leaves_out_a_run_under_a_fast_clock(desk):
    counter(desk)
    for moment in (day(1), "2028-01-01T09:00", day(2)):
        desk.run(at=moment)
    assert counts(desk)[-1] == "3 since day 1"
