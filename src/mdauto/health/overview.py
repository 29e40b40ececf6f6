"""Every automation at a glance: recent runs and spend, quickly enough for a page."""

from datetime import timedelta

from mdauto import clock
from mdauto.workspace.db import runs
from mdauto.workspace.db.runs import RunSummary
from mdauto.workspace.workspace import Workspace

RECENT_RUNS, SPEND_DAYS = 16, 30


def recent_runs(workspace: Workspace, slugs: list[str]) -> dict[str, list[RunSummary]]:
    """The newest landed runs of each, newest first, without parsing a receipt."""
    workspace.history.refresh()
    return runs.recent(workspace.database, slugs, RECENT_RUNS)


def spend(workspace: Workspace) -> dict[str, float | None]:
    """None where no run reported a cost."""
    now = clock.now()
    return runs.cost_by_slug(workspace.database, now - timedelta(days=SPEND_DAYS), now)
