"""What only a person may do, and what is checked again once the work has been handed over."""

import os
from pathlib import Path
from unittest import mock

import pytest
from support import ADD_FACT, GATE, PAGE, TALLY, TOPIC

from mdauto.server.service import Caller, Conflict, Forbidden, NotFound, approval_gate, decisions, jobs, runs, starting
from mdauto.workspace.workspace import Workspace

PERSON, PROGRAM = Caller("owner", "admin", is_person=True), Caller("ci", "admin")
MEMBER, OTHER = Caller("docs", "member", is_person=True), Caller("research", "member", is_person=True)
READER = Caller("wall", "read-only", is_person=True)


@pytest.fixture
def workspace(desk):
    with mock.patch.dict(os.environ, desk.env, clear=True):
        yield Workspace(desk.root)
        jobs.interrupt_all()


def ended(workspace, caller, **choices):
    return runs.wait_for_run(workspace, caller, starting.start_run(workspace, caller, "task", **choices).run, 120)


def test_only_an_admin_in_person_runs_the_unapproved_accepts_and_approves(desk, workspace):
    desk.automation(run=ADD_FACT, approval="ask", author="docs")
    held = ended(workspace, PERSON)
    shown = decisions.digest_of(decisions.request_approval(workspace, PERSON, "task"))
    for caller in (PROGRAM, MEMBER, READER):
        with pytest.raises(Forbidden):
            starting.start_run(workspace, caller, "task")
        with pytest.raises(Forbidden):
            decisions.accept(workspace, caller, held.run)
        with pytest.raises(Forbidden):
            decisions.approve(workspace, caller, "task", shown)
        with pytest.raises(Forbidden):
            decisions.decide_held_actions(workspace, caller, "3f2a", accepted=True)
    assert (held.status, desk.text(PAGE)) == ("held", TOPIC)
    assert decisions.accept(workspace, PERSON, held.run).changed == [PAGE]

    desk.automation(run="echo edited", author="docs", generates=[{"command": TALLY, "paths": ["wiki/made.md"]}])
    for caller in (MEMBER, PERSON):  # it would run a command that nobody has read
        with pytest.raises(Forbidden, match="not approved"):
            decisions.undo(workspace, caller, held.run)
    with pytest.raises(Conflict, match="changed while you were reading"):
        decisions.approve(workspace, PERSON, "task", shown)
    assert desk.tally() == 0

    shown = decisions.digest_of(decisions.request_approval(workspace, PERSON, "task"))
    armed, proof = decisions.approve(workspace, PERSON, "task", shown)
    assert (armed, proof.test) == (True, True)
    assert decisions.undo(workspace, MEMBER, held.run).decision == "undone"


def test_held_actions_are_their_author_s_to_drop(desk, workspace, approve):
    outward = {"http": {"url": "https://example.invalid/"}}
    desk.automation(body="", triggers=[{"event": "deploy"}], actions=[outward], approval="ask", author="docs")
    approve()
    desk.auto("emit", "deploy")
    desk.auto("tick")
    (held,) = (item["run"] for item in desk.json("inbox") if item["code"] == "held")
    with pytest.raises(NotFound):
        decisions.decide_held_actions(workspace, OTHER, held, accepted=False)
    assert decisions.decide_held_actions(workspace, MEMBER, held, accepted=False) == []
    with pytest.raises(NotFound):
        decisions.get_held_actions(workspace, PERSON, held)


@pytest.mark.parametrize(("keys", "reason"), [({"run": TALLY}, "unapproved"), ({"shedule": "daily"}, "refused")])
def test_an_edit_just_after_the_start_skips_the_run(desk, workspace, approve, monkeypatch, keys, reason):
    desk.automation(run="echo hello")
    approve()
    launch = jobs.launch

    def edit_and_launch(*args, **arguments):
        desk.automation(commit=False, **keys)
        return launch(*args, **arguments)

    monkeypatch.setattr(jobs, "launch", edit_and_launch)
    skipped = ended(workspace, PROGRAM)
    assert (skipped.status, skipped.reason, desk.tally()) == ("skipped", reason, 0)


def test_a_run_whose_process_dies_at_once_can_be_fetched(desk, workspace, monkeypatch):
    desk.automation(run=GATE)
    launch = jobs.launch
    monkeypatch.setattr(jobs, "launch", lambda *args, **arguments: launch(*args, **arguments).kill())
    assert ended(workspace, PERSON).verdict == "skipped (interrupted)"
    assert runs.under_way(workspace, PERSON) == []


def test_trust_does_not_cover_an_edit_that_was_read_and_then_put_back(desk, workspace, monkeypatch):
    monkeypatch.setitem(os.environ, "AUTO_TRUST", "committed")
    desk.automation(agents=["codex"])
    desk.automation(run=TALLY, commit=False)
    edited = workspace.catalog.contract("task")
    desk.automation(agents=["codex"], commit=False)
    with pytest.raises(Forbidden, match="changed while"):
        approval_gate.require_approved(workspace, PROGRAM, edited)
    with pytest.raises(Forbidden, match="approved only for codex"):
        starting.start_run(workspace, PROGRAM, "task", agent="cursor")


def test_a_begun_run_can_be_stopped_and_a_slow_finish_does_not_hang(desk, workspace, approve):
    desk.automation(promote={"check": GATE})
    approve()
    starting.begin_run(workspace, PROGRAM, "task", "codex")
    assert [run.reason for run in runs.stop_automation(workspace, PROGRAM, "task")] == ["stopped"]

    begun = starting.begin_run(workspace, PROGRAM, "task", "codex")
    Path(begun.dir, PAGE).write_text(f"{TOPIC}more\n")
    assert starting.finish_run(workspace, PROGRAM, begun.run, "Added.", timeout=0).status == "running"
    desk.open_gate()
    assert runs.wait_for_run(workspace, PROGRAM, begun.run, 120).status == "promoted"
