"""A slot or key runs once across machines."""

import os

import pytest
from run.agents.fakes import Fake
from scheduling.clockwork import audited, feb, slots, tick
from support import ADD_FACT, GATE, PAGE, TALLY, until

WORK = f"{TALLY}; {ADD_FACT}"
# Only the first run stands still.
FIRST_WAITS = f'{TALLY}; if [ ! -e "$OUTSIDE/at-gate" ]; then {GATE}; fi; {ADD_FACT}'


@pytest.fixture
def pair(fleet):
    def make(run=WORK, **keys):
        fleet.first.automation(**{"schedule": "daily 09:00", "run": run, "timeout": "5m", "retries": 0, **keys})
        desks = fleet.first, fleet.clone()
        for desk in desks:
            desk.git("config", "auto.trust", "committed")
        return desks

    return make


def claims(fleet):
    return fleet.git("for-each-ref", "refs/auto/claims").splitlines()


def test_racing_machines_run_a_slot_once_and_a_key_once(fleet, pair):
    desks = (*pair(), fleet.clone())
    desks[2].git("config", "auto.trust", "committed")
    for tally, command in enumerate((["tick"], ["run", "task", "--key", "order 7"]), 1):
        for desk, process in [(desk, desk.spawn(*command, at=feb(1))) for desk in desks]:
            desk.wait(process)
        assert (desks[0].tally(), len(fleet.runs()), claims(fleet)) == (tally, tally, [])
    assert desks[1].run("task", "--key", "order 7")["run"] == fleet.runs()[1]


def test_a_dead_machines_claim_expires_and_its_run_is_recorded_later(fleet, pair):
    dead, alive = pair(FIRST_WAITS)
    process = dead.spawn("run", "task", "--due", at=feb(1))
    dead.await_gate()
    os.killpg(process.pid, 9)
    assert alive.json("due", at=feb(1, "09:09")) == []
    assert os.uname().nodename in alive.run("task", "--due", at=feb(1, "09:09"))["summary"]
    assert tick(alive, feb(1, "09:11")) == ["promoted"]
    dead.open_gate()
    dead.auto("tick", at=feb(1, "09:20"), exits=None)
    assert (dead.tally(), len(fleet.runs()), claims(fleet)) == (2, 2, [])
    assert audited(dead, feb(1, "09:21"))[0] == "fresh"
    assert "failing" not in audited(dead, feb(1, "09:21"))[1]


def test_a_retry_takes_its_own_claim_over_and_a_forgotten_claim_is_deleted(fleet, pair):
    dead, alive = pair(FIRST_WAITS)
    process = dead.spawn("run", "task", "--due", "--claimant", "job 1", at=feb(1))
    dead.await_gate()
    os.killpg(process.pid, 9)
    alive.auto("sync", at=feb(1, "10:09"))
    assert len(claims(fleet)) == 1
    assert alive.run("task", "--due", "--claimant", "job 2", at=feb(1, "09:01"))["status"] == "skipped"
    assert alive.run("task", "--due", "--claimant", "job 1", at=feb(1, "09:01"))["status"] == "promoted"
    fleet.git("update-ref", "refs/auto/claims/task/not-ours", "main")
    alive.auto("sync")
    assert claims(fleet) == []


def test_a_run_that_outlives_its_claim_is_held_as_a_duplicate(fleet, pair):
    slow, quick = pair(FIRST_WAITS)
    process = slow.spawn("run", "task", "--due", at=feb(1))
    slow.await_gate()
    first = quick.run("task", "--due", at=feb(1, "09:11"))
    slow.open_gate()
    slow.wait(process, exits=None)
    (second,) = (run for run in slow.json("history") if run["run"] != first["run"])
    assert (second["status"], second["duplicate_of"], second["slot"]) == ("held", first["run"], None)
    assert tick(slow, feb(1, "09:20")) == []
    assert fleet.text(PAGE).count("new ") == 1
    assert slow.state()["last_run_id"] == first["run"]


def test_offline_a_slot_waits_unless_it_is_pinned_here(fleet, pair):
    fleet.first.automation("pinned", schedule="daily 09:00", run=TALLY, runtime="server")
    laptop, server = pair()
    server.git("config", "auto.runtime", "server")
    for desk in (laptop, server):
        fleet.cut_off(desk)
    assert tick(laptop, feb(1)) == ["offline"]
    assert sorted(tick(server, feb(1))) == ["no-op", "offline"]
    assert audited(server, feb(1, "09:01"))[1]["sync-failing"]["level"] == "warning"
    assert audited(server, feb(2, "09:01"))[1]["sync-failing"]["level"] == "error"
    for desk in (laptop, server):
        fleet.reconnect(desk)
    assert (tick(laptop, feb(1, "09:30")), tick(server, feb(1, "09:31"))) == (["promoted"], [])
    assert slots(server) == [("01T09:00", "offline"), ("01T09:00", "promoted")]
    assert (server.tally(), len(fleet.runs())) == (2, 2)
    assert "sync-failing" not in audited(server, feb(1, "09:32"))[1]


def test_a_remote_that_refuses_claims_is_named_and_nothing_runs(fleet, pair):
    desk, _ = pair()
    fleet.hook("update", 'case "$1" in refs/auto/*) echo "no such refs here" >&2; exit 1; esac')
    assert "no such refs here" in desk.run("task", "--due", at=feb(1), exits=None)["summary"]
    desk.auto("tick", at=feb(1, "09:01"), exits=None)
    assert "no such refs here" in audited(desk, feb(1, "09:02"))[1]["sync-failing"]["message"]
    assert desk.tally() == 0
    # The first push of each ref finds it locked, as by a rival's push that has not ended.
    lock = '"$1.lock"'
    once = f'mkdir -p "$(dirname "$1")"; if [ -e {lock} ]; then rm {lock}; else : > {lock}; fi'
    fleet.hook("update", once)
    assert tick(desk, feb(1, "09:03")) == ["promoted"]
    assert "sync-failing" not in audited(desk, feb(1, "09:04"))[1]


def test_caps_count_the_other_machines_receipts(fleet):
    claude = Fake(fleet.first, "claude-code")
    claude.will(claude.works(cost=4))
    fleet.first.automation(budget={"per_day": 4})
    other = fleet.clone()
    other.env["PATH"] = fleet.first.env["PATH"]
    fleet.first.run(at=feb(1))
    assert other.run(at=feb(1, "10:00"))["summary"] == "Today it has spent $4.00, and `budget.per_day` is $4.00."


def test_a_rule_hears_another_machines_run_only_if_it_is_pinned(fleet, pair):
    echo = 'echo "$AUTO_SLUG" >> "$OUTSIDE/heard"'
    fleet.first.automation("anywhere", triggers=[{"run": "task"}], run=echo, **{"pass": True})
    fleet.first.automation("pinned", triggers=[{"run": "task"}], run=echo, runtime="server", **{"pass": True})
    fleet.first.automation("drop", triggers=[{"files": "raw/*"}], run=echo)
    laptop, server = pair(schedule=[])
    server.git("config", "auto.runtime", "server")
    server.auto("tick")
    born = (server.root / "automations/pinned.md").stat().st_mtime
    until(lambda: laptop.outside.touch() or laptop.outside.stat().st_mtime > born + 1)  # receipts have whole seconds
    laptop.run()
    for desk in (laptop, server):
        desk.auto("tick")
    assert (laptop.outside / "heard").read_text().split() == ["anywhere", "pinned"]
    findings = audited(server, None, "drop")[1]
    assert {"sync-unpinned", "sync-timezone"} <= findings.keys()
