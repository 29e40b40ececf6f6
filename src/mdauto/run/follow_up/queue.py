"""Enqueuing the work that follows a landing. A failure in that work is tried again later, and never fails the run."""

from mdauto.errors import AutoError
from mdauto.run.follow_up import hooks, publications
from mdauto.run.request import Observer
from mdauto.vocabulary import Status
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def enqueue(workspace: Workspace, outcome: Outcome, receipt: Receipt) -> None:
    """Enqueue the hooks and pull requests that a landed run calls for."""
    if receipt.status == Status.PROMOTED:
        hooks.enqueue(workspace, outcome.hooks)
    if receipt.completed and not receipt.test:
        publications.enqueue(workspace, outcome, released=receipt.status != Status.HELD and not workspace.settings.sync)


def run_follow_ups(workspace: Workspace, observer: Observer) -> None:
    """Run the hooks, and open the pull requests, that are due."""
    try:
        hooks.run_due(workspace, observer)
        publications.publish_due(workspace, observer)
    except (AutoError, OSError) as error:
        observer.warn(f"The work after the run could not be finished, and will be tried again later: {error}")
