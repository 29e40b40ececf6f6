"""Detecting a daily, weekday, weekly or monthly rhythm that is still going in a list of times."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import cache
from statistics import median_low
from typing import NamedTuple

from mdauto.authoring.importers import schedules

LOOK_BACK = timedelta(days=200)
_MIN_HIT_RATE = 0.85
_MIN_ON_SCHEDULE_RATE = 0.8


class Rhythm(NamedTuple):
    """A schedule that the times fit, with the evidence: `hits` of the last `expected` days, weekdays or months."""

    schedule: str
    hits: int
    expected: int
    unit: str
    last: date

    def __str__(self) -> str:
        return f"on {self.hits} of the last {self.expected} {self.unit}, most recently on {self.last}"


class _Candidate(NamedTuple):
    """A schedule to test, and the recent days on which it would have been due."""

    words: str
    unit: str
    days: list[date]  # newest first
    slack: int = 0  # how many days early or late still counts


def rhythm_of(moments: Iterable[datetime], today: date) -> Rhythm | None:
    """Return the first rhythm that the moments fit, or None. Each is taken at its own wall clock."""
    firsts = {moment.date(): moment for moment in sorted(moments, reverse=True) if moment.date() <= today}
    if len(firsts) < 5:
        return None
    return next(filter(None, (_match(candidate, firsts) for candidate in _candidates(sorted(firsts), today))), None)


def _candidates(days: list[date], today: date) -> Iterator[_Candidate]:
    """Yield the schedules to test, the most frequent first. Today is left out, since its work may be still to come."""
    past = _days_before(today)
    if sum(day.weekday() > 4 for day in days if day >= past[20]) >= 4:
        yield _Candidate("daily", "days", past[:21])
    yield _Candidate("weekdays", "weekdays", [day for day in past if day.weekday() < 5][:15])
    weekday = Counter(day.weekday() for day in days[-8:]).most_common(1)[0][0]
    same_weekday = [day for day in past if day.weekday() == weekday]
    for weeks in (8, 6):
        yield _Candidate(schedules.on_days([weekday]), f"{same_weekday[0]:%A}s", same_weekday[:weeks])
    # Counted from the 21st, so that days on both sides of a month's end are neighbours.
    for turn in (0, 20):
        number = (median_low((day.day - turn - 1) % 31 for day in days[-5:]) + turn) % 31 + 1
        month_days = [day for day in past[2:] if day.day == number or _ends_short(day, number)]
        yield _Candidate(f"monthly on {_ordinal(number)}", "months", month_days[:6], slack=2)


def _match(candidate: _Candidate, firsts: dict[date, datetime]) -> Rhythm | None:
    """Return the candidate as a rhythm if the days fit it. `firsts` has the first moment of each day."""
    near = [timedelta(days=off) for off in range(-candidate.slack, candidate.slack + 1)]
    hits = {due: due + off for due in candidate.days for off in near if due + off in firsts}
    # So few due days prove something only if none is missed.
    needed = len(candidate.days) if len(candidate.days) <= 6 else _MIN_HIT_RATE * len(candidate.days)
    counted = [day for day in firsts if candidate.days[-1] + near[0] <= day <= candidate.days[0] + near[-1]]
    still_going = any(due in hits for due in candidate.days[: 3 if len(candidate.days) > 8 else 2])
    if len(hits) < needed or len(hits) < _MIN_ON_SCHEDULE_RATE * len(counted) or not still_going:
        return None
    minute = median_low(firsts[day].hour * 60 + firsts[day].minute for day in hits.values())
    schedule = f"{candidate.words} at {minute // 60}:{minute % 60 // 30 * 30:02}"
    return Rhythm(schedule, len(hits), len(candidate.days), candidate.unit, max(firsts))


@cache
def _days_before(today: date) -> list[date]:
    return [today - timedelta(days=ago) for ago in range(1, LOOK_BACK.days)]


def _ends_short(day: date, number: int) -> bool:
    """Return whether `day` is the last of a month that has no day `number`."""
    return 28 <= day.day < number and (day + timedelta(days=1)).day == 1


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
