import subprocess
import sys
from pathlib import Path

import pytest
from events.rules import emit, heard, later, notes, rule, verdicts
from support import ADD_FACT, AUTO, PAGE, TALLY, until


def test_under_watch_a_dropped_file_lands_and_sets_off_a_second_automation_and_a_notification(desk, phone):
    desk.automation("ingest", run="cat raw/*.txt >> wiki/topic.md", triggers=[{"files": "raw/**"}])
    after = [{"notify": "Summed up after {{event.run.slug}}: {{run.status}}"}]
    desk.automation("sum-up", run=TALLY, triggers=[{"run": "ingest"}], actions=after, notify=[phone.url])
    rule(desk, "early", "early", {"note": "awake"})
    emit(desk, "early")
    watcher = desk.spawn("watch", at=f"{later()[:17]}00")  # the next minute's tick is far off
    until(lambda: notes(desk))

    desk.put("raw/a.txt", "dropped\n")
    until(lambda: phone.got, timeout=45)
    watcher.terminate()
    desk.wait(watcher, exits=None)

    assert phone.news() == ["Summed up after ingest: no-op"]
    assert desk.git("show", f"HEAD:{PAGE}").endswith("fact 39\ndropped\n")
    assert [run["because"] for run in desk.json("history", "ingest")] == ["Because raw/a.txt was added."]
    assert desk.json("tick") == []


def assert_they_stopped(desk):
    desk.auto("tick")

    assert desk.json("tick") == []
    assert desk.tally() == 6
    why = "The chain ping > pong > ping > pong > ping > pong > ping is over 5 deep, so it stops here."
    assert why in [each["why"] for each in heard(desk, "ping")]
    assert [why in note for note in notes(desk)] == [True]


def test_rules_that_set_each_other_off_by_runs_stop_and_say_why(desk):
    desk.automation("ping", run=TALLY, triggers=[{"run": "pong"}, {"event": "serve"}])
    desk.automation("pong", run=TALLY, triggers=[{"run": "ping"}])
    emit(desk, "serve")
    assert_they_stopped(desk)


def test_rules_that_set_each_other_off_by_files_stop_and_say_why(desk):
    for slug, other in (("ping", "pong"), ("pong", "ping")):
        script, page = f"{TALLY}; echo $AUTO_RUN >> wiki/{slug}.md", f"wiki/{slug}.md"
        desk.automation(slug, run=script, wiki_targets=[page], triggers=[{"files": f"wiki/{other}.md"}])
    desk.put("wiki/pong.md", "served\n")
    desk.commit()
    assert_they_stopped(desk)


def test_rules_that_set_each_other_off_by_emitting_stop_and_say_why(desk):
    for slug, other in (("ping", "pong"), ("pong", "ping")):
        desk.automation(slug, run=f"{TALLY}; '{AUTO}' emit {other}", triggers=[{"event": slug}])
    emit(desk, "ping")
    assert_they_stopped(desk)


def test_a_landing_on_a_page_that_the_person_is_editing_does_not_set_its_own_rule_off(desk):
    desk.automation(run=ADD_FACT, triggers=[{"files": "wiki/**"}], max_per_day=4)
    for edit in ("fact 1\n", "fact 9\n"):
        desk.put(PAGE, desk.text(PAGE).replace(edit, "edited\n"))
        assert len(desk.json("tick")) == 1

    desk.git("checkout", "--", PAGE)  # now as a run's commit has it, but by the person's hand

    assert len(desk.json("tick")) == 1
    assert verdicts(desk, "task") == ["fired", "own-landing"] * 3


def test_a_burst_is_one_run_and_past_the_daily_cap_waits_while_single_events_go(desk):
    desk.automation(run=TALLY, triggers=[{"event": "go"}], max_per_day=1, **{"pass": True})
    rule(desk, "tell", "go", {"note": "{{n}}"}, max_per_day=2)
    assert emit(desk, "go", *({"id": n, "n": n} for n in (1, 2, 2, 3)))["duplicates"] == 1

    (run,) = desk.json("tick")
    assert run["because"] == "Because the event go arrived, and 2 more events followed."
    assert verdicts(desk, "tell") == ["fired", "fired", "capped"]

    emit(desk, "go", {"id": 3}, {"id": 4})
    assert desk.json("tick") == []
    assert "It has fired 1 time today, which is its `max_per_day`. Further events wait for tomorrow." in notes(desk)
    assert [run["because"] for run in desk.json("tick", at=later(days=1))] == ["Because the event go arrived."]


def test_the_events_of_an_interrupted_run_go_to_a_new_one(desk):
    interrupt_once = 'if mkdir "$OUTSIDE/interrupted"; then kill -TERM $PPID; sleep 30; fi'
    desk.automation(run=f"{interrupt_once}; {ADD_FACT}", triggers=[{"event": "go"}], sandbox=False)
    emit(desk, "go")

    desk.auto("tick", exits=None)

    assert [(run["status"], run["reason"]) for run in desk.json("history")] == [
        ("promoted", None),
        ("failed", "interrupted"),
    ]


@pytest.mark.slow
def test_a_storm_with_kills_loses_no_event_and_starts_no_run_twice():
    storm = Path(__file__).parents[2] / "benchmarks" / "event_storm.py"
    done = subprocess.run([sys.executable, storm, "--events=300", "--batches=5"], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "300  events in exactly one completed run" in done.stdout
