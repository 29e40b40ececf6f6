"""Marking the second run of a slot or key, which two machines can finish if one was offline or outlived its claim."""

from copy import copy
from dataclasses import replace
from datetime import datetime

from mdauto.run import earlier_runs
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def marked(workspace: Workspace, outcome: Outcome) -> Outcome:
    """Return the outcome, marked if another run served its slot or key first.

    A duplicate keeps its report and its cost. Like a test it serves nothing, and its changes are held.
    """
    first = _first(workspace, outcome.receipt)
    if first is None:
        return outcome
    what = f"slot at {outcome.receipt.slot}" if outcome.receipt.slot else "key"
    note = f"Another machine's run {first.run} served its {what} first."
    outcome = copy(outcome)
    outcome.receipt = replace(
        outcome.receipt, duplicate_of=first.run, test=True, slot=None, key=None, memory=None, supersedes=[]
    )
    outcome.notes = list(outcome.notes)
    if outcome.receipt.status == Status.PROMOTED or outcome.receipt.reason == Reason.CONFLICT:  # a tick accepts those
        outcome.hold(Reason.REVIEW, note)
    else:
        outcome.notes.insert(0, note)
    return outcome


def _first(workspace: Workspace, receipt: Receipt) -> Receipt | None:
    if receipt.slot:
        workspace.history.refresh()
        slot = datetime.fromisoformat(receipt.slot)
        others = workspace.history.anywhere(Kind.COMMITTED, Kind.NOT_FAILED, slug=receipt.slug, slot=slot)
    elif receipt.key and receipt.trigger != RunTrigger.EVENT:
        others = earlier_runs.with_key(workspace, receipt.slug, receipt.key)
    else:
        return None
    return next((run for run in reversed(others) if run.run != receipt.run), None)
