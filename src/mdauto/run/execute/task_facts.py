"""What a built-in task needs of the real workspace. It reads only its checkout, so this goes into its context."""

from datetime import timedelta
from typing import Any

from mdauto.run import spend
from mdauto.vocabulary import Status
from mdauto.workspace.workspace import Workspace

_OF_A_RUN = ("run", "slug", "started", "status", "reason", "decision", "test")


def facts_for(workspace: Workspace, task: str) -> dict[str, Any]:
    """Return the keys that this task's context has beyond those of any script."""
    if task == "spend-review":
        return {"spend": spend.breakdown(workspace, timedelta(days=7))}
    if task == "judge-calibration":
        runs = [run for run in workspace.history.landed() if run.status in (Status.PROMOTED, Status.HELD)]
        return {
            "judged": sorted({contract.slug for contract in workspace.catalog.variants() if contract.promote.judge}),
            "history": [{key: getattr(run, key) for key in _OF_A_RUN} for run in runs],
        }
    return {}
