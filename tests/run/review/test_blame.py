from support import ADD_FACT, PAGE


def authors(desk, page=PAGE):
    return {each["text"]: each["run"] for each in desk.json("blame", page) if each["run"]}


def test_a_line_stays_its_runs_through_decisions_moves_and_pruning(desk):
    desk.automation(run=f"echo 'alpha beta gamma delta' >> {PAGE}; echo 'opened in 1931' >> {PAGE}", approval="ask")
    desk.automation("edit", run=f"sed -i 's/fact 7/fact seven/; s/1931/1913/' {PAGE}")
    first = desk.run(exits=3, at="2026-01-01T10:00")["run"]
    assert authors(desk) == {}
    desk.auto("accept", first)
    second = desk.run("edit")["run"]
    assert authors(desk) == {"alpha beta gamma delta": first, "opened in 1913": second, "fact seven": second}
    desk.auto("undo", second)
    assert authors(desk) == {"alpha beta gamma delta": first, "opened in 1931": first}

    desk.git("mv", PAGE, "wiki/moved.md")
    desk.put("wiki/moved.md", desk.text("wiki/moved.md").replace("beta gamma", "beta\n- gamma").replace("1931", "1932"))
    reflowed = {"alpha beta": first, "- gamma delta": first}
    assert authors(desk, "wiki/moved.md") == reflowed
    desk.commit()
    desk.auto("prune", "--older-than", "30d")
    assert authors(desk, "wiki/moved.md") == reflowed
    assert f"{first} 44 | alpha beta" in desk.auto("blame", "moved.md", cwd=desk.root / "wiki").stdout
    assert authors(desk, "Moved") == reflowed
    assert "There is no page ../outside" in desk.auto("blame", "../outside", exits=2).stderr


def test_whatever_reads_a_shallow_history_says_so(desk):
    desk.automation()
    for is_shallow in (False, True):
        told = [desk.auto("blame", PAGE).stderr, desk.auto("suggest").stderr, desk.auto("prompt", "task").stdout]
        assert ["is a shallow clone" in each for each in told] == [is_shallow] * 3
        desk.put(".git/shallow", desk.head() + "\n")


def test_a_persons_lines_in_an_amended_or_squashed_commit_are_theirs(desk):
    desk.automation(run=ADD_FACT)
    start, first = desk.head(), desk.run()["run"]
    desk.put(PAGE, desk.text(PAGE) + "mine\n")
    desk.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert authors(desk) == {f"new {first}": first}
    second = desk.run()["run"]
    desk.git("reset", "--soft", start)
    desk.commit("Squash")
    assert authors(desk) == {f"new {run}": run for run in (first, second)}
