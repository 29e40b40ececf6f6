"""Signals, kills, `auto stop` and races."""

import json
import os
import shutil
import signal

import pytest
from support import ADD_FACT, GATE, PAGE, TALLY, TOPIC, until

WAIT = 'while [ -d "$1" ]; do sleep 0.1; done'
DAEMONS = f"""
(setsid sh -c '{WAIT}' daemon "$OUTSIDE" > /dev/null 2>&1 & echo $! >> "$OUTSIDE/pids")
env -i PATH="$PATH" sh -c '{WAIT}' bare "$OUTSIDE" > /dev/null 2>&1 & echo $! >> "$OUTSIDE/pids"
echo $$ >> "$OUTSIDE/pids"
"""


def survivors(desk):
    assert len(set((desk.outside / "pids").read_text().split())) == 3
    return desk.processes()


def at_gate(desk, *args):
    process = desk.spawn("run", *args, "--json")
    desk.await_gate()
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_in_a_recorded_interruption_and_no_process(desk, number):
    desk.automation(run=f"{DAEMONS}{ADD_FACT}; {GATE}")
    process = at_gate(desk, "task")

    os.killpg(process.pid, number)
    desk.wait(process, -9 if number == signal.SIGKILL else 1)
    if number == signal.SIGKILL:
        desk.auto("index")

    assert [(run["status"], run["reason"]) for run in desk.json("history")] == [("failed", "interrupted")]
    assert (desk.text(PAGE), desk.uncommitted(), survivors(desk)) == (TOPIC, [], [])


@pytest.mark.parametrize(("rest", "reason"), [("true", None), (f"trap '' TERM; {GATE}", "timeout")])
@pytest.mark.parametrize("sandbox", [{}, False])
def test_what_a_run_started_ends_with_it(desk, rest, reason, sandbox):
    desk.automation(run=DAEMONS + rest, sandbox=sandbox, timeout="1s" if reason else "1m")

    assert desk.run(exits=None)["reason"] == reason
    assert survivors(desk) == []


def test_work_that_was_waiting_for_its_check_is_kept_for_a_person(desk):
    desk.automation(run=f"{TALLY}; {ADD_FACT}", promote={"check": GATE})
    process = at_gate(desk, "task")
    process.kill()
    desk.wait(process, -9)

    desk.auto("index")
    (receipt,) = desk.json("history")
    desk.auto("accept", receipt["run"])

    assert (receipt["status"], desk.tally(), desk.text(PAGE)) == ("held", 1, f"{TOPIC}new {receipt['run']}\n")


def test_locks_of_a_git_that_was_killed_in_our_landing_are_cleared(desk):
    desk.automation(run=ADD_FACT)
    git = shutil.which("git")
    # Once, git gets the commands that lock the branch, and is then killed with the lander.
    desk.install(
        "git",
        f"""case "$*" in *update-ref*) if mkdir "$OUTSIDE/once" 2> /dev/null; then
            mkfifo "$OUTSIDE/in"; "{git}" "$@" < "$OUTSIDE/in" > "$OUTSIDE/out" & exec 3> "$OUTSIDE/in"
            head -n 3 >&3; until grep -qs prepare "$OUTSIDE/out"; do sleep 0.01; done; kill -9 $! $PPID; exit
        fi;; esac; exec "{git}" "$@"
        """,
    )

    receipt = desk.run()

    assert (desk.outside / "once").exists()
    assert (desk.text(PAGE), desk.uncommitted()) == (f"{TOPIC}new {receipt['run']}\n", [])
    assert list(desk.root.glob(".git/**/*.lock")) == []


def test_a_key_starts_one_run_however_many_race(desk):
    desk.automation(run=f"{TALLY}; {ADD_FACT}")

    racers = [desk.spawn("run", "task", "--key", "k", "--json") for _ in range(4)]
    receipts = [json.loads(desk.wait(process).stdout) for process in racers]

    assert len({(receipt["run"], receipt["commit"]) for receipt in receipts}) == desk.tally() == 1


def test_stop_ends_the_named_automation_and_then_all(desk):
    for slug in ("one", "two", "three"):
        desk.automation(slug, run=f"{TALLY}; {ADD_FACT}; {GATE}")
    one, two, three = (desk.spawn("run", slug) for slug in ("one", "two", "three"))
    until(lambda: desk.tally() == 3)
    assert desk.run("one")["reason"] == "already-running"

    assert [(run["slug"], run["reason"]) for run in desk.json("stop", "one")] == [("one", "stopped")]
    desk.wait(one, 1)
    assert two.poll() is None
    three.kill()
    desk.wait(three, -9)
    endings = {run["slug"]: run["reason"] for run in desk.json("stop", "--all")}

    desk.wait(two, 1)
    assert endings == {"two": "stopped", "three": "interrupted"}
    assert (desk.json("stop", "--all"), desk.text(PAGE), desk.uncommitted()) == ([], TOPIC, [])


def test_stop_reaches_a_run_in_its_check(desk):
    desk.automation(run=ADD_FACT, promote={"check": GATE})
    process = at_gate(desk, "task")

    (receipt,) = desk.json("stop", "task")

    desk.wait(process, None)
    assert (receipt["changed"], desk.text(PAGE)) == ([], TOPIC)
