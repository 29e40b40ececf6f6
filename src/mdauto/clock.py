"""The one clock. `AUTO_NOW` sets the time that a command starts from, and it runs on from there."""

import os
import sys
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from itertools import pairwise

from mdauto.errors import AutoError

# Two commands that start from the same AUTO_NOW, or two machines, disagree a little on what has happened yet.
SLACK = timedelta(minutes=2)
READ = "mdauto.clock"  # the audit event by which `idle.inputs` learns that a tick depends on the time


def now() -> datetime:
    sys.audit(READ)
    shift = _shift(os.environ.get("AUTO_NOW", ""))  # first, so that the clock never reads earlier than its start
    return datetime.now(UTC) + shift


def for_child() -> dict[str, str]:
    """Return the variables with which a child's clock runs on from this one."""
    return {"AUTO_NOW": now().isoformat()} if os.environ.get("AUTO_NOW") else {}


@cache
def _shift(start: str) -> timedelta:
    if not start:
        return timedelta()
    try:
        return datetime.fromisoformat(start).astimezone(UTC) - datetime.now(UTC)
    except (ValueError, OverflowError):
        raise AutoError(f"AUTO_NOW is not a time: {start!r}.", "Write it like 2026-03-02T09:00:00+00:00.") from None


def zone(name: str | None) -> tzinfo:
    """Return the named zone, or the machine's."""
    if name:
        from zoneinfo import ZoneInfo

        return ZoneInfo(name)
    import tzlocal

    try:
        return tzlocal.get_localzone()
    except (LookupError, ValueError) as error:
        raise AutoError(f"The machine's time zone is unclear: {error}", "Set `timezone` in auto.yaml.") from None


def local_now(zone_name: str | None) -> datetime:
    return now().astimezone(zone(zone_name) if zone_name else None)


def is_ahead(moment: datetime | float) -> bool:
    """Return whether something is dated after now, and so was stored under a wrong clock. A float is a Unix time."""
    return (moment.timestamp() if isinstance(moment, datetime) else moment) > (now() + SLACK).timestamp()


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def shown(moment: datetime | str, zone_name: str | None, layout: str = "%Y-%m-%d %H:%M") -> str:
    """Return a time as people are shown it: in the workspace's zone or else the machine's, and with that zone."""
    at = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    at = at.astimezone(zone(zone_name) if zone_name else None)
    name = at.tzname() or ""
    return f"{at:{layout}} {name if name[:1].isalpha() else f'UTC{name}'}"


def span(seconds: float) -> str:
    """Return a duration as people say it, in its two largest units."""
    units = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
    for (name, size), (smaller, part) in pairwise(units):
        if seconds >= size:
            whole, rest = int(seconds // size), int(seconds % size // part)
            return f"{whole}{name} {rest}{smaller}" if rest else f"{whole}{name}"
    return f"{round(seconds, 1):g}s"
