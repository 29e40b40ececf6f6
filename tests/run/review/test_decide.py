"""`history`, `show`, `accept`, `reject`, `undo` and dry runs."""

import json

import pytest
from support import ADD_FACT, PAGE, TOPIC


@pytest.fixture
def held(desk):
    desk.automation(run=f"{ADD_FACT}; echo new > wiki/new.md", wiki_targets=["wiki/"], approval="ask")
    return desk.run(exits=3)


def test_accept_and_undo_each_land_a_commit_and_keep_other_edits(desk, held):
    run, edited = held["run"], TOPIC.replace("fact 3\n", "mine\n")
    assert "Decide with" in desk.auto("show", run).stdout
    assert f"auto reject {run}" in desk.auto("undo", run, exits=2).stderr
    desk.put(PAGE, edited)

    accepted = desk.json("accept", run[:8].upper())
    assert (accepted["changed"], accepted["commit"]) == (["wiki/new.md", PAGE], desk.head())
    assert (desk.text(PAGE), desk.uncommitted()) == (f"{edited}new {run}\n", [f" M {PAGE}"])
    assert "(new.md)" in desk.text("wiki/index.md")
    assert json.loads(desk.text(held["output"].replace(".md", ".accepted.json")))["run"] == run
    assert "Decide with" not in desk.auto("show", run).stdout
    assert f"auto undo {run}" in desk.auto("reject", run, exits=2).stderr

    desk.auto("undo", run)
    assert (desk.text(PAGE), desk.git("show", f"HEAD:{PAGE}")) == (edited, TOPIC)
    assert "(new.md)" not in desk.text("wiki/index.md")
    statuses = [line for line in desk.text("wiki/log.md").splitlines() if "Status" in line]
    assert statuses == ["- Status: held (review)", "- Status: accepted", "- Status: undone"]
    assert (desk.root / held["output"]).exists()
    assert "undone already" in desk.auto("undo", run, exits=2).stderr


def test_accept_checks_again(desk, held):
    run, patch = held["run"], held["output"].replace(".md", ".diff")
    assert "inside a run" in desk.auto("accept", run, exits=2, env={"AUTO_RUN": "abc"}).stderr
    desk.put(patch, desk.text(patch).replace("+new\n", "+other\n"))
    desk.commit()
    assert f"Restore {patch}" in desk.auto("accept", run, exits=2).stderr
    desk.git("revert", "--no-edit", "HEAD")
    desk.automation(run="true")
    assert "may no longer change wiki/new.md" in desk.auto("accept", run, exits=2).stderr
    (desk.root / "automations/task.md").unlink()
    assert desk.json("reject", run)["changed"] == []
    assert "rejected already" in desk.auto("accept", run, exits=2).stderr
    assert (desk.text(PAGE), desk.json("history", "task")[0]["decision"]) == (TOPIC, "rejected")


def test_a_clone_shows_and_accepts_a_held_run(desk, held):
    clone = desk.outside / "clone"
    desk.git("clone", "--quiet", "--config", "core.autocrlf=true", ".", str(clone))
    assert desk.json("history", cwd=clone) == [held]
    desk.auto("accept", held["run"], cwd=clone)
    assert (clone / PAGE).read_text() == f"{TOPIC}new {held['run']}\n"
    assert desk.git("-C", str(clone), "status", "--short") == ""


def test_undo_restores_a_rename_and_a_picture_but_never_writes_a_conflict(desk):
    desk.automation(run=rf"mv {PAGE} wiki/moved.md; printf 'a\0b' > wiki/a.png", wiki_targets=["wiki/"])
    run = desk.run()["run"]
    assert "(not text)\ndiff --git" in desk.auto("show", run).stdout
    desk.put("wiki/moved.md", TOPIC + "mine\n")
    head = desk.head()
    assert "wiki/moved.md would be deleted, but has other edits" in desk.auto("undo", run, exits=2).stderr
    assert desk.head() == head
    desk.put("wiki/moved.md", TOPIC)
    desk.auto("undo", run)
    assert desk.git("ls-files", "wiki").split() == ["wiki/index.md", "wiki/log.md", PAGE]


@pytest.mark.parametrize("approval", ["auto", "ask"])
@pytest.mark.parametrize("has_block", [True, False])
def test_the_curated_part_of_the_index_may_be_a_target(desk, approval, has_block):
    desk.put("wiki/index.md", "# Mine\n")
    script = "sed 's/^# Mine$/& and [[topic]]/; /topic.md/d' wiki/index.md > .auto/tmp/i; cp .auto/tmp/i wiki/index.md"
    desk.automation(run=script, wiki_targets=["wiki/index.md"], approval=approval)
    if has_block:
        desk.auto("index")
    run = desk.run(exits=None)["run"]
    desk.put("wiki/later.md", "# Later\n")
    desk.commit()
    desk.auto(*(["accept", run] if approval == "ask" else ["index"]))
    assert desk.text("wiki/index.md").startswith("# Mine and [[topic]]\n")
    assert "(topic.md)" not in desk.text("wiki/index.md")
    desk.auto("undo", run)
    assert desk.text("wiki/index.md").startswith("# Mine\n")
    assert "(later.md)\n- [Topic](topic.md)" in desk.text("wiki/index.md")


def test_a_dry_run_shows_the_diff_and_lands_nothing(desk):
    desk.automation(run=f"{ADD_FACT}; echo One; echo Two", approval="ask")
    head = desk.head()
    run = desk.run("task", "--dry-run", exits=3)
    assert f"+new {run['run']}" in run["diff"]
    assert (run["commit"], desk.head(), desk.uncommitted(), desk.json("history")) == (None, head, [], [])
    shown = desk.auto("show", run["run"]).stdout
    assert "One\nTwo" in shown
    assert "Decide with" not in shown
    assert "was a dry run" in desk.auto("accept", run["run"], exits=2).stderr


def test_history_is_newest_first_and_its_table_hides_no_ops(desk):
    desk.automation(run=ADD_FACT)
    desk.automation("quiet", run="true")
    assert "task has not run yet" in desk.auto("history", "task").stdout
    first, second = desk.run()["run"], desk.run("quiet", at="2020-01-01T00:00:00")["run"]
    assert [run["run"] for run in desk.json("history")] == [second, first]
    assert [run["run"] for run in desk.json("history", "--limit", "1")] == [second]
    table = desk.auto("history").stdout
    assert (first in table, second in table, "`--all`" in table) == (True, False, True)
    assert second in desk.auto("history", "--all").stdout
    assert "`auto history task`" in desk.auto("undo", "task", exits=2).stderr
    for command in ("show", "history"):
        assert "There is no" in desk.auto(command, "../\udcff", exits=2).stderr
    assert "There is no run" in desk.auto("undo", "", exits=2).stderr
