"""Time zones: finding one in a schedule, and going between wall clocks and instants (Unix seconds)."""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import UTC, datetime, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from mdauto.contract.schedule.error import ScheduleError

# Abbreviations are left out on purpose: CST and IST each name three zones.
_TRAILING_ZONE = r"(?ai)[ ,]+(?:in )?\(?(utc|gmt|[a-z]+(?:/[a-z][\w+-]*)+)\)?$"


def split_zone(text: str) -> tuple[str, tzinfo | None]:
    """Return the text without the zone that ends it, and that zone."""
    found = re.search(_TRAILING_ZONE, text)
    return (text[: found.start()], find_zone(found[1])) if found else (text, None)


def find_zone(name: str) -> tzinfo:
    """Return the IANA zone of this name, in any letter case."""
    if name.upper() in ("UTC", "GMT"):
        return UTC
    # Listing every zone reads hundreds of files, so the likely spellings come first.
    for spelling in (name.title(), name):
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(spelling)
    for known in available_timezones():
        if known.lower() == name.lower():
            return ZoneInfo(known)
    raise ScheduleError(f"{name!r} is not a known time zone")


def at_local_offset(instant: int, zone: tzinfo) -> datetime:
    """Return the instant as the zone's clocks show it, with a fixed offset."""
    local = datetime.fromtimestamp(instant, zone)
    offset = local.utcoffset()
    return local.replace(tzinfo=timezone(offset) if offset else UTC, fold=0)


def every_showing(wall: datetime) -> set[int]:
    """Return the instants at which the clock shows this time: two if it is repeated, none if it is skipped."""
    first, second = _both_readings(wall)
    return {first, second} if first <= second else set()


def first_reaching(wall: datetime) -> int:
    """Return the instant at which the clock first shows this time, or jumps over it."""
    by_old_offset, by_new_offset = _both_readings(wall)
    if by_old_offset <= by_new_offset:
        return by_old_offset
    around_jump = range(by_new_offset, by_old_offset + 1)
    return around_jump[bisect_left(around_jump, wall, key=lambda instant: datetime.fromtimestamp(instant, wall.tzinfo))]


def _both_readings(wall: datetime) -> tuple[int, int]:
    return int(wall.replace(fold=0).timestamp()), int(wall.replace(fold=1).timestamp())
