"""The overview reuses checks. It must always say what a whole audit would."""

import os
from datetime import datetime, timedelta

import pytest
from support import ADD_FACT

from mdauto import clock
from mdauto.health import cached_audit
from mdauto.health.audit import audit
from mdauto.scheduling import approval, pauses
from mdauto.workspace.workspace import Workspace

START = "2026-03-02T09:30:00+00:00"


@pytest.fixture
def travel(desk, monkeypatch):
    """This process gets the desk's environment, and a clock that stands where it is put."""
    monkeypatch.setattr(os, "environ", dict(desk.env))

    def to(**span):
        monkeypatch.setattr(clock, "now", lambda: datetime.fromisoformat(START) + timedelta(**span))

    to(minutes=10)
    return to


def said(desk):
    workspace = Workspace(desk.root)
    quick = cached_audit.audit(workspace, workspace.catalog.all())
    assert quick == audit(Workspace(desk.root))
    task = next(each for each in quick.automations if each.slug == "task")
    return {task.freshness, *(finding.code for finding in task.findings)} - {"unlisted"}


def test_it_follows_edits_approvals_runs_pauses_and_the_clock(desk, travel):
    desk.put("scripts/task.sh", ADD_FACT)
    desk.automation(run="sh scripts/task.sh", schedule="daily 09:00")
    assert said(desk) == {"never-run", "unapproved"}
    output = desk.run(at=START)["output"]
    assert said(desk) == {"fresh", "unapproved"}
    workspace = Workspace(desk.root)
    contract = workspace.catalog.contract("task")
    approval.grant(workspace, contract, approval.subject(workspace, contract), clock.now())
    assert said(desk) == {"fresh"}
    pauses.pause(workspace, "*", timedelta(hours=1), None)
    assert said(desk) == {"paused"}
    for hours, word in ((2, "fresh"), (24, "late"), (31, "stale"), (31.1, "stale"), (60, "stale"), (61, "stale")):
        travel(hours=hours)
        assert said(desk) == {word}
    travel(hours=2)
    desk.put("scripts/task.sh", "exit 1")
    assert said(desk) == {"fresh", "unapproved"}
    desk.git("config", "auto.trust", "committed")
    assert said(desk) == {"fresh", "unapproved"}
    desk.commit()
    assert said(desk) == {"fresh"}
    (desk.root / output).unlink()
    assert said(desk) == {"fresh", "unproven"}
    desk.run(at="2026-03-02T15:00:00+00:00", exits=1)
    assert said(desk) == {"fresh"}  # that run is still in the future
    travel(hours=6)
    assert said(desk) == {"fresh", "failing"}
    desk.put("wiki/log.md", "")
    assert said(desk) == {"fresh", "failing", "unproven"}


def test_it_notices_an_agent_being_installed_and_otherwise_checks_nothing_again(desk, travel, monkeypatch):
    desk.automation(agents=["codex"], tools=["read", "edit"])
    assert said(desk) == {"on-demand", "agent-missing"}
    desk.install("codex", "true")
    assert said(desk) == {"on-demand"}
    workspace = Workspace(desk.root)
    whole = audit(workspace)
    monkeypatch.setattr("mdauto.health.audit.Checks", None)
    assert cached_audit.audit(workspace, workspace.catalog.all()) == whole
