"""Why changes are held, and which reason comes first."""

import pytest
from support import ADD_FACT, PAGE, TOPIC

from mdauto.contract.model import Contract, Promote
from mdauto.contract.targets import Targets
from mdauto.run.judge.criteria import first_objection
from mdauto.workspace.record.outcome import PageChange


def objection(*changes, always=None, **promote):
    contract = Contract("automations/task.md", "", "", "task", "Task", 0, promote=Promote(**promote))
    pages = [PageChange(path, *(None if text is None else text.encode() for text in both)) for path, *both in changes]
    return first_objection(contract, pages, Targets(["**"]), always) or (None, None)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (TOPIC, None, "shrink"),
        (TOPIC, TOPIC[:100], "shrink"),
        (TOPIC, TOPIC[:200], None),
        ("line\n" * 19, "", None),
        ("line\n" * 20, "", "shrink"),
        (TOPIC, TOPIC.replace("Topic", "a: b"), "broken-page"),
        (TOPIC, TOPIC.replace("Topic\n---", "Topic"), "broken-page"),
        (TOPIC, "News\n" + TOPIC, "broken-page"),
        (None, "---\n- a list\n---\n", "broken-page"),
        (TOPIC, TOPIC + "<<<<<<< HEAD\n", "broken-page"),
        (TOPIC, TOPIC + "Heading\n=======\n", None),
        ("---\na: b: c\n---\n", "---\na: b: c\nd: e\n---\n", None),
    ],
)
def test_a_change_to_one_page(before, after, reason):
    assert objection((PAGE, before, after))[0] == reason


def test_broken_frontmatter_is_placed():
    assert objection((PAGE, TOPIC, TOPIC.replace("Topic", "a: b")))[1].endswith("on line 2.")


def test_a_rename_is_not_a_deletion():
    moved = [(PAGE, TOPIC, None), ("wiki/new.md", None, TOPIC + "more\n")]
    assert objection(*moved)[0] is None
    assert objection(*moved, ("wiki/twin.md", TOPIC, None))[0] == "shrink"
    assert objection((PAGE, TOPIC, None), ("wiki/new.md", None, "other\n"))[0] == "shrink"


def test_the_first_reason_that_applies_is_given():
    changes = [(PAGE, TOPIC, None), ("wiki/a.md", None, "<<<<<<< x\n"), ("AGENTS.md", None, "x")]
    assert objection(*changes, max_pages=2)[0] == "shrink"
    assert objection(*changes, max_pages=2, max_shrink=1)[0] == "too-many-pages"
    assert objection(*changes, max_pages=3, max_shrink=1, always="Asked.")[0] == "broken-page"
    assert objection(changes[2])[0] == "review"


def test_the_check_sees_only_what_could_land_and_comes_first(desk):
    desk.automation(
        run=f"{ADD_FACT}; echo x > stray", promote={"check": f"grep -q new {PAGE} && test ! -e stray && touch made"}
    )
    assert desk.run()["changed"] == [PAGE]
    desk.automation(run=f"rm {PAGE}", approval="ask", promote={"check": r"printf '%s\n' 'no \[sources]' >&2; exit 4"})
    said = desk.auto("run", "task", exits=3).stdout
    assert "held (check)" in said
    assert "`promote.check` exited with 4.\n    no \\[sources]\n" in said
    desk.automation(run=ADD_FACT, timeout="2s", promote={"check": "sleep 600"})
    assert desk.run(exits=3)["reason"] == "check"


def test_a_judge_that_gives_no_verdict_holds(desk):
    desk.install("helper", f"cat > /dev/null; {ADD_FACT}; echo 'pass'")
    desk.settings(agents={"helper": {"command": ["helper"]}})
    desk.automation(agents=["helper"], approval="ask", promote={"judge": "Each fact has a source."})
    assert desk.run(exits=3)["reason"] == "judge"


def test_a_change_that_builds_on_a_draft_is_held_privately_until_that_is_committed(desk):
    desk.automation(run=ADD_FACT)
    desk.put(PAGE, TOPIC + "private draft\n")
    run = desk.run(exits=3)
    assert run["reason"] == "conflict"
    assert "private draft" not in desk.git("log", "--patch")
    assert "Nothing was changed" in desk.auto("accept", run["run"], exits=2).stderr
    desk.commit()
    desk.auto("accept", run["run"])
    assert desk.text(PAGE) == f"{TOPIC}private draft\nnew {run['run']}\n"
