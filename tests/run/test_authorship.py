"""An automation may rewrite what runs wrote, and not what a person did."""

import shutil

from support import PAGE

STATUS = "wiki/status.md"
REWRITE = 'for n in $(seq 30); do echo "- $AUTO_RUN$n is ok"; done > '


def forget(desk):
    """As on another machine, which has only the history."""
    shutil.rmtree(desk.top / ".git/auto/runs")


def test_history_tells_a_runs_text_from_a_persons(desk):
    desk.put(STATUS, desk.text(PAGE).split("---\n")[2])
    desk.automation(run=REWRITE + STATUS, wiki_targets=["wiki/"])
    held = desk.run(exits=3)
    assert held["reason"] == "shrink"
    desk.auto("accept", held["run"])
    forget(desk)
    desk.auto("undo", desk.run()["run"])
    desk.git("mv", STATUS, "wiki/renamed.md")
    desk.automation(run=REWRITE + "wiki/renamed.md", wiki_targets=["wiki/"])
    forget(desk)
    desk.run()
    desk.put("wiki/renamed.md", desk.text("wiki/renamed.md") + "My own long thoughts.\n" * 60)
    desk.git("commit", "--all", "--amend", "--no-edit")
    desk.automation(run=f"{REWRITE} wiki/renamed.md; seq 1000 1300 >> wiki/renamed.md", wiki_targets=["wiki/"])
    assert "no run is known to have written" in desk.auto("run", "task", exits=3).stdout


def test_words_that_a_run_moved_and_reflowed_are_still_the_persons(desk):
    desk.automation(run=f"tail -n 40 {PAGE} | tr ' ' '\\n' > {STATUS}; rm {PAGE}", wiki_targets=["wiki/"])
    desk.run()
    desk.automation(run=REWRITE + STATUS, wiki_targets=["wiki/"])
    assert desk.run(exits=3)["reason"] == "shrink"


def test_this_machine_knows_its_runs_text_after_a_squash(desk):
    desk.automation(run=REWRITE + STATUS, wiki_targets=["wiki/"])
    start = desk.head()
    desk.run()
    desk.git("reset", "--soft", start)
    desk.commit("Squashed")
    assert desk.run()["status"] == "promoted"


def test_a_shallow_clone_goes_by_the_pages_that_the_automation_has_changed(desk):
    desk.automation("rogue", run=REWRITE + PAGE)
    desk.automation(run=REWRITE + STATUS, wiki_targets=["wiki/"])
    desk.run()
    desk.put(".git/shallow", desk.head() + "\n")
    forget(desk)
    assert desk.run("rogue", exits=3)["reason"] == "shrink"
    assert desk.run()["status"] == "promoted"


def test_uncommitted_words_are_guarded_on_any_page_unless_a_run_wrote_them(desk):
    desk.automation(run=f'echo "as of $AUTO_RUN x$AUTO_RUN" > {STATUS}', wiki_targets=["wiki/"])
    desk.automation("tidy", run=f"sed -i /plumber/d {PAGE}")
    desk.put(STATUS, "Call the plumber.\n")
    desk.put(PAGE, desk.text(PAGE) + "Call the plumber.\n")
    assert "100% of the words that are not committed" in desk.auto("run", "tidy", exits=3).stdout
    desk.auto("accept", desk.run(exits=3)["run"])
    assert desk.run()["uncommitted"] == [STATUS]
