"""What the address of a list of runs asks for: a search, a status, an automation, a date and a place to go on from."""

import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi import Request

from mdauto import clock, markup
from mdauto.errors import AutoError, InvalidFile
from mdauto.vocabulary import Decision, Reason, Status
from mdauto.workspace.workspace import Workspace

STANDINGS = (
    Status.PROMOTED,
    Status.NO_OP,
    Status.HELD,
    *Decision,
    "superseded",
    Reason.BLOCKED,
    Status.FAILED,
    Status.SKIPPED,
)


class Filters(NamedTuple):
    zone: datetime.tzinfo  # in which a date is meant
    q: str | None
    status: str | None
    automation: str | None
    date: datetime.date | None
    before: str | None

    @property
    def narrows(self) -> bool:
        return bool(self.q or self.status or self.automation or self.date)

    @property
    def today(self) -> datetime.date:
        return clock.now().astimezone(self.zone).date()

    @property
    def until(self) -> datetime.datetime | None:
        """The end of the date."""
        return datetime.datetime.combine(self.date, datetime.time.max, self.zone) if self.date else None

    def query(self, **changes: object) -> str:
        """Return the query of an address that asks for the same from its start, but for these changes."""
        asked = self._asdict() | {"zone": None, "before": None} | changes
        given = urlencode({name: value for name, value in asked.items() if value})
        return f"?{given}" if given else ""


def of_request(request: Request, workspace: Workspace) -> Filters:
    """Return the filters in a request's address. A field that was left empty is None."""
    q, status, automation, date, before = (
        markup.spelt(request.query_params.get(name, "").strip()) or None for name in Filters._fields[1:]
    )
    try:
        day = datetime.date.fromisoformat(date) if date else None
    except ValueError:
        raise AutoError(f"{markup.one_line(date or '', 40)!r} is not a date.", "Write it like 2026-03-02.") from None
    try:
        zone = clock.zone(workspace.settings.timezone)
    except InvalidFile:  # the overview says what is wrong with the settings
        zone = clock.zone(None)
    return Filters(zone, q, status, automation, day, before)
