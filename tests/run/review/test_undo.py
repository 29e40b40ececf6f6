"""`auto undo` takes back what the run wrote, and nothing else."""

import pytest
from support import ADD_FACT, PAGE, TOPIC


@pytest.mark.parametrize("commits", [False, True])
def test_it_works_above_the_next_line_also_on_a_page_that_the_run_made(desk, commits):
    desk.automation(run=f"{ADD_FACT}; echo agenda > wiki/today.md", wiki_targets=["wiki/"])
    run = desk.run()["run"]
    for path in (PAGE, "wiki/today.md"):
        desk.put(path, desk.text(path) + "mine\n")
    if commits:
        desk.commit()
    desk.auto("undo", run)
    assert (desk.text(PAGE), desk.text("wiki/today.md")) == (f"{TOPIC}mine\n", "mine\n")
    assert ("mine" in desk.git("show", f"HEAD:{PAGE}")) is commits


def test_it_keeps_what_was_amended_in_and_another_clone_refuses(desk):
    desk.automation(run=f"sed -i 's/^fact 3$/checked/' {PAGE}; {ADD_FACT}")
    run = desk.run()["run"]
    desk.put(PAGE, desk.text(PAGE).replace("checked\n", "above\nchecked\nbelow\n") + "mine\n")
    desk.git("commit", "--quiet", "--all", "--amend", "--message", "Mine")
    desk.git("clone", "--quiet", ".", str(desk.outside / "clone"))
    assert "amended or squashed" in desk.auto("undo", run, exits=2, cwd=desk.outside / "clone").stderr
    desk.auto("undo", run)
    assert desk.text(PAGE) == TOPIC.replace("fact 3\n", "above\nfact 3\nbelow\n") + "mine\n"


def test_it_finds_one_run_in_a_squash(desk):
    desk.automation(run=ADD_FACT)
    start, runs = desk.head(), [desk.run()["run"] for _ in range(3)]
    desk.git("reset", "--soft", start)
    desk.commit("Squash")
    desk.auto("undo", runs[1])
    assert desk.text(PAGE) == f"{TOPIC}new {runs[0]}\nnew {runs[2]}\n"


def test_any_clone_can_undo_a_rebased_run(desk):
    desk.automation(run=ADD_FACT)
    run, clone = desk.run()["run"], desk.outside / "clone"
    desk.git("rebase", "--quiet", "--force-rebase", "HEAD~")
    desk.git("clone", "--quiet", ".", str(clone))
    desk.auto("undo", run, cwd=clone)
    assert (clone / PAGE).read_text() == TOPIC


def test_it_follows_renames_once_they_are_committed(desk):
    desk.automation(run=f"{ADD_FACT}; echo wrong > wiki/new.md", wiki_targets=["wiki/"])
    run = desk.run()["run"]
    desk.git("mv", PAGE, "wiki/second.md")
    desk.commit()
    desk.git("mv", "wiki/second.md", "wiki/third.md")
    desk.git("mv", "wiki/new.md", "wiki/moved.md")
    assert "that is not committed" in desk.auto("undo", run, exits=2).stderr
    desk.commit()
    assert desk.json("undo", run)["changed"] == ["wiki/moved.md", "wiki/third.md"]
    assert (desk.text("wiki/third.md"), (desk.root / "wiki/moved.md").exists()) == (TOPIC, False)


def test_it_is_no_success_when_there_is_nothing_to_take_back(desk):
    desk.automation(run=ADD_FACT)
    run = desk.run()["run"]
    desk.put(PAGE, TOPIC)
    desk.commit()
    assert "nothing to undo" in desk.auto("undo", run, exits=2).stderr
    assert desk.json("history")[0]["decision"] is None
