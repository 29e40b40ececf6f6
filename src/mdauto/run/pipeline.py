"""An automation's own run, stage by stage: admit, prepare, execute, judge, land, follow up."""

from mdauto.run import admit
from mdauto.run.prepare import RunInputs
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.session import Gate, Session
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def run(
    workspace: Workspace, request: RunRequest, observer: Observer, gate: Gate | None = None, *, notify: bool = True
) -> Receipt:
    """Run an automation and land its result. Raises AutoError only before anything is spent."""
    with Session(workspace, observer, dry_run=request.dry_run, notify=notify and not request.test) as session:
        receipt = session.run(admit.checked_contract(workspace, request), request, work, gate)
    return session.final(receipt)


def work(run: Run) -> None:
    """Take the run's inputs, and execute and judge it if its `when` holds."""
    with RunInputs.of(run) as inputs:
        from mdauto.run import stages  # while git looks for drafts

        stages.work_on(run, inputs)
