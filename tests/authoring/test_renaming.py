"""`auto rename`, `auto remove` and `auto approve --all`."""

import pytest
from scheduling.clockwork import audited, feb, tick
from support import ADD_FACT, GATE, PAGE, TALLY

from mdauto.contract.renaming import renamed

# It lists the files that it is handed, and counts its runs in its memory.
COUNTING = f"""{TALLY}; "$AUTO_PYTHON" -IS -c '
import json, os
context = json.load(open(os.environ["AUTO_CONTEXT"]))
count = context["memory"].get("n", 0) + 1
print(count, *(path for change in context.get("changes", ()) for path in change["added"]))
json.dump({{"memory": {{"n": count}}}}, open(os.environ["AUTO_RESULT"], "w"))'"""


def reports(desk, slug):
    return [run["summary"] for run in reversed(desk.json("history", slug)) if run["attempts"] and not run["test"]]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("slug: old # old\ntitle: old", "slug: new # old\ntitle: old"),
        ("run: old\ntriggers: [{run: 'old'}, {event: old}]", "run: old\ntriggers: [{run: 'new'}, {event: old}]"),
        ("triggers:\r\n- run: {all: [older, old]}\r", "triggers:\r\n- run: {all: [older, new]}\r"),
        ("title: é\nactions: {run: old}", "title: é\nactions: {run: new}"),
        ("slug: [old", "slug: [old"),
    ],
)
def test_only_the_places_that_hold_a_slug_change(before, after):
    assert renamed(f"---\n{before}\n---\nslug: old\n", "old", "new") == f"---\n{after}\n---\nslug: old\n"


def test_everything_goes_along_and_a_revert_brings_it_back(desk):
    desk.put("raw/.keep", "")
    desk.automation(run=COUNTING, schedule="daily 09:00", sources=["raw/"], when="sources-changed")
    desk.automation("rule", "", triggers=[{"run": {"any": ["task"], "once": True}}], actions=[{"note": "Ran."}])
    desk.automation("asking", run=ADD_FACT, approval="ask")
    assert [each["slug"] for each in desk.json("approve", "--all", "--yes", at=feb(1, "08:00"))] == ["rule", "task"]
    assert desk.json("approve", "--all") == []
    desk.put("raw/a.md", "A.")
    desk.commit()
    desk.auto("tick", at=feb(1))
    held = desk.run("asking", "--key", "k", at=feb(1), exits=3)["run"]
    desk.auto("pause", "task", "--for", "2h", at=feb(1, "09:30"))
    desk.put("automations/asking.md", desk.text("automations/asking.md") + "A draft.\n")

    assert "automations/rule.md now names 2027" in desk.auto("rename", "task", "2027", at=feb(1, "10:00")).stdout
    desk.auto("rename", "2027", "counter", at=feb(1, "10:00"))
    desk.auto("rename", "asking", "careful", at=feb(1, "10:00"))

    assert desk.git("diff", "--stat", "--name-only").split() == ["automations/careful.md"]
    assert desk.json("audit", at=feb(1, "10:01"))["automations"][1]["paused"]
    assert tick(desk, feb(1, "12:00")) == []
    desk.put("raw/b.md", "B.")
    desk.commit()
    desk.auto("tick", at=feb(2))
    assert reports(desk, "counter") == ["1 raw/a.md", "2 raw/b.md"]
    assert [item["slug"] for item in desk.json("inbox", at=feb(2)) if item["code"] == "note"] == ["rule"]
    assert desk.run("careful", "--key", "k", exits=3)["run"] == held
    assert desk.json("accept", held)["slug"] == "careful"
    assert desk.json("rebuild")["changed"] == []

    again = desk.json("rename", "counter", "other", at=feb(2, "10:00"))["commit"]
    desk.git("revert", "--no-edit", again)
    freshness, findings = audited(desk, feb(2, "11:00"), "counter")
    assert (freshness, "unapproved" in findings, len(reports(desk, "counter"))) == ("fresh", False, 2)

    desk.automation(run=COUNTING, sources=["raw/"], when="sources-changed")  # another takes the first name
    desk.run(at=feb(3))
    desk.commit()
    assert reports(desk, "task") == ["1 raw/.keep raw/a.md raw/b.md"]


def test_renaming_back_keeps_what_ran_under_the_other_name(desk):
    desk.automation(run=COUNTING)
    desk.run(at=feb(1))
    assert "`auto rename counter task` takes this back" in desk.auto("rename", "task", "counter", at=feb(2)).stdout
    assert "It is now called counter." in desk.auto("history", "task", exits=2).stderr
    desk.run("counter", at=feb(3))
    desk.auto("rename", "counter", "task", at=feb(4))
    desk.run(at=feb(5))
    assert reports(desk, "task") == ["1", "2", "3"]


def renamed_and_run(desk):
    desk.put("raw/a.md", "A.")
    desk.automation(run=COUNTING, sources=["raw/"], when="sources-changed")
    desk.run(at=feb(1))
    commit = desk.json("rename", "task", "counter", at=feb(2))["commit"]
    drop(desk, "b")
    desk.run("counter", at=feb(3))
    return commit


def drop(desk, name):
    desk.put(f"raw/{name}.md", name)
    desk.commit()


def revert(desk, commit, side):
    desk.git("-c", "merge.directoryRenames=false", "revert", "--no-edit", f"--strategy-option={side}", commit)
    return desk.head()


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_revert_of_a_rename_takes_the_later_runs_along_also_in_a_fresh_clone(fleet, side):
    desk = fleet.first
    desk.settings(sync={"remote": "origin", "publish": "all"})
    fleet.clone()
    commit = renamed_and_run(desk)
    reverting = revert(desk, commit, side)
    assert reports(desk, "task") == ["1 raw/a.md", "2 raw/b.md"]
    drop(desk, "c")
    other = fleet.clone()
    other.run(at=feb(4))
    desk.auto("sync", at=feb(4))
    assert reports(desk, "task") == ["1 raw/a.md", "2 raw/b.md", "3 raw/c.md"]
    assert (desk.json("rebuild", at=feb(4))["changed"], desk.uncommitted()) == ([], [])

    revert(desk, reverting, side)
    drop(desk, "d")
    desk.run("counter", at=feb(5))
    assert reports(desk, "counter")[2:] == ["3 raw/c.md", "4 raw/d.md"]


def test_a_deleted_record_comes_back_and_a_branch_from_before_gets_none(desk):
    desk.git("branch", "before", renamed_and_run(desk) + "~")
    desk.git("rm", "-r", "--quiet", "outputs/renamed")
    drop(desk, "c")
    desk.run("counter", at=feb(4))
    assert reports(desk, "counter") == ["1 raw/a.md", "2 raw/b.md", "3 raw/c.md"]
    assert (desk.root / "outputs/renamed").exists()
    desk.auto("rename", "counter", "task", at=feb(5))

    desk.git("switch", "--quiet", "before")
    drop(desk, "e")
    desk.run(at=feb(6))
    assert (reports(desk, "task"), (desk.root / "outputs/renamed").exists()) == (["1 raw/a.md", "2 raw/e.md"], False)


def test_another_machine_follows_and_its_late_run_lands_under_the_new_name(fleet):
    first = fleet.first
    first.automation(run=COUNTING, schedule="daily 09:00")
    first.automation("edited", run="true", schedule="2030-01-01T09:00")
    second = fleet.clone()
    second.auto("approve", "--all", "--yes", at=feb(1, "08:00"))
    second.auto("tick", at=feb(1))
    fleet.cut_off(second)
    second.run(at=feb(1, "11:00"))

    first.auto("rename", "task", "counter", at=feb(1, "10:00"))
    first.auto("rename", "edited", "changed", at=feb(1, "10:00"))
    first.automation("changed", run="false", schedule="2030-01-01T09:00")
    first.git("push", "--quiet")
    fleet.reconnect(second)
    second.auto("tick", at=feb(2))

    assert reports(second, "counter") == ["1", "2", "3"]
    assert "unapproved" in audited(second, feb(2), "changed")[1]


def test_removing_keeps_the_record_and_what_was_never_committed(desk):
    desk.automation(run=f"{GATE}; {ADD_FACT}", approval="ask")
    desk.automation("rule", "", triggers=[{"event": "go"}], actions=[{"run": "task"}])
    running = desk.spawn("run", "task")
    desk.await_gate()
    for command in (["remove", "task"], ["rename", "task", "other"]):
        assert "under way" in desk.auto(*command, exits=2).stderr
    desk.open_gate()
    desk.wait(running, exits=3)
    assert "automations/rule.md" in desk.auto("remove", "task", exits=2).stderr
    desk.auto("remove", "rule")
    desk.put("automations/task.md", desk.text("automations/task.md") + "A draft.\n")

    kept, held, _way_back = desk.json("remove", "task")["notes"]

    [copy] = desk.top.glob(".git/auto/removed/*")
    assert (str(copy) in kept, copy.read_text().endswith("A draft.\n"), desk.uncommitted()) == (True, True, [])
    [item] = desk.json("inbox")
    assert item["run"] in held and desk.json("accept", item["run"])["changed"] == [PAGE]
    desk.automation("other", run="true")
    assert "has run here before" in desk.auto("rename", "other", "task", exits=2).stderr
