"""How fresh an automation is, from its schedule and its receipts."""

from datetime import datetime, timedelta
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_MIN_GRACE = timedelta(minutes=15)


class Freshness(StrEnum):
    """Whether an automation has run when it should have."""

    NEVER_RUN = "never-run"
    FRESH = "fresh"
    BLOCKED = "blocked"  # it runs on time, and is kept from its work
    LATE = "late"
    STALE = "stale"
    PAUSED = "paused"
    ON_DEMAND = "on-demand"


class Timeliness(NamedTuple):
    """An automation's freshness, with the last run that counts and the time when the next is or was due."""

    freshness: Freshness
    last: Receipt | None
    due: datetime | None = None


def last_run(workspace: Workspace, slug: str, *kinds: Kind) -> Receipt | None:
    """Return the newest landed or skipped run of these kinds. One dated after now proves nothing, and is left out."""
    latest = clock.now() + clock.SLACK
    return next(iter(workspace.history.runs(*kinds, slug=slug, started_until=latest, limit=1)), None)


def blocked_runs(workspace: Workspace, slug: str, limit: int) -> list[Receipt]:
    """Return the newest runs that were blocked in a row. Only a run that does its work ends the row."""
    return list(takewhile(lambda run: run.is_blocked, workspace.history.landed(Kind.DID_WORK, slug=slug, limit=limit)))


def timeliness(workspace: Workspace, contract: Contract, timetable: Timetable, *, paused: bool) -> Timeliness:
    """Return how fresh the automation is now."""
    last = last_run(workspace, contract.slug, Kind.FRESHENS)
    if paused:
        return Timeliness(Freshness.PAUSED, last)
    if not timetable.by_clock:
        return Timeliness(Freshness.ON_DEMAND, last)
    if last is None:
        return Timeliness(Freshness.NEVER_RUN, None)
    upcoming = timetable.due_after(last.finished_at)
    if upcoming is None:
        return Timeliness(Freshness.ON_DEMAND, last)
    due, period = upcoming
    grace = timedelta(seconds=contract.grace) if contract.grace else max(period / 4, _MIN_GRACE)
    overdue = clock.now() - due
    freshness = Freshness.FRESH if overdue < timedelta() else Freshness.LATE if overdue <= grace else Freshness.STALE
    if freshness == Freshness.FRESH and blocked_runs(workspace, contract.slug, 1):
        freshness = Freshness.BLOCKED
    return Timeliness(freshness, last, due)
