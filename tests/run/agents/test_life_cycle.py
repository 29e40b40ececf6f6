"""Every kind of run recovers and syncs before it starts, and syncs, follows up and notifies after it."""

import json

import pytest
from run.agents.fakes import Fake
from support import ADD_FACT, PAGE

from mdauto import Receipt


def by_run(desk):
    return desk.run(exits=3)


def by_compare(desk):
    return desk.json("compare", "task")[0]


def by_continue(desk):
    return desk.json("continue", desk.json("history")[0]["run"], "More.", exits=3)


def by_begin_and_finish(desk):
    begun = desk.json("begin", "task", "--agent", "me")
    with open(f"{begun['dir']}/{PAGE}", "a") as page:
        page.write("by me\n")
    return desk.json("finish", begun["run"], exits=3)


@pytest.mark.parametrize("start", [by_run, by_compare, by_continue, by_begin_and_finish])
def test_a_run_starts_from_the_remote_goes_out_to_it_and_is_announced(fleet, phone, start):
    desk = fleet.first
    claude = Fake(desk, "claude-code")
    claude.will(claude.works(":"), claude.works())
    desk.settings(sync={"remote": "origin"}, notify=phone.url)
    desk.automation(agents=["claude-code"], approval="ask")
    other = fleet.clone()
    desk.run()
    other.git("pull", "--quiet")
    other.put(PAGE, other.text(PAGE) + "from the other machine\n")
    other.commit()
    other.git("push", "--quiet")
    phone.news()

    run = start(desk)
    assert run["run"] == fleet.runs()[-1]
    assert " from the other machine\n" in desk.json("show", run["run"])["diff"]
    assert [run["run"] in news for news in phone.news()] == [True]


def test_a_key_of_ones_own_does_not_make_a_run_a_repair(desk):
    desk.automation(run=ADD_FACT, approval="ask")
    run = desk.run("task", "--test", "--key", "repair:42", exits=3)
    desk.auto("accept", run["run"])
    assert (run["repair"], desk.text(PAGE).splitlines()[-1]) == (False, f"new {run['run']}")


@pytest.mark.parametrize(
    ("because", "is_repair"), [("a repair was asked for", True), ("it was started by hand", False)]
)
def test_a_receipt_without_the_key_repair_is_read_by_its_cause(because, is_repair):
    stored = {"run": "a", "slug": "b", "status": "held", "started": "", "test": True, "key": "repair:0123456789ab"}
    assert Receipt.from_json(stored | {"because": f"Because {because}."}).repair is is_repair


@pytest.mark.parametrize("keys", [{"when": {"command": "true"}}, {}], ids=["when", "script"])
def test_a_sandbox_that_cannot_start_fails_the_run(desk, keys):
    desk.automation(run=ADD_FACT, schedule="daily", sandbox=True, **keys)
    desk.remove_sandboxes()
    desk.install("bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    done = desk.auto("run", "task", "--due", "--json", exits=1, at="2026-03-02T10:00", env={"AUTO_TRUST": "committed"})
    run = json.loads(done.stdout)
    assert (run["status"], run["reason"], "No permissions" in run["summary"]) == ("failed", "config", True)
