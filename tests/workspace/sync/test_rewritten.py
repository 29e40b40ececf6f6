"""Sync beside a person who rebases, amends, reverts and switches branches."""

import pytest
from support import ADD_FACT, PAGE, TALLY, TOPIC
from workspace.counter import counter, counts, day
from workspace.sync.machines import assert_ledgers_are_true

TRUSTED = {"env": {"AUTO_TRUST": "committed"}}


@pytest.fixture
def unpushed(fleet):
    """A run that has landed on the first machine only, while the other has pushed an edit."""
    fleet.first.automation(run=ADD_FACT)
    desk, other = fleet.first, fleet.clone()
    fleet.cut_off(desk)
    run = desk.run()["run"]
    fleet.reconnect(desk)
    other.put("wiki/other.md", "# Other\n")
    other.commit()
    other.git("push", "--quiet")
    return desk, run


def test_a_rebased_run_stays_ours(fleet, unpushed):
    desk, run = unpushed
    desk.git("pull", "--quiet", "--rebase")
    assert desk.json("sync")["kept"] == 0
    assert (fleet.runs(), desk.head()) == ([run], fleet.head())


@pytest.mark.parametrize("path", [PAGE, "wiki/log.md"])
def test_an_amended_run_goes_out_and_the_persons_lines_stay_theirs(fleet, unpushed, path):
    desk, run = unpushed
    desk.put(path, desk.text(path) + "my secret\n")
    desk.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    for _ in range(2):
        assert desk.json("sync")["behind"] is None
    assert (fleet.runs(), "my secret" in fleet.text(path), desk.text(path).count("my secret")) == ([run], False, 1)
    assert desk.text(PAGE).count(run) == 1
    assert_ledgers_are_true(desk, [run])


@pytest.mark.parametrize("command", ["revert --no-edit HEAD", "reset --hard HEAD~"])
def test_a_run_that_was_taken_back_does_not_go_out(fleet, unpushed, command):
    desk, _ = unpushed
    desk.git(*command.split())
    desk.auto("sync")
    assert (fleet.runs(), desk.text(PAGE), desk.json("history")) == ([], TOPIC, [])


def test_a_clone_that_is_behind_takes_memory_since_and_keys_from_the_remote(fleet):
    desk = fleet.first
    counter(desk, schedule="daily")
    laptop = fleet.clone()
    laptop.put(PAGE, TOPIC.replace("fact 3", "a draft"))
    desk.put(PAGE, TOPIC.replace("fact 3", "an edit"))
    desk.commit()
    desk.git("push", "--quiet")
    keyed = desk.run("task", "--key", "once", at=day(1))["run"]
    assert laptop.run("task", "--key", "once", at=day(1, "10:00"))["run"] == keyed
    for number, machine in ((2, laptop), (3, desk), (4, laptop)):
        machine.auto("tick", at=day(number), **TRUSTED)
    desk.auto("sync")
    assert counts(desk) == ["1 since ever", "2 since day 1", "3 since day 2", "4 since day 3"]


def test_a_slot_is_served_once_whichever_branch_a_clone_has_out(fleet):
    fleet.first.automation(run=f"{TALLY}; {ADD_FACT}", schedule="daily")
    desk, laptop = fleet.first, fleet.clone()
    laptop.git("switch", "--quiet", "--create", "feature")
    laptop.git("push", "--quiet", "--set-upstream", "origin", "feature")
    for number, machines in ((1, (desk, laptop)), (2, (laptop, desk))):
        for machine in machines:
            machine.auto("tick", at=day(number), **TRUSTED)
    assert desk.tally() == 2
    assert "Check out main" in laptop.auto("sync", exits=1).stderr


@pytest.mark.parametrize("mode", ["--mixed", "--soft", "--hard"])
def test_a_pushed_run_that_was_reset_comes_back_once_with_the_edits_to_its_lines(fleet, mode):
    desk = fleet.first
    desk.automation(run=f"printf 'one line\\nand another\\n' >> {PAGE}")
    fleet.clone()
    desk.run()
    desk.git("reset", "--quiet", mode, "HEAD~")
    desk.put(PAGE, "Mine.\n" + desk.text(PAGE).replace("another", "another, reworded"))
    if mode == "--soft":
        desk.git("add", PAGE)
    assert desk.json("sync")["behind"] is None
    wanted = f"Mine.\n{TOPIC}one line\nand another{'' if mode == '--hard' else ', reworded'}\n"
    assert (desk.text(PAGE), desk.head()) == (wanted, fleet.head())
    assert desk.git("show", f":{PAGE}") == (wanted if mode == "--soft" else fleet.text(PAGE))


def test_a_pushed_run_counts_for_new_ones_until_its_revert_is_pushed(fleet):
    desk = fleet.first
    counter(desk)
    fleet.clone()
    for number in (1, 2):
        desk.run(at=day(number))
    desk.git("revert", "--no-edit", "HEAD")
    assert desk.run(at=day(3))["memory"] == {"count": 3}
    assert fleet.clone().run(at=day(4))["memory"] == {"count": 4}


def test_an_automation_waits_until_the_revert_of_its_rename_is_pushed(fleet):
    desk = fleet.first
    counter(desk)
    other = fleet.clone()
    desk.run(at=day(1))
    desk.git("revert", "--no-edit", desk.json("rename", "task", "new", at=day(2))["commit"])
    other.auto("sync", at=day(3))
    other.run("new", at=day(3))
    assert "Other machines run it as new" in desk.run(at=day(4))["summary"]
    desk.git("push", "--quiet")
    assert [each.run(at=day(5 + n))["memory"]["count"] for n, each in enumerate((desk, fleet.clone()))] == [3, 4]
