"""`auto continue`: a new run in an earlier run's conversation."""

import time

from mdauto.errors import AutoError
from mdauto.run import pipeline
from mdauto.run.execute import conversation
from mdauto.run.land import recover
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review import queries
from mdauto.vocabulary import Decision
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def continue_run(workspace: Workspace, prefix: str, message: str | None, observer: Observer) -> Receipt:
    """Run an ended run's agent again in the same conversation, with a person's message."""
    earlier = queries.find(workspace, prefix)
    if workspace.journal.is_claimed(earlier.run):
        observer.stage(f"Queued until the run {earlier.run} has ended", slow=True)
        while workspace.journal.is_claimed(earlier.run):
            time.sleep(0.1)
    recover.recover(workspace, observer)  # it may be waiting to land
    workspace.history.refresh()
    earlier = queries.find(workspace, earlier.run)
    conversation.require_continuable(workspace, earlier)
    if workspace.catalog.contract(earlier.slug).is_script:
        raise AutoError(f"{earlier.slug} now runs a script, so it has no agent to follow up with.")
    # A trial stays a trial, and a side of a comparison still waits to be picked.
    request = RunRequest(
        earlier.slug,
        dry_run=earlier.dry_run,
        test=earlier.test,
        because=f"Because a person followed up on the run {earlier.run}.",
        comparison=None if earlier.decision == Decision.ACCEPTED else earlier.comparison,
        follows=earlier,
        message=message,
    )
    return pipeline.run(workspace, request, observer)
