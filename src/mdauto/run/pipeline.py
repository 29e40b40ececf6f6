"""An automation's own run, stage by stage: admit, prepare, execute, judge, land, follow up."""

from importlib import import_module

from mdauto.run import admit
from mdauto.run.execute import condition
from mdauto.run.execute.attempts import execute
from mdauto.run.prepare import RunInputs
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.session import Gate, Session
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.workspace import Workspace

_NEEDED_LATER = ("mdauto.run.judge.evaluate", "mdauto.run.land.commit", "yaml")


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
        if condition.holds(run, inputs):
            inputs.hand_sources_to(run)
            if condition.has_news(run, inputs):
                execute_and_judge(run, inputs)


def execute_and_judge(run: Run, inputs: RunInputs) -> None:
    """Run the script or agent in a scratch checkout, and judge what it did."""
    with pool.borrowed(run.workspace.repo, run.id, _checkout_name(run)) as checkout:
        # Importing is a third of a short run, so what can wait is done while git works.
        checkout.meanwhile = lambda: (inputs.feedback(), *map(import_module, _NEEDED_LATER))
        try:
            answer = execute(run, inputs, checkout)
            from mdauto.run.judge.evaluate import judge

            judge(run, inputs, checkout, answer)
        finally:
            if run.mask:  # whatever the run wrote down of a secret goes now, not at the next run
                checkout.show(inputs.snapshot, run.outcome.branch, only=lambda _: False)


def _checkout_name(run: Run) -> str | None:
    if run.contract.is_script or not (run.contract.resume or run.request.follows):
        return None
    from mdauto.run.execute.conversation import Conversation

    return Conversation(run).checkout
