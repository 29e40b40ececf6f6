"""Two machines can finish the same slot or key: one was offline, or outlived its claim. Only the first counts."""

from copy import copy
from dataclasses import replace
from datetime import datetime

from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def marked(workspace: Workspace, outcome: Outcome) -> Outcome:
    """A duplicate keeps its report and its cost. Like a test it serves nothing, and its changes are held."""
    first = _first(workspace, outcome.receipt)
    if first is None:
        return outcome
    what = f"slot at {outcome.receipt.slot}" if outcome.receipt.slot else "key"
    note = f"Another machine's run {first.run} served its {what} first."
    outcome = copy(outcome)
    outcome.receipt = replace(outcome.receipt, duplicate_of=first.run, test=True, slot=None, key=None, memory=None)
    outcome.notes = list(outcome.notes)
    if outcome.receipt.status == "promoted" or outcome.receipt.reason == "conflict":  # a tick accepts those
        outcome.hold("review", note)
    else:
        outcome.notes.insert(0, note)
    return outcome


def _first(workspace: Workspace, receipt: Receipt) -> Receipt | None:
    value: object
    if receipt.slot:
        where, value = "slot = ? AND status != 'failed'", datetime.fromisoformat(receipt.slot).timestamp()
    elif receipt.key and receipt.trigger != "event":
        where, value = "key = ?", receipt.key
    else:
        return None
    workspace.history.refresh()
    others = workspace.history.anywhere(
        f"slug = ? AND run != ? AND NOT local AND {where}", receipt.slug, receipt.run, value
    )
    return others[-1] if others else None
