"""How fresh an automation is, from its schedule and its receipts."""

from datetime import datetime, timedelta
from typing import NamedTuple

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.scheduling.due import CLOCK_SLACK
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_SHORTEST_GRACE = timedelta(minutes=15)


class Freshness(NamedTuple):
    word: str
    last: Receipt | None
    due: datetime | None = None


def last_run(workspace: Workspace, slug: str, *kinds: Kind) -> Receipt | None:
    """The newest that fits, on the branch or skipped. One dated after now proves nothing."""
    latest = clock.now() + CLOCK_SLACK
    return next(iter(workspace.history.runs(*kinds, slug=slug, started_until=latest, limit=1)), None)


def freshness(workspace: Workspace, contract: Contract, timetable: Timetable, *, paused: bool) -> Freshness:
    last = last_run(workspace, contract.slug, Kind.FRESHENS)
    if paused:
        return Freshness("paused", last)
    if not timetable.by_clock:
        return Freshness("on-demand", last)
    if last is None:
        return Freshness("never-run", None)
    upcoming = timetable.due_after(last.finished_at)
    if upcoming is None:
        return Freshness("on-demand", last)
    due, period = upcoming
    grace = timedelta(seconds=contract.grace) if contract.grace else max(period / 4, _SHORTEST_GRACE)
    overdue = clock.now() - due
    return Freshness("fresh" if overdue < timedelta() else "late" if overdue <= grace else "stale", last, due)
