"""One-offs: `2026-03-15T09:00`, `once: 2026-03-15 09:00`."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from mdauto.contract.schedule import english
from mdauto.contract.schedule.error import ScheduleError
from mdauto.contract.schedule.slots import DEFAULT_TIME, YEARS, Once, Schedule
from mdauto.contract.schedule.time_of_day import parse_time_of_day
from mdauto.contract.schedule.zones import first_reaching

_ONE_OFF = (
    r"(?a)(?:once ?:? ?(?:on |at )?)?(?P<day>\d{4}-\d\d-\d\d)"
    r"(?:(?:t|,? (?:at )?)(?P<time>.+?) ?(?P<offset>z|[+-]\d\d:?\d\d)?)?"
)


def parse_once(text: str, named_zone: tzinfo | None, default_zone: tzinfo) -> Schedule:
    found = re.fullmatch(_ONE_OFF, text)
    if not found:
        raise ScheduleError("a one-off needs a date and time such as 2026-03-15 09:00")
    day = parse_date(found["day"])
    time_of_day = parse_time_of_day(found["time"]) if found["time"] else DEFAULT_TIME
    if time_of_day is None:
        raise ScheduleError(f"{found['time']!r} is not a time of day")
    if found["offset"] and named_zone:
        raise ScheduleError(f"give the offset {found['offset']!r} or the zone {named_zone}, not both")
    zone = _fixed_offset(found["offset"]) if found["offset"] else named_zone or default_zone
    slot = first_reaching(datetime.combine(day, time(), zone) + timedelta(seconds=time_of_day))
    return Once(slot, zone, lambda: f"once, on {day} at {english.clock(time_of_day)}")


def parse_date(text: str) -> date:
    """Parse an ISO date, with or without its hyphens."""
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise ScheduleError(f"{text!r} is not a date") from None
    if day.year not in YEARS:
        raise ScheduleError(f"the year {day.year} is not between {YEARS[0]} and {YEARS[-1]}")
    return day


def _fixed_offset(text: str) -> tzinfo:
    try:
        zone = datetime.strptime(text.upper(), "%z").tzinfo
    except ValueError:
        zone = None
    if zone is None:
        raise ScheduleError(f"{text!r} is not an offset from UTC")
    return zone
