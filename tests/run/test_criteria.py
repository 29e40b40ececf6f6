"""Why changes are held, and which reason comes first."""

from collections import Counter

import pytest
from support import ADD_FACT, PAGE, TOPIC

from mdauto.contract.model import Contract, Promote
from mdauto.contract.targets import Targets
from mdauto.run.judge import damage
from mdauto.run.judge.criteria import first_objection
from mdauto.workspace.record.outcome import PageChange

PROSE = "".join(f"Sentence{number} is about matter{number}. " for number in range(40)) + "\n"
CHINESE = "".join(chr(0x4E00 + number * number % 499) for number in range(400))


class OnlyPeople:
    def drafted(self, page):
        return Counter()

    def written_by_runs(self, page, lost, enough):
        return Counter()


def objection(*changes, always=None, **promote):
    contract = Contract("automations/task.md", "", "", "task", "Task", 0, promote=Promote(**promote))
    pages = [PageChange(path, *(None if text is None else text.encode() for text in both)) for path, *both in changes]
    loss = damage.objection(pages, contract.promote.max_shrink, OnlyPeople())
    return first_objection(contract, pages, Targets(["**"]), always, loss) or (None, None)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (TOPIC, None, "shrink"),
        (TOPIC, TOPIC[:100], "shrink"),
        (TOPIC, TOPIC[:200], None),
        ("line\n" * 19, "x", None),
        ("line\n" * 20, "x", "shrink"),
        ("line\n", " \n", "shrink"),
        pytest.param(PROSE, "Quite other words. " * 90, "shrink", id="replaced"),
        pytest.param(PROSE, "\r\n- ".join(reversed(PROSE.upper().split())), None, id="reordered"),
        pytest.param(CHINESE, CHINESE[::2] + CHINESE[1::2], "shrink", id="chinese-replaced"),
        pytest.param(CHINESE, "\n".join(CHINESE[at : at + 2] for at in range(0, 400, 2)), None, id="chinese-wrapped"),
        (TOPIC, TOPIC.split("---\n")[2], "broken-page"),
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


def test_words_that_move_are_no_loss_unless_they_only_happen_to_be_elsewhere():
    def after_adding(text, left):
        return objection((PAGE, PROSE, left), ("wiki/other.md", "# Other\n", f"# Other\n{text}"))[0]

    for left in ("See the other page.\n", None):
        assert after_adding(PROSE.replace(". ", ".\n"), left) is None
        assert after_adding(" and ".join(PROSE.split()), left) == "shrink"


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
