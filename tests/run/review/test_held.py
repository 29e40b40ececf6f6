"""A held run waits until it is decided, or a later run covers its changes."""

import pytest
from support import ADD_FACT, PAGE, TOPIC

FOLLOW = '. "$OUTSIDE/script"'


def does(desk, script, **options):
    (desk.outside / "script").write_text(script)
    return desk.run(exits=None, **options)


def waiting(desk):
    return [item["run"] for item in desk.json("inbox", exits=None) if item["code"] == "held"][::-1]


def test_a_week_of_held_runs_outlives_no_ops_and_prune_and_is_accepted_in_any_order(desk):
    desk.automation(run=FOLLOW, approval="ask")
    remember = """; echo "{\\"memory\\": {\\"by\\": \\"$AUTO_RUN\\"}}" > "$AUTO_RESULT\""""
    runs = [does(desk, ADD_FACT + remember, at=f"2026-03-0{day}T09:00")["run"] for day in (1, 2, 3)]
    assert does(desk, ":", at="2026-03-20T09:00")["status"] == "no-op"
    desk.auto("prune", "--older-than", "2d", at="2026-03-21T09:00")
    assert waiting(desk) == runs
    for run in (runs[0], runs[2], runs[1]):
        desk.auto("accept", run)
    assert desk.text(PAGE) == TOPIC + "".join(f"new {runs[number]}\n" for number in (0, 2, 1))
    assert (desk.state()["memory"], desk.json("rebuild")["changed"]) == ({"by": runs[2]}, [])


@pytest.mark.parametrize(
    ("earlier", "later", "supersedes"),
    [
        (f"echo one >> {PAGE}", f"echo one >> {PAGE}; echo two >> {PAGE}", True),
        (f"sed -i 's/^fact 3$/one/' {PAGE}", f"sed -i 's/^fact 3$/two/' {PAGE}", True),
        (f"sed -i 's/^fact 3$/one/' {PAGE}", f"sed -i 's/^fact 4$/one/' {PAGE}", False),
        (f"sed -i 's/^fact 3$/one\\nas of 1/' {PAGE}", f"sed -i 's/^fact 3$/two\\nas of 2/' {PAGE}", False),
        (f"echo one >> {PAGE}; echo x > wiki/new.md", f"echo one >> {PAGE}", False),
        ("echo one > wiki/new.md", "echo two > wiki/new.md", False),
    ],
)
def test_only_a_run_that_covers_every_change_supersedes_and_both_say_so(desk, earlier, later, supersedes):
    desk.automation(run=FOLLOW, approval="ask", wiki_targets=["wiki/"])
    first, second = does(desk, earlier)["run"], does(desk, later)["run"]
    assert waiting(desk) == ([second] if supersedes else [first, second])
    said = (second in desk.auto("show", first).stdout, first in desk.auto("show", second).stdout)
    assert said == (supersedes, supersedes)
    desk.git("revert", "--no-edit", "HEAD")
    assert waiting(desk) == [first]


@pytest.mark.parametrize("is_draft", [False, True])
def test_it_outlives_a_squash_a_gc_and_the_removal_of_its_contract(desk, is_draft):
    start = desk.head()
    desk.put(PAGE, f"{TOPIC}soon gone\n")
    desk.automation(run=f"sed -i 's/^fact 3$/checked/' {PAGE}", approval="ask")
    desk.put(PAGE, desk.text(PAGE) + "a draft\n" * is_draft)
    run = desk.run(exits=3)["run"]
    desk.put(PAGE, f"{TOPIC}later\n")
    (desk.root / "automations/task.md").rename(desk.root / "automations/renamed.md")
    desk.git("reset", "--soft", start)
    desk.commit("Squash")
    desk.git("reflog", "expire", "--expire=now", "--all")
    desk.git("gc", "--quiet", "--prune=now")
    assert waiting(desk) == [run]
    desk.auto("accept", run)
    assert desk.text(PAGE) == TOPIC.replace("fact 3\n", "checked\n") + "later\n"


def test_without_its_contract_a_change_to_a_protected_path_is_not_accepted(desk):
    desk.automation(run="echo obey > AGENTS.md", wiki_targets=["AGENTS.md"])
    run = desk.run(exits=3)["run"]
    (desk.root / "automations/task.md").unlink()
    assert "Restore automations/task.md" in desk.auto("accept", run, exits=2).stderr


def test_accept_follows_a_page_that_was_renamed(desk):
    desk.automation(run=ADD_FACT, approval="ask")
    run = desk.run(exits=3)["run"]
    desk.git("mv", PAGE, "wiki/renamed.md")
    desk.commit()
    assert desk.json("accept", run)["changed"] == ["wiki/renamed.md"]
    assert run in desk.text("wiki/renamed.md")
