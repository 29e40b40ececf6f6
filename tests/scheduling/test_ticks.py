import os

import pytest
from scheduling.clockwork import audited, feb, slots, tick, trusted
from support import GATE, PAGE, TALLY, TOPIC, until

from mdauto.run.request import Observer
from mdauto.tick import Agenda
from mdauto.workspace.workspace import Workspace


def is_idle(desk, monkeypatch, at):
    monkeypatch.setenv("AUTO_NOW", at)
    return Agenda(Workspace(desk.root), Observer()).is_idle


def test_a_long_run_delays_neither_another_nor_the_next_tick(desk):
    trusted(desk, "long", run=GATE, schedule="hourly")
    trusted(desk, "quick", schedule="hourly")
    first = desk.spawn("tick", at=feb(1))
    desk.await_gate()
    until(lambda: slots(desk, "quick"))
    assert tick(desk, feb(1, "10:00")) == ["already-running", "no-op"]
    desk.open_gate()
    assert "long: no-op" in desk.wait(first).stdout


def test_the_cap_on_parallel_runs_holds_across_ticks(desk):
    desk.settings(max_parallel=1)
    for slug in ("one", "two", "three"):
        trusted(desk, slug, run=f'mkdir "$OUTSIDE/seat" && {TALLY} && sleep 0.5 && rmdir "$OUTSIDE/seat"')
    for each in [desk.spawn("tick", at=feb(1)) for _ in range(2)]:
        desk.wait(each)
    assert [run["status"] for run in desk.json("history")] == ["no-op"] * 3


def test_a_detached_tick_returns_at_once_and_its_runs_go_to_a_bounded_log(desk):
    trusted(desk, run=GATE)
    log = desk.outside / "tick.log"
    log.write_text("old\n" * 300_000)
    assert desk.auto("tick", "--detach", "--via", "cron", "--log", str(log), at=feb(1)).stdout == ""
    desk.await_gate()
    desk.open_gate()
    until(lambda: "task: no-op" in log.read_text())
    assert "old" not in log.read_text() and (desk.outside / "tick.log.1").exists()


def test_a_detached_tick_logs_for_a_scheduler_without_a_name(desk):
    trusted(desk)
    log = desk.outside / "tick.log"
    desk.auto("tick", "--detach", "--log", str(log), at=feb(1))
    until(lambda: slots(desk))
    assert until(lambda: "task: no-op" in log.read_text())


def test_a_broken_contract_stops_no_other_and_a_damaged_state_fails_the_tick(desk):
    trusted(desk)
    desk.put("automations/broken.md", "---\nshedule: daily\n---\nBody\n")
    done = desk.auto("tick", at=feb(1))
    assert "task: no-op" in done.stdout and "automations/broken.md" in done.stderr
    desk.put("state.json", "{")
    assert "auto rebuild" in desk.auto("tick", at=feb(2), exits=2).stderr


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_a_script_that_cannot_be_read_stops_no_other(desk):
    desk.put("scripts/locked.sh", "true\n")
    trusted(desk, "locked", run="sh scripts/locked.sh")
    trusted(desk)
    (desk.root / "scripts/locked.sh").chmod(0)
    assert "locked was left out" in desk.auto("tick", at=feb(1)).stderr
    assert "cannot be read" in audited(desk, feb(1), "locked")[1]["invalid"]["message"]


EDIT = f"sed -i 's/^fact 7$/new seven/' {PAGE}"


def stage_a_clash(desk):
    desk.put(PAGE, TOPIC.replace("fact 7", "my draft"))
    desk.git("add", PAGE)
    desk.put(PAGE, TOPIC)


def test_a_tick_accepts_a_conflict_once_it_merges(desk):
    trusted(desk, run=EDIT)
    stage_a_clash(desk)
    assert tick(desk, feb(1)) == ["conflict"]
    assert tick(desk, feb(1, "09:01")) == []
    desk.git("reset", "--quiet")
    assert "which merges now" in desk.auto("tick", at=feb(1, "09:02")).stderr
    assert "new " in desk.text(PAGE) and desk.uncommitted() == []


def test_an_overtaken_conflict_and_a_pause_leave_ticks_idle(desk, monkeypatch):
    trusted(desk, run=EDIT, timezone="UTC")
    trusted(desk, "off", enabled=False, timezone="UTC")
    stage_a_clash(desk)
    assert tick(desk, feb(1)) == ["paused", "conflict"]
    assert not is_idle(desk, monkeypatch, feb(1, "09:01"))
    desk.git("reset", "--quiet")
    desk.run(at=feb(1, "09:02"))
    assert is_idle(desk, monkeypatch, feb(1, "09:03"))


def test_a_tick_lands_a_pending_run_without_running_it_again(desk):
    trusted(desk)
    desk.git("checkout", "--quiet", "--detach")
    assert tick(desk, feb(1)) == ["pending"]
    assert tick(desk, feb(1, "09:01")) == []
    assert "waiting to land" in audited(desk, feb(1, "09:02"))[1]["pending"]["message"]
    desk.git("checkout", "--quiet", "main")
    assert tick(desk, feb(1, "09:03")) == ["no-op"]
    assert desk.tally() == 1


def test_watch_ticks_checks_saved_contracts_and_ends_on_a_signal(desk):
    trusted(desk)
    watcher = desk.spawn("watch", at=feb(1))
    assert "task: no-op" in watcher.stdout.readline()
    assert "no-scheduler" not in audited(desk, feb(1, "09:01"))[1]
    desk.put("automations/new.md", "---\nshedule: daily\n---\nBody\n")
    assert any("automations/new.md:2" in line for line in watcher.stderr)
    desk.put("automations/new.md", "---\nschedule: daily\n---\nBody\n")
    assert any("is valid. `auto approve new` arms it." in line for line in watcher.stderr)
    watcher.terminate()
    desk.wait(watcher)


def test_a_tick_tries_one_of_the_runs_that_wait_for_the_same_thing(desk):
    for slug in ("one", "two", "three"):
        desk.automation(slug, run=f"echo $AUTO_RUN >> wiki/{slug}.md", wiki_targets=["wiki/"])
    desk.git("switch", "--detach")
    waiting = [desk.run(slug, exits=75)["run"] for slug in ("one", "two", "one", "three", "one")]

    warned = desk.auto("tick").stderr

    assert [run for run in waiting if run in warned] == waiting[:1]
    assert warned.count("is waiting to land") == 1
    desk.git("switch", "-")
    assert [run["run"] for run in desk.json("tick")] == waiting
