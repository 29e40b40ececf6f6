import json
import os
import shutil
import threading
from contextlib import contextmanager

import pytest
from support import ADD_FACT, GATE, PAGE, TALLY, TOPIC

LEDGERS = ("state.json", "wiki/log.md", "wiki/index.md")


def edit(desk, path, old, new):
    assert old in desk.text(path)
    desk.put(path, desk.text(path).replace(old, new, 1))


def persons_lines(desk, *flags):
    return [line for line in desk.git("diff", "--unified=0", *flags).splitlines() if line[0] in "+-"]


@contextmanager
def repeating(action):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_edits_in_the_page_and_ledgers_stay_as_uncommitted_as_they_were(desk):
    desk.automation(run=f"{ADD_FACT}; echo '# New' > wiki/$AUTO_RUN.md", wiki_targets=["wiki/"])
    desk.run()
    edit(desk, PAGE, "fact 2\n", "private staged\n")
    edit(desk, "wiki/log.md", "\n", "\nprivate staged\n")
    desk.git("add", "--all")
    edit(desk, PAGE, "fact 20\n", "private unstaged\n")
    edit(desk, "wiki/index.md", "\n", "\nprivate unstaged\n")
    edit(desk, "state.json", "{\n", '{\n  "private": 1,\n')
    desk.put("wiki/private.md", "untracked\n")
    (desk.root / PAGE).chmod(0o600)
    before = persons_lines(desk), persons_lines(desk, "--cached"), desk.uncommitted()

    receipt = desk.run()

    assert receipt["status"] == "promoted"
    assert (persons_lines(desk), persons_lines(desk, "--cached"), desk.uncommitted()) == before
    assert desk.git("grep", "private", "HEAD", check=False) == ""
    assert all(receipt["run"] in desk.text(path) for path in (PAGE, *LEDGERS))
    assert (desk.root / PAGE).stat().st_mode & 0o777 == 0o600


def test_ledgers_that_were_never_committed_keep_their_text_out_of_the_commit(desk):
    desk.automation(run=ADD_FACT)
    desk.put("wiki/log.md", "private log\n")
    desk.put("wiki/index.md", "private index\n")
    desk.put("state.json", '{"private": true}')
    desk.git("add", "--intent-to-add", "state.json")

    assert desk.run()["status"] == "promoted"
    assert desk.git("grep", "private", "HEAD", check=False) == ""
    assert all("private" in desk.text(path) for path in LEDGERS)
    assert persons_lines(desk, "--cached") == []


@pytest.mark.parametrize(("flag", "tag"), [("--skip-worktree", "S"), ("--assume-unchanged", "h")])
def test_an_edit_hidden_from_git_stays_hidden(desk, flag, tag):
    desk.automation(run=ADD_FACT)
    desk.git("update-index", flag, PAGE)
    edit(desk, PAGE, "fact 2\n", "private\n")

    run = desk.run()["run"]

    assert desk.text(PAGE) == TOPIC.replace("fact 2\n", "private\n") + f"new {run}\n"
    assert desk.git("ls-files", "-v", PAGE) == f"{tag} {PAGE}\n"
    assert desk.uncommitted() == []


def test_files_outside_a_sparse_checkout_stay_outside(desk):
    desk.automation(run=ADD_FACT)
    first = desk.run()["run"]
    desk.git("sparse-checkout", "set", "automations", "outputs")

    second = desk.run()["run"]

    assert desk.uncommitted() == []
    assert not (desk.root / "wiki").exists()
    assert all(run in desk.git("show", f"HEAD:{path}") for run in (first, second) for path in (PAGE, "wiki/log.md"))


def test_a_committer_in_a_tight_loop_neither_reverts_a_run_nor_loses_a_line(desk):
    desk.automation(run=ADD_FACT)
    lines = []

    def commit_everything():
        lines.append(f"line {len(lines)}\n")
        desk.put("diary.md", "".join(lines))
        desk.git("add", "--all", check=False)
        desk.git("commit", "--message", "Backup", check=False)

    with repeating(commit_everything):
        runs = [desk.run()["run"] for _ in range(5)]

    desk.commit()
    assert desk.text(PAGE) == TOPIC + "".join(f"new {run}\n" for run in runs)
    assert desk.text("diary.md") == "".join(lines)
    assert set(desk.git("log", "--author=Owner", "--grep=Backup", "--format=", "--name-only").split()) == {"diary.md"}


def test_an_editor_that_keeps_appending_to_the_log_loses_nothing(desk):
    desk.automation(run=ADD_FACT)
    runs, typed, pause = [desk.run()["run"]], [], threading.Event()

    def type_a_line():
        typed.append(f"typed {len(typed)}")
        with (desk.root / "wiki/log.md").open("a") as stream:
            stream.write(f"{typed[-1]}\n")
        pause.wait(0.0003)

    with repeating(type_a_line):
        runs += [desk.run()["run"] for _ in range(4)]

    log = desk.text("wiki/log.md")
    assert sorted(line for line in log.splitlines() if line.startswith("typed")) == sorted(typed)
    assert [log.count(f"run `{run}`") for run in runs] == [1] * 5
    assert "typed" not in desk.git("show", "HEAD:wiki/log.md")


@pytest.mark.parametrize(("line", "merges"), [("fact 2\n", True), ("fact 39\n", False)])
def test_a_save_between_the_plan_and_the_commit_is_kept(desk, line, merges):
    desk.automation(run=f"sed -i 's/^fact 39$/checked/' {PAGE}")
    saved = TOPIC.replace(line, "saved\n")
    (desk.outside / "saved").write_text(saved)
    save = f'case "$*" in *update-ref*) mv "$OUTSIDE/saved" {PAGE};; esac'
    desk.install("git", f'{save}\nexec "{shutil.which("git")}" "$@"')

    desk.run()

    assert desk.git("show", f"HEAD:{PAGE}") == TOPIC.replace("fact 39", "checked")
    assert desk.text(PAGE) == (saved.replace("fact 39", "checked") if merges else saved)


def test_a_commit_in_mid_run_is_merged_and_a_clashing_one_holds_the_run(desk):
    desk.automation(run=f"sed -i '/^new /d' {PAGE}; {ADD_FACT}; {GATE}")
    for line, exits in (("fact 2\n", 0), ("new ", 3)):
        for gate in desk.outside.iterdir():
            gate.unlink()
        process = desk.spawn("run", "task", "--json")
        desk.await_gate()
        edit(desk, PAGE, line, "mine\n")
        desk.commit()
        mine = desk.text(PAGE)
        desk.open_gate()
        receipt = json.loads(desk.wait(process, exits).stdout)

        assert receipt["reason"] == ("conflict" if exits else None)
        assert desk.text(PAGE) == (mine if exits else f"{mine}new {receipt['run']}\n")
        assert desk.uncommitted() == []


def test_a_run_waits_for_the_branch_that_it_started_on(desk):
    desk.automation(run=f"{TALLY}; {ADD_FACT}; {GATE}")
    process = desk.spawn("run", "task")
    desk.await_gate()
    desk.git("switch", "--create", "other")
    desk.open_gate()

    assert "main" in desk.wait(process, 75).stderr
    desk.auto("index")
    assert desk.text(PAGE) == TOPIC
    desk.git("switch", "main")
    desk.auto("index")
    assert (desk.state()["last_status"], desk.tally(), desk.uncommitted()) == ("promoted", 1, [])


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("merge other", "merge --abort"),
        ("rebase other", "rebase --abort"),
        ("cherry-pick other", "cherry-pick --abort"),
        ("switch --detach", "switch main"),
    ],
)
def test_a_run_waits_for_what_git_is_in_the_middle_of(desk, begin, end):
    desk.automation(run=f"{TALLY}; {ADD_FACT}")
    desk.git("branch", "other")
    for branch in ("other", "main"):
        desk.git("switch", branch)
        desk.put("clash.md", branch)
        desk.commit()
    desk.git(*begin.split(), check=False)
    before = desk.head(), desk.uncommitted()

    pending = desk.run(exits=75)

    assert (pending["status"], desk.head(), desk.uncommitted()) == ("pending", *before)
    desk.git(*end.split())
    desk.auto("index")
    assert (desk.text(PAGE), desk.tally(), desk.uncommitted()) == (f"{TOPIC}new {pending['run']}\n", 1, [])


def test_a_foreign_lock_is_kept_and_waiting_runs_land_in_their_order(desk):
    desk.automation(run="echo report")
    desk.git("switch", "--detach")
    runs = [desk.run(exits=75)["run"] for _ in range(2)]
    desk.git("switch", "main")
    lock = desk.root / ".git/index.lock"
    lock.touch()
    os.utime(lock, (0, 0))

    assert "index.lock" in desk.auto("stop", "--all").stderr
    assert lock.exists()

    lock.unlink()
    desk.auto("index")
    assert [receipt["run"] for receipt in desk.json("history")] == runs[::-1]


@pytest.mark.parametrize("command", ["run task --json", "run task --due", "tick", "approve task --yes"])
def test_git_is_free_when_a_command_for_scripts_returns(desk, command):
    desk.automation(run=ADD_FACT, schedule="daily")
    desk.auto("index")
    trust = {} if "approve" in command else {"AUTO_TRUST": "committed"}
    process = desk.spawn(*command.split(), env=trust)
    assert process.wait(180) == 0
    assert not (desk.root / ".git/index.lock").exists()
    desk.wait(process)
    assert desk.text(PAGE) != TOPIC
