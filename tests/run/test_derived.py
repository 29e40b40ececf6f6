"""What follows a change to pages: `generates` and `after_wiki_change`."""

import pytest
from support import ADD_FACT, PAGE, TALLY, TOPIC

CATALOGUE = [{"command": "cat wiki/t*.md > all.txt; touch stray", "paths": ["all.txt"]}]


def test_generated_files_land_with_the_pages_and_hold_no_draft(desk):
    desk.automation(run=f"{ADD_FACT}; echo forged > all.txt", wiki_targets=[PAGE, "*.txt"], generates=CATALOGUE)
    desk.put("wiki/thoughts.md", "draft\n")
    desk.put(PAGE, TOPIC.replace("fact 3\n", "draft\n"))
    run = desk.run()
    assert run["changed"] == ["all.txt", PAGE]
    assert desk.text("all.txt") == f"{TOPIC}new {run['run']}\n"
    assert "were dropped: all.txt" in desk.text(run["output"])
    assert desk.uncommitted() == [f" M {PAGE}", "?? wiki/thoughts.md"]


def test_generated_files_are_rebuilt_on_accept_and_undo(desk):
    desk.automation(run=ADD_FACT, approval="ask", generates=CATALOGUE)
    run = desk.run(exits=3)["run"]
    assert not (desk.root / "all.txt").exists()
    desk.put("wiki/two.md", "two\n")
    desk.commit()
    desk.auto("accept", run)
    assert desk.text("all.txt") == f"{TOPIC}new {run}\ntwo\n"
    desk.auto("undo", run)
    assert (desk.text("all.txt"), desk.uncommitted()) == (f"{TOPIC}two\n", [])


def test_a_failing_generator_holds_the_run_until_it_is_mended(desk):
    failing = [{"command": "echo cannot >&2; exit 1", "paths": ["all.txt"]}]
    desk.automation(run="true", generates=failing)
    assert desk.run()["status"] == "no-op"
    desk.automation(run=ADD_FACT, generates=failing)
    run = desk.run(exits=3)
    error = desk.auto("accept", run["run"], exits=2).stderr
    assert "cannot" in error
    assert "Mend `generates` in automations/task.md" in error
    assert "```" not in error
    desk.automation(run=ADD_FACT, generates=CATALOGUE)
    assert desk.json("accept", run["run"])["changed"] == ["all.txt", PAGE]


@pytest.fixture
def qmd(desk):
    def install(collection, embed="true"):
        desk.install("qmd", f'echo "$1 $PWD" >> "$OUTSIDE/qmd"; [ "$1" != embed ] || {embed}')
        desk.put("../home/.config/qmd/index.yml", f"collections: {{notes: {{path: '{collection}'}}}}")
        (desk.outside / "qmd").write_text("")
        return lambda: (desk.outside / "qmd").read_text().splitlines()

    desk.automation(run=ADD_FACT)
    return install


def test_qmd_is_refreshed_only_where_it_indexes_this_wiki_and_pages_changed(desk, qmd):
    calls = qmd(desk.outside)
    desk.run()
    assert calls() == []
    calls = qmd(desk.root / "wiki")
    desk.automation("quiet", run="true")
    desk.run("quiet")
    desk.run("task", "--dry-run")
    assert calls() == []
    desk.auto("undo", desk.run()["run"])
    assert calls() == [f"update {desk.root}", f"embed {desk.root}"] * 2
    desk.settings(after_wiki_change=[])
    desk.run()
    assert len(calls()) == 4


def test_qmds_settings_in_the_workspace_come_first_and_their_commands_are_not_run(desk, qmd):
    calls = qmd(desk.outside)
    desk.put(".qmd/index.yml", "collections: {notes: {path: ./wiki}}")
    desk.run()
    assert len(calls()) == 2
    calls = qmd(desk.root)
    desk.put(".qmd/index.yml", "collections: {notes: {path: ./wiki, update: make}}")
    desk.run()
    assert calls() == []


def test_a_qmd_that_hangs_is_ended_and_tried_again(desk, qmd):
    qmd(desk.root, embed="sleep 600")
    desk.settings(hook_timeout="1s")
    assert "did not end within `hook_timeout` (1s)" in desk.auto("run", "task").stderr
    desk.settings()
    calls = qmd(desk.root)
    desk.auto("index")
    desk.auto("index")
    assert len(calls()) == 2


def test_a_failed_hook_is_forgotten_once_it_is_removed(desk):
    desk.automation(run=ADD_FACT)
    desk.settings(after_wiki_change=[f"OUTSIDE='{desk.outside}' AUTO_RUN=x; {TALLY}; echo sorry >&2; exit 5"])
    assert "exited with 5: sorry. It will be tried again" in desk.auto("run", "task").stderr
    desk.settings(after_wiki_change=[])
    assert "Warning" not in desk.auto("index").stderr
    assert desk.tally() == 1
