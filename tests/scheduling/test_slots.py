import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from scheduling.clockwork import armed, audited, ends_with, feb, slots, tick, trusted
from support import GATE, TALLY, until


def test_racing_ticks_and_due_runs_serve_a_slot_once(desk):
    armed(desk)
    commands = [("tick",), ("run", "task", "--due")] * 3
    for racer in [desk.spawn(*command, at=feb(1)) for command in commands]:
        desk.wait(racer)
    assert desk.tally() == 1
    assert ("01T09:00", "no-op") in slots(desk)
    head = desk.head()
    assert tick(desk, feb(1, "09:01")) == []
    assert desk.run("task", "--due", at=feb(1, "09:02"))["reason"] == "not-due"
    assert (desk.head(), desk.tally()) == (head, 1)


def test_after_downtime_the_newest_slot_runs_and_none_before_approval_counts(desk):
    armed(desk, since=feb(2, "10:00"))
    assert tick(desk, feb(2, "10:01")) == []
    assert tick(desk, feb(5, "15:00")) == ["missed", "missed", "no-op"]
    assert slots(desk) == [("03T09:00", "missed"), ("04T09:00", "missed"), ("05T09:00", "no-op")]
    assert "which was 6h ago" in desk.json("history")[0]["because"]
    table = desk.auto("history").stdout
    assert "missed" in table and "  no-op  " not in table
    assert "  no-op  " in desk.auto("history", "--all").stdout


def test_catch_up_bounds_how_late_a_slot_runs(desk):
    armed(desk, catch_up="2h")
    armed(desk, "prompt", catch_up="none")
    assert tick(desk, feb(1, "09:01")) == ["no-op", "no-op"]
    assert tick(desk, feb(2, "10:59")) == ["missed", "no-op"]
    assert tick(desk, feb(3, "11:01")) == ["missed", "missed"]
    assert tick(desk, feb(3, "11:02")) == []
    assert desk.tally() == 3


def test_a_one_off_runs_once_and_is_then_on_demand(desk):
    armed(desk, schedule="once: 2027-02-03 18:00")
    assert desk.json("next", "task", at=feb(1)) == [feb(3, "18:00")]
    assert [tick(desk, feb(day)) for day in (3, 9, 10)] == [[], ["no-op"], []]
    assert audited(desk, feb(20))[0] == "on-demand"
    assert "no time left" in desk.auto("next", "task", at=feb(20)).stdout


def test_only_a_completed_plain_run_by_hand_serves_a_slot(desk):
    armed(desk)
    desk.run(at=feb(1, "09:10"))
    assert tick(desk, feb(1, "09:20")) == []
    desk.run(at=feb(2, "08:50"))
    desk.run("task", "--test", at=feb(2, "09:05"))
    ends_with(desk, 1)
    desk.run(at=feb(2, "09:10"), exits=1)
    ends_with(desk, 0)
    assert tick(desk, feb(2, "09:20")) == ["no-op"]
    desk.run(at=feb(3, "12:00"))
    assert tick(desk, feb(5)) == ["missed", "no-op"]
    assert [slot for slot, _ in slots(desk)] == ["02T09:00", "04T09:00", "05T09:00"]


def test_receipts_dated_after_now_serve_nothing(desk):
    armed(desk)
    assert tick(desk, feb(4))[-1] == "no-op"
    desk.run(at=feb(20))
    assert audited(desk, feb(1, "08:30"))[0] == "never-run"
    assert tick(desk, feb(1)) == ["no-op"]


def test_a_change_of_zone_does_not_repeat_a_day(desk):
    armed(desk)
    west, east = {"TZ": "America/Los_Angeles"}, {"TZ": "Asia/Tokyo"}
    assert tick(desk, feb(1)) == ["no-op"]
    assert tick(desk, feb(1, "17:05"), env=west) == []
    assert tick(desk, feb(2, "17:05"), env=west) == ["no-op"]
    assert tick(desk, feb(2, "20:00"), env=east) == []
    assert tick(desk, feb(3, "00:05"), env=east) == ["no-op"]
    assert slots(desk) == [(f"0{day}T09:00", "no-op") for day in (1, 2, 3)]


def test_an_edited_schedule_has_missed_none_of_its_own_slots(desk):
    armed(desk, schedule="on-demand")
    armed(desk, schedule="weekly", since=feb(15, "08:00"))
    assert tick(desk, feb(15)) == ["no-op"]
    desk.automation(schedule="hourly", agents=["do-task"])
    assert tick(desk, feb(19, "12:30")) == ["unapproved"]
    desk.auto("approve", "task", "--yes", at=feb(19, "15:30"))
    assert tick(desk, feb(19, "17:10")) == ["missed", "no-op"]


def test_a_killed_run_is_tried_once_more_and_no_more(desk):
    armed(desk, script=f"{TALLY}; {GATE}")
    for minute in ("09:00", "09:01"):
        runner = desk.spawn("run", "task", "--due", at=feb(1, minute))
        desk.await_gate()
        runner.kill()
        runner.wait()
        (desk.outside / "at-gate").unlink()
    assert tick(desk, feb(1, "09:02")) == ["interrupted"]
    assert tick(desk, feb(1, "10:00")) == []
    assert desk.tally() == 2
    assert "first try was interrupted" in desk.json("history")[0]["because"]


# Sleep shows as a wall clock that has leapt ahead of the monotonic one. Each byte in `naps` is ten minutes of it.
SLEEPY_AUTO = """
import os, time
from mdauto.cli.main import main
awake, naps = time.time, os.open("../outside/naps", os.O_RDONLY | os.O_CREAT)
time.time = lambda: awake() + 600 * os.fstat(naps).st_size
main()
"""
NAP = 'printf z >> "$OUTSIDE/naps"'


def test_a_run_that_sleep_ends_uses_up_no_try_and_waits_for_unbroken_waking(desk):
    def auto(time, *args):
        argv, env = [sys.executable, "-c", SLEEPY_AUTO, *args], desk.env | {"AUTO_NOW": feb(1, time)}
        return subprocess.run(argv, cwd=desk.root, env=env, capture_output=True, text=True).stdout

    armed(desk, script=f'{TALLY}; [ -e "$OUTSIDE/gate-open" ] || {NAP}; {GATE}; echo report', schedule="weekly")
    assert "The machine slept" in auto("09:00", "run", "task", "--due")
    assert "must stay awake" in auto("09:03", "run", "task", "--due")
    assert "The machine slept while" in auto("09:06", "run", "task", "--due")
    desk.open_gate()
    for time in ("10:00", "11:00"):  # the lid is closed
        with (desk.outside / "naps").open("a") as naps:
            naps.write("z")
        auto(time, "tick")
    auto("11:04", "tick")
    assert desk.tally() == 2
    # From here on the clocks are the real ones again, as after a restart.
    assert [tick(desk, feb(1, time)) for time in ("11:06", "11:07", "11:10", "11:12")] == [[], [], [], ["no-op"]]


def test_a_mac_is_kept_awake_for_as_long_as_a_run_lasts(desk):
    desk.install("caffeinate", 'echo $$ "$@" > "$OUTSIDE/new"; mv "$OUTSIDE/new" "$OUTSIDE/awake"; exec sleep 100')
    desk.automation(run=GATE)
    runner = desk.spawn("run", "task")
    desk.await_gate()
    until((desk.outside / "awake").exists)
    pid, *flags = (desk.outside / "awake").read_text().split()
    assert (flags, psutil.pid_exists(int(pid))) == (["-i", "-w", str(runner.pid)], True)
    desk.open_gate()
    desk.wait(runner)
    assert not psutil.pid_exists(int(pid))


def test_network_failures_back_off_within_catch_up_and_others_serve_the_slot(desk):
    trusted(desk, schedule="weekly", catch_up="1d")
    ends_with(desk, 75)
    times = ("09:00", "09:03", "09:06", "09:14", "09:18")
    assert [tick(desk, feb(1, time)) for time in times] == [["network"], [], ["network"], [], ["network"]]
    assert "the next is in" in desk.run("task", "--due", at=feb(1, "09:20"))["summary"]
    assert tick(desk, feb(2, "10:00")) == []
    assert tick(desk, feb(8)) == ["network"]
    ends_with(desk, 1)
    assert [tick(desk, feb(8, time)) for time in ("12:00", "20:00")] == [["logic"], []]


def test_a_slot_whose_run_is_not_admitted_has_its_reason(desk):
    trusted(desk)
    desk.put(".gitignore", "outputs/\n")
    assert "Git ignores outputs/" in desk.auto("tick", at=feb(1)).stderr
    (skip,) = desk.json("history")
    assert skip["reason"] == "config" and "Git ignores outputs/" in skip["summary"]
    desk.put(".gitignore", "")
    assert tick(desk, feb(1, "09:05")) == ["no-op"]


def test_a_slot_over_budget_is_told_of_once(desk):
    armed(desk, schedule="hourly", budget={"runs_per_day": 1})
    assert [tick(desk, feb(1, time)) for time in ("08:30", "09:00", "09:01")] == [["no-op"], ["budget"], []]
    assert audited(desk, feb(1, "09:05"))[1]["budget"]["level"] == "warning"


@pytest.mark.slow
def test_simulated_days_across_both_clock_changes():
    year = Path(__file__).parents[2] / "benchmarks" / "year.py"
    for start in ("2027-03-26", "2027-10-29"):
        argv = [sys.executable, year, "--days", "4", "--start", start, "--zone", "Europe/Berlin"]
        done = subprocess.run(argv, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "0  ran twice" in done.stdout and " 0  ran on time" not in done.stdout
