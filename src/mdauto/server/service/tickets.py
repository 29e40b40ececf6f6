"""Tickets: the provisional receipts of runs that a server has started, and that may not be in the journal yet."""

from contextlib import suppress
from dataclasses import replace

from mdauto import files
from mdauto.errors import AutoError
from mdauto.run.review import queries
from mdauto.server.service import jobs
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def _ticket(workspace: Workspace, run: str) -> Receipt | None:
    request = jobs.read_request(workspace, run)
    return Receipt.from_json(request["arguments"]["ticket"]) if request and request["task"] == jobs.Task.RUN else None


def recorded(workspace: Workspace, run: str) -> Receipt | None:
    """Return a run's receipt from the journal or the history, or None."""
    with suppress(AutoError):
        return queries.find(workspace, run)
    workspace.history.refresh()  # it may have gone from the one to the other meanwhile
    with suppress(AutoError):
        return queries.find(workspace, run)
    return None


def find(workspace: Workspace, run: str) -> Receipt | None:
    """Return a run's recorded receipt, or else its ticket. A ticket whose process has died is closed first."""
    # In this order, since a ticket goes only once its run is recorded.
    ticket, is_alive = _ticket(workspace, run), jobs.is_alive(workspace, run)
    if ticket and not is_alive:
        close(workspace, ticket, Reason.INTERRUPTED, "Its process ended before the run began.")
    return recorded(workspace, run) or ticket


def outstanding(workspace: Workspace) -> list[Receipt]:
    """Return the present receipt of each run that has a ticket."""
    runs = [file.parent.name for file in jobs.folder(workspace).glob(f"*/{jobs.REQUEST_FILE}")]
    return list(filter(None, (find(workspace, run) for run in runs if _ticket(workspace, run))))


def close(workspace: Workspace, ticket: Receipt, reason: Reason, summary: str) -> None:
    """Remove a ticket. A run that left no record becomes a skip with this reason, so its id can still be fetched."""
    if recorded(workspace, ticket.run) is None:
        skip = replace(ticket, status=Status.SKIPPED, reason=reason, summary=summary, finished=ticket.started)
        workspace.history.add_local(skip)
    with suppress(FileNotFoundError):  # another reader was quicker
        files.remove(jobs.folder(workspace, ticket.run))
