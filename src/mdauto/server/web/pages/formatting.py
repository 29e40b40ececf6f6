"""The template filters that format times, amounts and messages."""

import re
from contextvars import ContextVar
from datetime import date, datetime

from markupsafe import Markup, escape

from mdauto import clock, markup
from mdauto.run.budget import dollars
from mdauto.server.service import Caller
from mdauto.vocabulary import Status
from mdauto.workspace.record.receipt import Receipt

# The workspace's, while a page is rendered. A macro in another file sees none of the page's variables.
ZONE = ContextVar[str | None]("zone", default=None)
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def relative(stamp: str) -> str:
    """Return a time as its distance from now, such as "in 3 hours" or "2 days ago"."""
    seconds = (datetime.fromisoformat(stamp) - clock.now()).total_seconds()
    for unit, size in _UNITS:
        if abs(seconds) >= size:
            amount = markup.counted(round(abs(seconds) / size), unit)
            return f"in {amount}" if seconds > 0 else f"{amount} ago"
    return "within a minute" if seconds > 1 else "just now"


def moment(stamp: str) -> str:
    """Return a time's date, hour and zone, which are those that the commands print."""
    return clock.shown(stamp, ZONE.get(), "%d %b %Y, %H:%M").removeprefix("0")


def seconds_of(run: Receipt) -> float | None:
    """Return how long a run took, or None if it was skipped or has not ended."""
    if not run.finished or run.status == Status.SKIPPED:
        return None
    return max((run.finished_at - run.started_at).total_seconds(), 0)


def duration(run: Receipt) -> str:
    seconds = seconds_of(run)
    return "" if seconds is None else clock.span(seconds) if seconds else "under 1s"


def elapsed(run: Receipt) -> str:
    return clock.span(max(int((clock.now() - run.started_at).total_seconds()), 0))


def day_name(day: date, today: date) -> str:
    """Return a date as a heading, such as "Today" or "Monday, 2 March"."""
    name = f"{day:%A}, {day.day} {day:%B}{'' if day.year == today.year else f' {day.year}'}"
    return {0: "Today", 1: "Yesterday"}.get((today - day).days, name)


def advice(text: str | None, viewer: Caller | None) -> str:
    """Return mdauto's own words, less the sentences that advise a command, unless the viewer may give commands."""
    if viewer is None or viewer.role == "admin":
        return text or ""
    sentences = re.findall(r"(?:`[^`\n]*`|[^\n])+?(?:[.!?] +|$)|\n", text or "", re.M)
    return "".join(each for each in sentences if not re.match("(?!An admin).*`(?:auto|git|pip) ", each)).strip()


def money(amount: object, estimated: object = False) -> str:
    return dollars(amount, bool(estimated)) if isinstance(amount, int | float) else ""


def sentence(text: object) -> Markup:
    """Return the text as escaped HTML, with what stands in backticks set as code."""
    parts = markup.printable(str(text or "")).split("`")
    if len(parts) % 2 == 0:
        return escape("`".join(parts))
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in enumerate(parts))
