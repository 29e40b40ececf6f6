import shutil

import pytest
from support import ADD_FACT, PAGE, TOPIC


def assert_lands(desk):
    before = desk.text(PAGE)
    receipt = desk.run()
    assert (receipt["status"], receipt["commit"]) == ("promoted", desk.head())
    assert desk.text(PAGE) == desk.git("show", f"HEAD:./{PAGE}") == f"{before}new {receipt['run']}\n"
    assert desk.uncommitted() == []
    return receipt


def test_a_linked_worktree_lands_on_its_own_branch(desk):
    desk.automation(run=ADD_FACT)
    main, start = desk.root, desk.head()
    desk.git("worktree", "add", "-b", "side", str(desk.outside / "side"))
    desk.git("worktree", "move", str(desk.outside / "side"), str(desk.outside / "moved"))
    desk.root = desk.outside / "moved"

    assert_lands(desk)

    desk.root = main
    assert (desk.head(), desk.uncommitted(), desk.json("history")) == (start, [], [])
    assert len(desk.git("worktree", "list").splitlines()) == 2


def test_two_workspaces_in_one_repository_keep_their_own_records(make_desk):
    desk = make_desk(folder="teams/a [1]")
    desk.automation(run=f"{ADD_FACT}; echo stray > ../stray.md")
    roots = [desk.root, shutil.copytree(desk.root, desk.top / "b")]
    desk.commit()

    for process in [desk.spawn("run", "task", cwd=root) for root in roots]:
        desk.wait(process)

    for desk.root in roots:
        (receipt,) = desk.json("history")
        assert desk.text(PAGE) == f"{TOPIC}new {receipt['run']}\n"
        assert receipt["refused"] == ["../stray.md"]
    assert desk.uncommitted() == []


def test_a_submodule_is_never_written_but_may_be_a_workspace(make_desk):
    inner, desk = make_desk(), make_desk()
    inner.automation(run=ADD_FACT)
    desk.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.top), "wiki/shared")
    desk.automation(run=f"{ADD_FACT}; echo x > wiki/shared/new.md", wiki_targets=["wiki/"])

    assert assert_lands(desk)["refused"] == ["wiki/shared/new.md"]

    desk.root = desk.top = desk.root / "wiki/shared"
    assert_lands(desk)


def test_the_first_commit_can_be_a_runs(make_desk):
    desk = make_desk(commit=False)
    desk.automation(run="echo '# New' > wiki/new.md", wiki_targets=["wiki/"], commit=False)
    desk.git("add", PAGE)

    assert desk.run()["changed"] == ["wiki/new.md"]
    assert desk.uncommitted() == [f"A  {PAGE}", "?? automations/task.md"]
    assert desk.git("rev-list", "--count", "HEAD") == "1\n"


def test_sha256_lands_holds_and_accepts(make_desk):
    desk = make_desk(init=["--object-format=sha256"])
    desk.automation(run=ADD_FACT)
    desk.automation("ask", run=f"rm {PAGE}")
    assert len(assert_lands(desk)["commit"]) == 64

    desk.auto("accept", desk.run("ask", exits=3)["run"])

    assert not (desk.root / PAGE).exists()
    assert desk.uncommitted() == []


def test_reftable_lands_and_waits_for_a_cherry_pick(make_desk):
    if "--ref-format" not in make_desk().git("init", "-h", check=False):
        pytest.skip("reftable needs git 2.45")
    desk = make_desk(init=["--ref-format=reftable"], commit=False)
    desk.automation("first", run="echo '# New' > wiki/new.md", wiki_targets=["wiki/"], commit=False)
    assert desk.run("first")["changed"] == ["wiki/new.md"]
    desk.automation(run=f"git log --oneline && {ADD_FACT}")
    assert_lands(desk)
    for words in ("one", "two"):
        desk.put("note.md", words)
        desk.commit()

    desk.git("cherry-pick", "HEAD^", check=False)

    assert "in the middle of a cherry-pick" in desk.auto("run", "task", exits=75).stderr


def test_a_shallow_clone_knows_earlier_runs_and_lands_more(desk):
    desk.automation(run=f"git log --oneline && {ADD_FACT}")
    first = desk.run()
    desk.git("clone", "--depth=1", desk.top.as_uri(), str(desk.outside / "clone"))
    desk.root = desk.top = desk.outside / "clone"

    second = assert_lands(desk)

    assert [receipt["run"] for receipt in desk.json("history")] == [second["run"], first["run"]]


@pytest.mark.parametrize("setting", ["core.splitIndex", "feature.manyFiles", "core.ignoreStat", "commit.gpgSign"])
def test_git_settings_and_hooks_do_not_get_in_the_way(desk, setting):
    desk.git("config", setting, "true")
    desk.automation(run=ADD_FACT, commit=False)
    desk.git("add", "--all")
    desk.git("commit", "--no-gpg-sign", "--message", "Add")
    desk.install("hook", ': > "$OUTSIDE/hooked"; exit 1')
    for hook in ("reference-transaction", "post-checkout", "pre-commit"):
        (desk.root / ".git/hooks" / hook).symlink_to(desk.bin / "hook")
    desk.git("config", "hook.mine.command", "hook")
    for event in ("reference-transaction", "post-index-change"):
        desk.git("config", "--add", "hook.mine.event", event)
    config = desk.text(".git/config")

    assert_lands(desk)

    assert not (desk.outside / "hooked").exists()
    assert desk.text(".git/config") == config
