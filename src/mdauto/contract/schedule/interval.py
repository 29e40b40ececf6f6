"""Intervals: `hourly`, `every-4-hours`, `every 30m`."""

import re
from datetime import tzinfo

from mdauto.contract.schedule import english
from mdauto.contract.schedule.error import ScheduleError
from mdauto.contract.schedule.slots import DAY, HORIZON_YEARS, HOUR, MINUTE, Cadence, FromEpoch, Schedule, WallClock

_NAMED = {"hourly": HOUR, "every hour": HOUR, "every minute": MINUTE, "every second": 1}
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}
_ORDINAL_SUFFIXES = ("st", "nd", "rd", "th")


def parse_interval(text: str, zone: tzinfo) -> Schedule | None:
    """Parse an interval, or return None if the text does not begin as one does."""
    found = re.fullmatch(r"(?a)(hourly|every hour|every minute|every second|every[ -]?(\d+)[ -]?([a-z]+))(.*)", text)
    if not found or found[3] in (*_ORDINAL_SUFFIXES, "am", "pm"):
        return None
    interval, number, unit, rest = found.groups()
    if unit and unit not in _UNITS:
        raise ScheduleError(f"{unit!r} is not minutes, hours, days or weeks")
    if rest:
        raise ScheduleError(f"{rest.strip(' ,')!r} cannot follow {interval!r}; use cron fields or an RRULE for that")
    return every(int(number) * _UNITS[unit] if unit else _NAMED[interval], zone)


def every(step: int, zone: tzinfo) -> Schedule:
    """Return slots `step` seconds apart: from local midnight where that divides a day, else from the Unix epoch."""
    if step < MINUTE:
        raise ScheduleError("that is more often than once a minute")
    if step % MINUTE:
        raise ScheduleError(f"{step} seconds is not a whole number of minutes")
    if step > HORIZON_YEARS * 365 * DAY:
        raise ScheduleError(f"that is less often than once in {HORIZON_YEARS} years")
    if DAY % step:
        return FromEpoch(step, zone, lambda: f"{_describe(step)}, counted from the Unix epoch")
    return WallClock(
        lambda _day: range(0, DAY, step),
        zone,
        lambda: _describe(step) + ("" if HOUR % step == 0 else " from midnight"),
        fixed_time=step == DAY,
        follows_clock=step <= HOUR,
        cadence=Cadence(seconds=step),
    )


def _describe(step: int) -> str:
    unit = next(unit for unit in ("week", "day", "hour", "minute") if step % _UNITS[unit] == 0)
    return english.every(step // _UNITS[unit], unit)
