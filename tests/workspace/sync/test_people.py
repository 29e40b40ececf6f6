"""Sync in a clone that a person is using."""

import re
import shutil
import subprocess
import threading

import pytest
from support import ADD_FACT, PAGE, TOPIC
from workspace.sync.machines import EDIT, LOG, assert_ledgers_are_true, edits, history, logged, offline, rewrite


@pytest.fixture
def pair(fleet):
    fleet.first.automation(run=EDIT)
    return fleet.first, fleet.clone()


def test_unpushed_commits_are_joined_but_neither_rewritten_nor_published(fleet, pair):
    laptop, server = pair
    laptop.put("wiki/diary.md", "# Secret\n")
    rewrite(laptop, 10, "a secret")
    laptop.commit()
    buried = offline(fleet, laptop, 3)
    rewrite(laptop, 3, "fact 3, corrected")
    laptop.commit()
    mine, theirs = laptop.head(), edits(server, 30)
    last = edits(laptop, 20)

    assert fleet.runs() == [theirs, buried, last]
    assert "secret" not in fleet.git("log", "--patch", "--all").lower()
    assert laptop.git("rev-parse", "HEAD^1", "HEAD^2").split() == [mine, fleet.head()]
    assert laptop.text(PAGE) == fleet.text(PAGE).replace(f"fact 3 by {buried}", "fact 3, corrected").replace(
        "fact 10", "a secret"
    )
    assert "diary" in laptop.text("wiki/index.md")
    assert "Not pushed: 2 commits of yours" in laptop.auto("sync").stdout

    laptop.git("push", "--quiet")
    server.auto("sync")
    assert_ledgers_are_true(server, [theirs, buried, last])
    assert history(laptop) == history(server) == history(fleet.clone())
    assert server.json("rebuild")["changed"] == []


def test_commits_that_clash_with_the_remote_stall_no_run_and_a_patch_does_not_quote_them(fleet, pair):
    laptop, server = pair
    rewrite(laptop, 3, "fact 3 is a secret")
    laptop.commit()
    mine, theirs = laptop.head(), edits(server, 3)
    fitting = edits(laptop, 20)
    laptop.automation("shout", run=f"sed -i 's/^fact 3 .*/&!/' {PAGE}", drafts="public", commit=False)
    clashing = laptop.run("shout")["run"]
    laptop.auto("undo", fitting)
    assert fleet.runs() == [theirs, fitting, clashing]
    assert "secret" not in fleet.git("log", "--patch", "--all")
    assert "do not merge with origin/main" in laptop.auto("sync", exits=1).stderr

    laptop.git("merge-base", "--is-ancestor", mine, "HEAD")
    assert "is not on this machine" in server.auto("accept", clashing, exits=2).stderr
    assert [run[:3] for run in history(server)[:2]] == [(clashing, "held", None), (fitting, "promoted", "undone")]
    assert_ledgers_are_true(server, [theirs, fitting, clashing, fitting])


def test_deletions_renames_and_links_are_joined(fleet):
    laptop = fleet.first
    laptop.put("attic/old.md", "old\n")
    laptop.put("wiki/other.md", TOPIC.replace("fact", "other"))
    laptop.automation(run="echo made > wiki/made.md", wiki_targets=["wiki/made.md"])
    server = fleet.clone()
    offline(fleet, laptop, 0)
    laptop.git("mv", "wiki/made.md", "wiki/mine.md")
    laptop.git("mv", PAGE, "wiki/renamed.md")
    laptop.put("wiki/other.md", laptop.text("wiki/other.md") + "mine\n")
    shutil.rmtree(laptop.root / "attic")
    laptop.put("attic", "now a file\n")
    laptop.commit()
    rewrite(server, 3, "theirs")
    server.git("mv", "wiki/other.md", "wiki/moved.md")
    (server.root / "link").symlink_to("wiki")
    server.put("tool.sh", "true\n")
    (server.root / "tool.sh").chmod(0o755)
    server.commit()
    server.git("push", "--quiet")

    laptop.auto("sync")
    assert laptop.uncommitted() == []
    assert {page.stem for page in laptop.root.glob("wiki/*")} == {"index", "log", "mine", "moved", "renamed"}
    assert (laptop.text("wiki/renamed.md"), laptop.text("attic")) == (server.text(PAGE), "now a file\n")
    assert laptop.text("link/moved.md").endswith("other 39\nmine\n")
    assert (laptop.root / "tool.sh").stat().st_mode & 0o100


def test_a_commit_that_git_would_not_check_out_is_not_brought_in(fleet, pair):
    _, server = pair
    before = server.head()
    folder = [line for line in fleet.git("ls-tree", "main").splitlines() if line.endswith("\twiki")]
    listing = fleet.git("ls-tree", "main") + folder[0].replace("\twiki", "\t.git\n")
    make_tree = ["git", "--git-dir", str(fleet.remote), "mktree"]
    tree = subprocess.run(make_tree, input=listing, env=server.env, text=True, capture_output=True).stdout.strip()
    fleet.git("update-ref", "refs/heads/main", fleet.git("commit-tree", "-p", "main", "-m", "Odd", tree).strip())

    assert ".git/topic.md" in server.auto("sync", exits=1).stderr
    assert (server.head(), (server.top / ".git/topic.md").exists()) == (before, False)


@pytest.mark.parametrize("converted", [False, True])
def test_uncommitted_staged_untracked_and_ignored_work_survives(fleet, converted):
    server = fleet.first
    rot13 = ["filter.rot.clean=tr a-z n-za-m", "filter.rot.smudge=tr a-z n-za-m"]
    if converted:
        for setting in rot13:
            server.git("config", *setting.split("="))
        server.put(".gitattributes", "topic.md filter=rot\n")
        server.git("add", "--renormalize", ".")
    server.automation(run=EDIT.replace("$FACT$", "$FACT\\>"))
    edits(server, 0)
    laptop = fleet.clone(*(f"--config={setting}" for setting in [*rot13, "core.autocrlf=true"] if converted))
    end = "\r\n" if converted else "\n"
    ours = offline(fleet, laptop, 20)
    rewrite(laptop, 10, "staged")
    laptop.git("add", PAGE)
    rewrite(laptop, 15, "unstaged")
    laptop.put(LOG, laptop.text(LOG).replace("# Log", f"# Log{end}{end}My words."))
    laptop.put("draft.md", "draft")
    laptop.put(".git/info/exclude", "local.txt\n")
    laptop.put("local.txt", "mine")
    before, page = laptop.uncommitted(), laptop.text(PAGE)
    theirs = edits(server, 30)
    server.put("local.txt", "theirs")
    server.commit()
    server.git("push", "--quiet")

    assert "local.txt" in laptop.auto("sync", exits=1).stderr
    assert (laptop.text("local.txt"), laptop.text(PAGE), fleet.runs()[1:]) == ("mine", page, [theirs, ours])
    (laptop.root / "local.txt").unlink()
    laptop.auto("sync")
    assert (laptop.head(), laptop.uncommitted()) == (fleet.head(), before)
    assert laptop.text(PAGE) == page.replace("fact 30", f"fact 30 by {theirs}")
    staged = laptop.git("cat-file", "--filters", f":{PAGE}").replace("\r", "")
    assert staged == laptop.text(PAGE).replace("unstaged", "fact 15").replace("\r", "")
    assert laptop.text(LOG) == fleet.text(LOG).replace("# Log", "# Log\n\nMy words.").replace("\n", end)


def test_a_tool_that_commits_everything_without_pause_stalls_and_reverts_nothing(fleet, pair):
    laptop, server = pair
    stop, saves = threading.Event(), []

    def commit_everything():
        while not stop.wait(0.03):
            saves.append(f"thought {len(saves)}\n")
            laptop.put("diary.md", "".join(saves))
            laptop.git("add", "--all", check=False)
            laptop.git("commit", "--quiet", "--message", "Backup", check=False)

    tool = threading.Thread(target=commit_everything)
    tool.start()
    try:
        runs = [edits(desk, 3 * number) for number, desk in enumerate([server, laptop, server, laptop])]
    finally:
        stop.set()
        tool.join()
    assert fleet.runs() == runs
    assert "thought" not in fleet.git("log", "--patch", "--all")
    assert (laptop.text(PAGE), laptop.text("diary.md")) == (fleet.text(PAGE), "".join(saves))
    assert laptop.text("state.json") == fleet.text("state.json")
    assert_ledgers_are_true(laptop, runs)


def test_publishing_all_sends_a_persons_commits_unless_a_hook_objects(make_fleet):
    fleet = make_fleet(publish="all")
    laptop = fleet.first
    laptop.automation(run=EDIT)
    server = fleet.clone()
    laptop.put("draft.md", "draft\n")
    laptop.commit()
    laptop.git("config", "push.gpgSign", "true")
    mine = laptop.head()
    laptop.put(".git/hooks/pre-push", "#!/bin/sh\nread _ new _ old; git diff --quiet $old $new -- 'dra*.md'\n")
    (laptop.top / ".git/hooks/pre-push").chmod(0o755)
    runs = [edits(laptop, 3), edits(server, 30)]
    assert fleet.runs() == runs
    (laptop.top / ".git/hooks/pre-push").unlink()
    assert laptop.json("sync")["kept"] == 0
    assert laptop.git("rev-parse", "HEAD", "HEAD^1").split() == [fleet.head(), mine]


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_pulling_by_hand_merges_the_ledgers_and_doubles_no_run(fleet, how):
    laptop = fleet.first
    laptop.automation("other", run=EDIT, commit=False)
    laptop.automation(run=EDIT)
    server = fleet.clone()
    laptop.auto("init", "--merge-driver")
    laptop.commit()
    runs = [offline(fleet, laptop, 3)]
    laptop.put("diary.md", "mine\n")
    laptop.commit()
    runs += [edits(server, 10, "other")]
    laptop.auto("sync")  # the first run is now both below the person's commit, and on the remote
    runs += [offline(fleet, laptop, 20), edits(server, 30, "other")]

    laptop.git("pull", "--quiet", "--no-edit", how)
    laptop.git("push", "--quiet")
    assert "In step" in laptop.auto("sync").stdout
    assert_ledgers_are_true(laptop, runs)
    assert logged(laptop.text(LOG))[:2] == runs[1::-1]
    assert (laptop.state()["last_run_id"], laptop.state("other")["last_run_id"]) == (runs[2], runs[3])
    assert [laptop.text(PAGE).count(run) for run in runs] == [1] * 4
    assert sorted(run[0] for run in history(laptop)) == sorted(runs)
    assert not list(laptop.top.glob(".git/auto/outbox/*"))


def test_a_run_that_one_machine_accepted_and_another_rejected_counts_as_accepted(fleet):
    laptop = fleet.first
    laptop.automation(run=EDIT, approval="ask")
    server = fleet.clone()
    run = edits(laptop, 3, exits=3)
    fleet.cut_off(laptop)
    laptop.auto("accept", run)
    laptop.commit("On top of the decision")
    server.auto("reject", run, at="2040-01-01T09:00")
    fleet.reconnect(laptop)
    laptop.auto("sync")
    assert (run in laptop.text(PAGE), history(laptop)[0][2]) == (True, "accepted")


def test_pushed_runs_that_a_person_squashed_are_joined_once(fleet):
    laptop = fleet.first
    laptop.automation(run=ADD_FACT)
    server = fleet.clone()
    facts = "".join(f"new {laptop.run()['run']}\n" for _ in range(2))
    later = f"new {server.run()['run']}\n"
    laptop.git("reset", "--soft", "HEAD~2")
    laptop.put(PAGE, f"{TOPIC}{facts}mine\n")
    laptop.commit("Squash")
    laptop.auto("sync")
    assert laptop.text(PAGE) == f"{TOPIC}{facts}{later}mine\n"
    server.put(PAGE, f"{TOPIC}{later}")
    server.commit()
    server.git("push", "--quiet")
    laptop.auto("sync")
    assert laptop.text(PAGE) == f"{TOPIC}{later}mine\n"
    laptop.git("reset", "--hard", server.head())
    assert len(history(laptop)) == 3


def test_a_run_that_took_a_reverted_outputs_name_is_joined_once(fleet):
    laptop = fleet.first
    laptop.automation(run="echo Done.")
    fleet.clone()
    laptop.run()
    laptop.git("revert", "--no-edit", "HEAD")
    kept = [laptop.run()["run"]]
    laptop.put("diary.md", "Mine.")
    laptop.git("add", "diary.md")
    laptop.git("commit", "--amend", "--no-edit")
    kept.append(laptop.run()["run"])
    laptop.auto("sync")
    receipts = laptop.git("grep", "-h", "^run: ", "HEAD", "--", "outputs")
    assert sorted(re.findall("[0-9a-f]{12}", receipts)) == sorted(kept)
