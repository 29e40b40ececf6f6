"""What follows a landing. A failure here is reported and tried again later, and never fails the run."""

from typing import Any

from mdauto import locks
from mdauto.errors import AutoError
from mdauto.run.follow_up import hooks
from mdauto.run.request import Observer
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

PUBLICATIONS = "publications/"


def enqueue_follow_ups(workspace: Workspace, outcome: Outcome, receipt: Receipt) -> None:
    if receipt.status == "promoted":
        hooks.enqueue(workspace, outcome.hooks)
    if outcome.publications and receipt.completed and not receipt.test:
        from mdauto.run.repos import other_repos

        other_repos.keep(workspace, outcome, released=receipt.status != "held" and not workspace.settings.sync)


def release_publications(workspace: Workspace, run: str, *, wanted: bool) -> None:
    for number, owed in workspace.database.facts(f"{PUBLICATIONS}{run}/").items():
        workspace.database.set_fact(f"{PUBLICATIONS}{run}/{number}", owed | {"released": True} if wanted else None)


def follow_verdict(workspace: Workspace, landed_again: Receipt) -> None:
    """The branch here may not show the remote's verdict for a while, if that cannot be brought in."""
    if landed_again.status == "held":
        for number, owed in workspace.database.facts(f"{PUBLICATIONS}{landed_again.run}/").items():
            workspace.database.set_fact(f"{PUBLICATIONS}{landed_again.run}/{number}", owed | {"held": True})
    elif landed_again.duplicate_of:
        release_publications(workspace, landed_again.run, wanted=False)


def _release_by_the_record(workspace: Workspace) -> None:
    """Among machines a pull request waits until the remote has its run, and follows a decision made anywhere."""
    from mdauto.workspace.sync import outbox

    with locks.wait_for(workspace.local / "publishing"):
        workspace.history.refresh()
        for name, owed in workspace.database.facts(PUBLICATIONS).items():
            for run in workspace.history.landed("run = ?", owed["run"]):
                is_held = run.status == "held" or owed.get("held")
                released = run.decision == "accepted" or not (is_held or run.run in outbox.runs(workspace))
                if run.decision == "rejected" or (run.duplicate_of and not is_held):
                    workspace.database.set_fact(PUBLICATIONS + name, None)
                elif released != owed["released"]:
                    workspace.database.set_fact(PUBLICATIONS + name, owed | {"released": released})


def sync(workspace: Workspace, observer: Observer) -> None:
    if workspace.settings.sync:
        from mdauto.run import syncing

        syncing.attempt(workspace, observer)


def run_follow_ups(workspace: Workspace, observer: Observer) -> None:
    try:
        sync(workspace, observer)
        hooks.run_owed(workspace, observer)
        if workspace.settings.sync and workspace.database.facts(PUBLICATIONS):
            _release_by_the_record(workspace)
        owed: dict[str, Any] = workspace.database.facts(PUBLICATIONS)
        if any(publication["released"] for publication in owed.values()):
            from mdauto.run.repos import other_repos

            other_repos.publish_released(workspace, observer)
    except (AutoError, OSError) as error:
        observer.warn(f"The work after the run could not be finished, and will be tried again later: {error}")
