"""A run that is the second of its slot, key or item, since another machine's came first."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from datetime import datetime

from mdauto import markup
from mdauto.run import earlier_runs
from mdauto.vocabulary import PASSING_HOLDS, Reason, RunTrigger, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def marked(workspace: Workspace, outcome: Outcome, commit: str | None) -> Outcome:
    """Return the outcome, marked if another run served its slot or key first, or took one of its items by `commit`.

    A duplicate keeps its report and its cost. Its changes are held, and like a test it serves no slot or key twice.
    """
    if rival := _first(workspace, outcome.receipt):
        what = f"slot at {outcome.receipt.slot}" if outcome.receipt.slot else "key"
        first, note = rival.run, f"Another machine's run {rival.run} served its {what} first."
        if outcome.receipt.memory is not None and not outcome.pages:
            outcome = _without_items(outcome, None)
    elif shared := _taken_first(workspace, outcome, commit):
        first, names = next(iter(shared.values())), markup.some(list(map(markup.inline, shared)))
        note = f"Another machine's run {first} took {names} first."
        if outcome.pages:
            note += " If you reject this one, any other items come again."
        elif outcome.receipt.memory is not None:
            outcome = _without_items(outcome, None)
            note += " Its memory does not count, so any other items come again."
        elif (outcome := _without_items(outcome, shared)).handed and outcome.handed["items"]:
            return replace(outcome, notes=[note, *outcome.notes])
    else:
        return outcome
    outcome = copy(outcome)
    outcome.receipt = replace(outcome.receipt, duplicate_of=first, memory=None, supersedes=[])
    if rival:
        outcome.receipt = replace(outcome.receipt, test=True, slot=None, key=None)
    outcome.notes = list(outcome.notes)
    if outcome.receipt.status == Status.PROMOTED or outcome.receipt.reason in PASSING_HOLDS:
        outcome.hold(Reason.REVIEW, note)
    else:
        outcome.notes.insert(0, note)
    return outcome


def _without_items(outcome: Outcome, shared: Collection[str] | None) -> Outcome:
    """Return the outcome without the items that another run has taken, or with None without any."""
    handed, queue = outcome.handed, outcome.receipt.queue
    if not (handed and queue):
        return outcome
    items = [] if shared is None else [item for item in handed["items"] if item["names"][0] not in shared]
    receipt = replace(outcome.receipt, queue={**queue, "waiting": queue["waiting"] - len(shared or ())})
    return replace(outcome, receipt=receipt, handed={**handed, "items": items})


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


def _taken_first(workspace: Workspace, outcome: Outcome, commit: str | None) -> dict[str, str]:
    """Return, by name, the run that has taken each item since this one was handed it."""
    if not (outcome.receipt.completed and outcome.handed and outcome.handed["items"]) or outcome.receipt.comparison:
        return {}
    from mdauto.run.sources.ledger import Ledger, records_at  # a plain run does not need it

    others = [each for each in records_at(workspace, outcome.receipt.slug, commit) if each.run != outcome.receipt.run]
    ledger = Ledger(workspace, others)
    return {
        item["names"][0]: taker.run
        for item in outcome.handed["items"]
        for key in item["keys"]
        if item["is_first"] and ledger.has(key, item["version"]) and (taker := ledger.taker(key))
    }
