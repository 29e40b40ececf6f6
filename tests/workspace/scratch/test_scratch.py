import shutil

import pytest
from support import ADD_FACT, GATE, PAGE, TOPIC, until

LOOK = "find . -name .git -prune -o -name .auto -prune -o -print | grep -v outputs | sort; ls -ld wiki | cut -c-10"


@pytest.mark.parametrize(
    "mess",
    [
        f"echo '* text eol=crlf' > wiki/.gitattributes; echo x >> {PAGE}",
        "echo '*' > .gitignore; mkdir -p a/b empty; echo x > a/b/c; git init -q a; git init -q wiki; chmod 555 wiki",
        "git stash -q; git config --global user.name x; git branch -m other; git tag t; rm -rf .git wiki",
        'rm -rf wiki .auto outputs; for name in wiki .auto outputs; do ln -s "$OUTSIDE" $name; done',
        'here=$PWD; cd ..; rm -rf "$here"; ln -s "$OUTSIDE" "$here"',
    ],
    ids=["attributes", "junk", "git", "links", "no checkout"],
)
def test_nothing_that_a_run_leaves_reaches_the_next_run_or_the_person(desk, mess):
    desk.automation("mess", run=mess, wiki_targets=[])
    desk.automation(run=f"{LOOK}; git branch --show-current; {ADD_FACT}")
    (desk.outside / "keep").write_text("mine")
    desk.put("draft.md", "mine\n")
    config = desk.text(".git/config")

    desk.run("mess", exits=None)
    receipt = desk.run()

    seen = "./automations/task.md ./draft.md ./state.json ./wiki ./wiki/index.md ./wiki/log.md ./wiki/topic.md"
    expected = [".", "./automations", "./automations/mess.md", *seen.split(), "drwxr-xr-x", "main"]
    assert desk.text(receipt["output"]).rpartition("-->")[2].split() == expected
    assert desk.text(PAGE) == f"{TOPIC}new {receipt['run']}\n"
    assert desk.git("for-each-ref", "--format=%(refname)") == "refs/heads/main\n"
    assert (desk.uncommitted(), desk.text(".git/config")) == (["?? draft.md"], config)
    assert [file.name for file in desk.outside.iterdir()] == ["keep"]


def test_a_run_sees_drafts_but_not_ignored_files_and_survives_a_cleared_cache(desk):
    desk.put(".gitignore", "*.key\n")
    desk.put("gone.md", "gone\n")
    desk.automation(run="cat *.md *.key 2> /dev/null; true")
    desk.put("draft.md", "draft\n")
    desk.put("private.key", "private\n")
    (desk.root / "gone.md").unlink()

    for _ in range(2):
        assert desk.text(desk.run()["output"]).rpartition("-->")[2].split() == ["draft"]
        shutil.rmtree(next(desk.home.rglob("checkouts")))


def test_the_pool_is_bounded_and_prune_shrinks_it(desk):
    def checkouts():
        return len(list(desk.home.glob("**/checkouts/*/*")))

    for number in range(6):
        desk.automation(f"task-{number}", run=f': > "$OUTSIDE/in-$AUTO_SLUG"; {GATE}')
    processes = [desk.spawn("run", f"task-{number}") for number in range(6)]
    until(lambda: len(list(desk.outside.glob("in-*"))) == 6)
    assert checkouts() == 6

    processes[0].kill()
    desk.open_gate()
    for process in processes:
        desk.wait(process, None)
    assert checkouts() <= 5
    desk.auto("prune", "--older-than", "90d")
    assert checkouts() == 1


def test_gits_own_gc_gets_its_turn(desk):
    desk.automation(run=ADD_FACT)
    for _ in range(3):
        desk.commit()
        desk.git("repack", "--quiet")
    desk.git("config", "gc.autoPackLimit", "2")

    desk.run()

    until(lambda: len(list(desk.root.glob(".git/objects/pack/*.pack"))) <= 2)
    until(lambda: not (desk.root / ".git/gc.pid").exists())
    assert desk.run()["status"] == "promoted"


def test_a_run_that_first_lands_another_gets_the_checkout_of_the_new_commit(desk):
    desk.automation("first", run=ADD_FACT)
    desk.automation(run=f"tail -1 {PAGE}")
    desk.run()
    desk.git("bisect", "start")
    waiting = desk.run("first", exits=75)["run"]
    desk.git("bisect", "reset")
    desk.auto("run", "nothing", exits=2)
    assert desk.run()["summary"] == f"new {waiting}"
    assert [file.name for file in desk.top.glob(".git/auto/checkouts/*/*.held")] == ["0.held"]


@pytest.mark.parametrize("folder", ["", "vault"])
@pytest.mark.parametrize(
    ("source", "seen"),
    [
        ("raw/", "raw/a.key raw/cloned/b.key raw/own/deep/c.key raw/own/d.key"),
        ("raw/own/deep", "raw/own/deep/c.key"),
        ("raw/*/*.key", "raw/cloned/b.key raw/own/d.key"),
        ("outputs/2020-01-01", "outputs/2020-01-01/e.key"),
    ],
)
def test_a_source_is_in_the_checkout_whole_and_nothing_else_that_git_leaves_out(make_desk, folder, source, seen):
    desk = make_desk(folder=folder)
    desk.put(".gitignore", "*.key\nown/\n")
    desk.automation(run="echo $(find . -name '*.key' | cut -c3-)", sources=[source])
    for name in ("raw/a", "raw/cloned/b", "raw/own/deep/c", "raw/own/d", "outputs/2020-01-01/e", "own/f", "wiki/g"):
        desk.put(f"{name}.key", "Mine.\n")
    desk.git("init", "--quiet", str(desk.root / "raw/cloned"))
    (desk.root / "raw/link.key").symlink_to(desk.root / "own")
    assert sorted(desk.run()["summary"].split()) == sorted(seen.split())
