"""Ending runs that are under way. Each is recorded as stopped by its own runner."""

import time

from mdauto.run.land import recover
from mdauto.run.request import Observer
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_TIMEOUT = 30.0


def stop(workspace: Workspace, slug: str | None, observer: Observer) -> list[Receipt]:
    """Stop one automation's runs, or all, and return how they ended."""
    journal = workspace.journal
    running = {
        outcome.receipt.run: outcome.receipt.slug for outcome in journal.outcomes() if outcome.stage == "running"
    }
    if slug and slug not in running.values():
        slug = workspace.catalog.known(slug)
    going = [run for run in running if slug in (None, running[run])]
    for run in going:
        journal.ask_to_stop(run)
    deadline = time.monotonic() + _TIMEOUT
    while any(map(journal.is_claimed, going)) and time.monotonic() < deadline:
        time.sleep(0.05)
    recover.recover(workspace, observer)
    workspace.history.refresh()
    waiting = {outcome.receipt.run: outcome.as_pending() for outcome in journal.outcomes()}
    return [waiting.get(run) or workspace.history.find(run) for run in going]
