"""A run's changes to pages and lines that a person has not committed."""

import json

import pytest
from support import ADD_FACT, GATE, PAGE, TOPIC

INBOX, NOTE = "wiki/inbox.md", "wiki/today.md"
FILE_THEM = f"grep '^- ' {INBOX} >> {PAGE}; sed -i '/^- /d' {INBOX}"


def committed(desk, words):
    return desk.git("log", "--all", "--format=%h", f"-S{words}").split()


def test_an_untracked_note_is_added_to_and_stays_untracked_until_it_is_undone(desk):
    desk.automation(run=f"echo agenda >> {NOTE}; {ADD_FACT}", wiki_targets=["wiki/"])
    desk.put(NOTE, "my secret\n")
    run = desk.run()
    assert (run["changed"], run["uncommitted"]) == ([NOTE, PAGE], [NOTE])
    assert (desk.text(NOTE), desk.uncommitted()) == ("my secret\nagenda\n", [f"?? {NOTE}"])
    assert "+agenda" in desk.json("show", run["run"])["diff"]
    desk.put(NOTE, desk.text(NOTE) + "later\n")
    desk.auto("undo", run["run"])
    assert (desk.text(NOTE), desk.text(PAGE), committed(desk, "my secret")) == ("my secret\nlater\n", TOPIC, [])


def test_a_line_added_below_a_draft_is_committed_without_it(desk):
    desk.automation(run=ADD_FACT)
    desk.put(PAGE, f"{TOPIC}my secret\n")
    facts = "".join(f"new {desk.run()['run']}\n" for _ in range(2))
    assert (desk.text(PAGE), desk.git("show", f"HEAD:{PAGE}")) == (f"{TOPIC}my secret\n{facts}", TOPIC + facts)


def test_only_the_edit_of_the_draft_line_stays_uncommitted(desk):
    desk.automation(run=f"sed -i 's/^my secrte$/my secret/' {PAGE}; {ADD_FACT}")
    desk.put(PAGE, TOPIC.replace("fact 3\n", "fact 3\nmy secrte\n"))
    fact = f"new {desk.run()['run']}\n"
    assert desk.text(PAGE) == TOPIC.replace("fact 3\n", "fact 3\nmy secret\n") + fact
    assert desk.git("show", f"HEAD:{PAGE}") == TOPIC + fact


@pytest.mark.parametrize("approval", ["auto", "ask"])
def test_moved_draft_lines_are_moved_and_undo_moves_them_back(desk, approval):
    desk.put(INBOX, "# Inbox\n")
    desk.automation(run=FILE_THEM, wiki_targets=["wiki/"], approval=approval)
    desk.put(INBOX, "# Inbox\n- my secret\n")
    run = desk.run(exits=None)["run"]
    if approval == "ask":
        desk.auto("accept", run)
    assert (desk.text(INBOX), desk.text(PAGE)) == ("# Inbox\n", f"{TOPIC}- my secret\n")
    desk.auto("undo", run)
    assert (desk.text(INBOX), desk.text(PAGE)) == ("# Inbox\n- my secret\n", TOPIC)
    assert committed(desk, "my secret") == []


def test_a_moved_untracked_file_is_moved(desk):
    desk.automation(run=f"mv {NOTE} wiki/filed.md", wiki_targets=["wiki/"])
    desk.put(NOTE, "my secret\n")
    run = desk.run()
    assert (run["status"], desk.uncommitted(), committed(desk, "my secret")) == ("promoted", ["?? wiki/filed.md"], [])
    desk.auto("undo", run["run"])
    assert (desk.uncommitted(), desk.text(NOTE)) == ([f"?? {NOTE}"], "my secret\n")


def test_committed_lines_moved_into_a_draft_stay_on_the_branch(desk):
    desk.put(INBOX, "# Inbox\n- a thought\n")
    desk.automation(run=FILE_THEM.replace(PAGE, NOTE), wiki_targets=["wiki/"])
    desk.put(NOTE, "# Today\n")
    assert desk.run()["uncommitted"] == [INBOX, NOTE]
    assert (desk.text(INBOX), desk.text(NOTE)) == ("# Inbox\n", "# Today\n- a thought\n")
    assert "a thought" in desk.git("show", f"HEAD:{INBOX}")


def test_a_draft_line_that_was_edited_meanwhile_holds_the_whole_run(desk):
    desk.put(INBOX, "# Inbox\n")
    desk.automation(run=f"{FILE_THEM}; {GATE}", wiki_targets=["wiki/"])
    desk.put(INBOX, "# Inbox\n- a thought\n")
    process = desk.spawn("run", "task", "--json")
    desk.await_gate()
    desk.put(INBOX, "# Inbox\n- a better thought\n")
    desk.open_gate()
    assert json.loads(desk.wait(process, 3).stdout)["reason"] == "conflict"
    assert (desk.text(INBOX), desk.text(PAGE)) == ("# Inbox\n- a better thought\n", TOPIC)


def test_a_persons_edit_of_the_memory_outlives_a_failure_and_a_run_that_never_saw_it(desk):
    remember = """echo '{"memory": {"by": "run"}}' > "$AUTO_RESULT\""""
    desk.automation(run=f'[ -e "$OUTSIDE/fail" ] && exit 3; {GATE}; {remember}')
    desk.open_gate()
    desk.run()
    desk.put("state.json", desk.text("state.json").replace('"run"', '"me"'))
    (desk.outside / "fail").touch()
    desk.run(exits=1)
    assert (desk.state()["memory"], desk.state()["last_status"]) == ({"by": "me"}, "failed")

    for file in desk.outside.iterdir():
        file.unlink()
    process = desk.spawn("run", "task")
    desk.await_gate()
    desk.put("state.json", desk.text("state.json").replace('"me"', '"me again"'))
    desk.open_gate()
    desk.wait(process)
    assert desk.state()["memory"] == {"by": "me again"}
    desk.run()
    assert (desk.state()["memory"], desk.uncommitted()) == ({"by": "run"}, [])


def test_ledgers_deleted_on_disk_come_back_whole(desk):
    desk.automation(run=ADD_FACT)
    first = desk.run()["run"]
    for path in ("state.json", "wiki/log.md", "wiki/index.md"):
        (desk.root / path).unlink()
    desk.run()
    assert (first in desk.text("wiki/log.md"), desk.uncommitted()) == (True, [])


def test_a_draft_line_that_was_deleted_meanwhile_is_not_brought_back_by_its_move(desk):
    desk.put(INBOX, "# Inbox\n")
    desk.automation(run=FILE_THEM, wiki_targets=["wiki/"], approval="ask")
    desk.put(INBOX, "# Inbox\n- my secret\n")
    run = desk.run(exits=3)["run"]
    desk.put(INBOX, "# Inbox\n")
    assert f"{INBOX} no longer has a line" in desk.auto("accept", run, exits=2).stderr
    assert (desk.text(PAGE), committed(desk, "my secret")) == (TOPIC, [])


def test_undoing_a_move_of_draft_lines_that_were_committed_since_is_committed(desk):
    desk.put(INBOX, "# Inbox\n")
    desk.automation(run=FILE_THEM, wiki_targets=["wiki/"])
    desk.put(INBOX, "# Inbox\n- my idea\n")
    run = desk.run()["run"]
    desk.commit()
    desk.auto("undo", run)
    assert (desk.text(INBOX), desk.text(PAGE), desk.uncommitted()) == ("# Inbox\n- my idea\n", TOPIC, [])
