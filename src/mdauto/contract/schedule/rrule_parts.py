"""The text of an RFC 5545 recurrence rule, read into checked parts."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from mdauto.contract.schedule.error import ScheduleError
from mdauto.contract.schedule.once import parse_date
from mdauto.contract.schedule.slots import HORIZON_YEARS
from mdauto.contract.schedule.zones import find_zone

_FREQUENCY_UNITS = {
    "YEARLY": "year",
    "MONTHLY": "month",
    "WEEKLY": "week",
    "DAILY": "day",
    "HOURLY": "hour",
    "MINUTELY": "minute",
}
_UNITS_PER_YEAR = {"year": 1, "month": 12, "week": 52, "day": 365, "hour": 365 * 24, "minute": 365 * 24 * 60}
_WEEKDAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
# Where the range goes below zero it counts from the end, and zero itself means nothing.
_NUMBER_LISTS = {
    "BYSECOND": range(60),
    "BYMINUTE": range(60),
    "BYHOUR": range(24),
    "BYMONTH": range(1, 13),
    "BYMONTHDAY": range(-31, 32),
    "BYYEARDAY": range(-366, 367),
    "BYWEEKNO": range(-53, 54),
    "BYSETPOS": range(-366, 367),
}
_KEYS = {"FREQ", "INTERVAL", "COUNT", "UNTIL", "DTSTART", "TZID", "WKST", "BYDAY", *_NUMBER_LISTS}
_FORBIDDEN_UNITS = {
    "BYMONTHDAY": {"week"},
    "BYYEARDAY": {"month", "week", "day"},
    "BYWEEKNO": {"month", "week", "day", "hour", "minute"},
}
# Finding where a counted rule ends means walking all of it, each time that it is read.
_MAX_COUNT = 1000


class Weekday(NamedTuple):
    number: int  # Monday is 0
    nth: int  # within the month or year; 0 for all of them


class Rule(NamedTuple):
    unit: str
    interval: int
    by: dict[str, list[int]]  # the BY parts that were given, but for BYDAY
    weekdays: list[Weekday]
    week_start: int
    zone: tzinfo
    start: datetime | None
    start_has_time: bool
    until: datetime | None
    limit: int | None


def read_rule(text: str, named_zone: tzinfo | None, default_zone: tzinfo) -> Rule:
    parts = _split(text)
    frequency = parts.get("FREQ", "")
    if frequency == "SECONDLY" or "," in parts.get("BYSECOND", ""):
        raise ScheduleError("that is more often than once a minute")
    if frequency not in _FREQUENCY_UNITS:
        raise ScheduleError(f"FREQ={frequency} is not one of {', '.join(_FREQUENCY_UNITS)}")
    zone = _zone(parts, named_zone) or default_zone
    unit = _FREQUENCY_UNITS[frequency]
    rule = Rule(
        unit=unit,
        interval=_number("INTERVAL", parts.get("INTERVAL", "1"), range(1, HORIZON_YEARS * _UNITS_PER_YEAR[unit] + 1)),
        by={
            key: sorted({_number(key, item, allowed) for item in parts[key].split(",")})
            for key, allowed in _NUMBER_LISTS.items()
            if key in parts
        },
        weekdays=sorted({_weekday(item) for item in parts["BYDAY"].split(",")}) if "BYDAY" in parts else [],
        week_start=_weekday_number("WKST", parts.get("WKST", "MO")),
        zone=zone,
        start=_moment("DTSTART", parts["DTSTART"], zone, time()) if "DTSTART" in parts else None,
        start_has_time="T" in parts.get("DTSTART", ""),
        until=_moment("UNTIL", parts["UNTIL"], zone, time(23, 59, 59)) if "UNTIL" in parts else None,
        limit=_number("COUNT", parts["COUNT"], range(1, _MAX_COUNT + 1)) if "COUNT" in parts else None,
    )
    _check_combination(rule, frequency)
    return rule


def _split(text: str) -> dict[str, str]:
    """Return a rule's `KEY=value` pairs, with DTSTART among them even if it was a line of its own."""
    text = re.sub(r" ?([,;:=]) ?", r"\1", text)
    text = re.sub(r"(?i)\bRRULE:|;VALUE=DATE(-TIME)?(?=[;:])", "", text)
    text = re.sub(r"(?i)\bDTSTART;(TZID=[^: ]+):", r"\1;DTSTART=", text)
    text = re.sub(r"(?i)\bDTSTART:", "DTSTART=", text)
    parts: dict[str, str] = {}
    for part in text.replace(";", " ").split():
        key, _, value = part.partition("=")
        key = key.upper()
        if key not in _KEYS or not value:
            raise ScheduleError(f"{part!r} is not understood")
        if key in parts:
            raise ScheduleError(f"{key} is given twice")
        parts[key] = value if key == "TZID" else value.upper()
    return parts


def _zone(parts: dict[str, str], named_zone: tzinfo | None) -> tzinfo | None:
    zones = {named_zone} if named_zone else set()
    if "TZID" in parts:
        zones.add(find_zone(parts["TZID"]))
    if parts.get("DTSTART", "").endswith("Z"):
        zones.add(UTC)
    if len(zones) > 1:
        raise ScheduleError(f"it names both {' and '.join(sorted(map(str, zones)))}")
    return zones.pop() if zones else None


def _number(key: str, text: str, allowed: range) -> int:
    signed = allowed.start < 0
    if not re.fullmatch(r"(?a)[+-]?\d+", text) or int(text) not in allowed or (signed and int(text) == 0):
        but = ", other than 0" if signed else ""
        raise ScheduleError(f"{key}={text} is not a number from {allowed[0]} to {allowed[-1]}{but}")
    return int(text)


def _weekday(text: str) -> Weekday:
    nth, code = (text[:-2], text[-2:]) if re.match(r"[\d+-]", text) else ("", text)
    return Weekday(_weekday_number("BYDAY", code), _number("BYDAY", nth, range(-53, 54)) if nth else 0)


def _weekday_number(key: str, code: str) -> int:
    if code not in _WEEKDAY_CODES:
        raise ScheduleError(f"{key}={code} is not one of {', '.join(_WEEKDAY_CODES)}")
    return _WEEKDAY_CODES.index(code)


def _moment(key: str, text: str, zone: tzinfo, default_time: time) -> datetime:
    found = re.fullmatch(r"(?a)(\d{8})(?:T([01]\d|2[0-3])([0-5]\d)([0-5]\d)(Z)?)?", text)
    if not found:
        raise ScheduleError(f"{key}={text} is not a date such as 20260315 or 20260315T090000")
    day = parse_date(found[1])
    if not found[2]:
        return datetime.combine(day, default_time, zone)
    time_of_day = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=int(found[4]))
    return datetime.combine(day, time(), UTC if found[5] else zone) + time_of_day


def _check_combination(rule: Rule, frequency: str) -> None:
    if rule.limit and rule.until:
        raise ScheduleError("COUNT and UNTIL cannot be used together")
    if rule.limit and not rule.start:
        raise ScheduleError("COUNT needs a DTSTART to count from")
    for key, units in _FORBIDDEN_UNITS.items():
        if key in rule.by and rule.unit in units:
            raise ScheduleError(f"{key} cannot be used with FREQ={frequency}")
    if "BYSETPOS" in rule.by and rule.unit in ("hour", "minute"):
        raise ScheduleError(f"BYSETPOS cannot be used with FREQ={frequency}")
    furthest = max((abs(weekday.nth) for weekday in rule.weekdays), default=0)
    if furthest and (rule.unit not in ("month", "year") or "BYWEEKNO" in rule.by):
        raise ScheduleError("a numbered BYDAY needs FREQ=MONTHLY or FREQ=YEARLY, without BYWEEKNO")
    if furthest > 5 and (rule.unit == "month" or "BYMONTH" in rule.by):
        raise ScheduleError(f"BYDAY: no month has {furthest} of one weekday")
