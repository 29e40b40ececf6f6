"""Days and times in words: `daily`, `weekdays 8am`, `weekly on monday at 16:30`, `monthly on 15th`."""

import re
from collections.abc import Callable
from datetime import date, tzinfo
from itertools import pairwise
from typing import NamedTuple

from mdauto.contract.schedule import english
from mdauto.contract.schedule.error import ScheduleError
from mdauto.contract.schedule.slots import DEFAULT_TIME, MINUTE, Cadence, Schedule, WallClock, days_in_month
from mdauto.contract.schedule.time_of_day import parse_time_of_day

_CADENCES = {
    "daily": Cadence(days=1),
    "weekly": Cadence(days=7),
    "monthly": Cadence(months=1),
    "quarterly": Cadence(months=3),
}
_WORKING_WEEK = frozenset(range(5))
_WEEKEND = frozenset({5, 6})
_DAY_GROUPS = {"weekday": _WORKING_WEEK, "weekdays": _WORKING_WEEK, "weekend": _WEEKEND, "weekends": _WEEKEND}
_DAY_NAMES = {
    spelling.lower(): number
    for number, name in enumerate(english.WEEKDAYS)
    for spelling in (name, f"{name}s", name[:3])
} | {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}
_LAST_DAY = -1
_FILLERS = frozenset({"every", "each", "on", "at", "around", "the", "of", "and", "&"})
# Spellings of several words, folded into one so that each word can be read alone.
_FOLDS = (
    (r",", " "),
    (r"\b(every|each) +day\b", "daily"),
    (r"\b(every|each) +(week|month|quarter)\b", r"\2ly"),
    (r"\blast +day\b", "last-day"),
    (r"(?<=\d) +(?=[ap]m\b)", ""),
    (r"(?<=[a-z]) +(-|to|through) +(?=[a-z])", "-"),
)


class _Days(NamedTuple):
    include: Callable[[date], bool]
    english: str


class _Phrase:
    """The words of a schedule, sorted by what they say."""

    def __init__(self, text: str) -> None:
        self.frequency: str | None = None
        self.weekdays: set[int] = set()
        self.month_days: set[int] = set()
        self.times: set[int] = set()
        self._order: list[str] = []
        for pattern, replacement in _FOLDS:
            text = re.sub(pattern, replacement, text)
        words = text.split()
        for word in words:
            if word not in _FILLERS:
                self._read(word)
        if words and words[-1] in _FILLERS:
            raise ScheduleError(f"something is missing after {words[-1]!r}")

    def _read(self, word: str) -> None:
        if word in _CADENCES:
            if self.frequency:
                raise ScheduleError(f"{word!r} cannot follow {self.frequency!r}; list them as two schedules")
            self.frequency = word
        elif weekdays := _parse_weekdays(word):
            self._note("days")
            self.weekdays |= weekdays
        elif (time_of_day := parse_time_of_day(word)) is not None:
            self._note("times")
            self.times.add(time_of_day)
        elif month_day := _parse_month_day(word):
            self._note("days")
            self.month_days.add(month_day)
        elif word.isdecimal():
            raise ScheduleError(f"{word!r} is unclear: write a time as 08:00 or 8am, and a day of the month as 8th")
        else:
            raise ScheduleError(f"{word!r} is not understood")

    def _note(self, kind: str) -> None:
        # In `monday 8am and friday 3pm` each day has its own time, and crossing them would fire four times.
        if kind in self._order[:-1] and kind != self._order[-1]:
            raise ScheduleError("days with different times must be listed as separate schedules")
        self._order.append(kind)


def parse_words(text: str, zone: tzinfo) -> Schedule:
    phrase = _Phrase(text)
    days = _days_of_month(phrase) if phrase.frequency in ("monthly", "quarterly") else _days_of_week(phrase)
    times = sorted(phrase.times) or [DEFAULT_TIME]
    if any(later - earlier < MINUTE for earlier, later in pairwise(times)):
        raise ScheduleError("that is more often than once a minute")
    bare = not (phrase.times or phrase.weekdays or phrase.month_days)
    return WallClock(
        lambda day: times if days.include(day) else (),
        zone,
        lambda: f"{days.english} at {english.listed(map(english.clock, times))}",
        cadence=_CADENCES[phrase.frequency] if bare and phrase.frequency else None,
    )


def _days_of_week(phrase: _Phrase) -> _Days:
    if phrase.month_days:
        raise ScheduleError(f"the {english.day_of_month(min(phrase.month_days))} needs 'monthly' or 'quarterly'")
    if not phrase.frequency and not phrase.weekdays:
        raise ScheduleError("it names no days, such as 'daily' or 'weekdays'")
    if phrase.frequency == "daily" and len(phrase.weekdays) == 1:
        raise ScheduleError("'daily' does not go with a single day of the week")
    weekdays = phrase.weekdays or (set(range(7)) if phrase.frequency == "daily" else {0})
    if len(weekdays) == 7:
        name = "day"
    elif weekdays == _WORKING_WEEK:
        name = "weekday"
    else:
        name = english.listed(english.WEEKDAYS[number] for number in sorted(weekdays))
    return _Days(lambda day: day.weekday() in weekdays, f"every {name}")


def _days_of_month(phrase: _Phrase) -> _Days:
    if phrase.weekdays:
        raise ScheduleError(
            f"{phrase.frequency!r} takes a day of the month; for a day of the week use FREQ=MONTHLY;BYDAY=1MO"
        )
    numbers = phrase.month_days or {1}
    months = range(1, 13, 3 if phrase.frequency == "quarterly" else 1)
    # Monthly means every month, so a day that a month lacks falls on its last.
    highest = 31 if _LAST_DAY in numbers else max(numbers)

    def include(day: date) -> bool:
        if day.month not in months:
            return False
        return day.day in numbers or (28 <= day.day <= highest and day.day == days_in_month(day.year, day.month))

    in_order = sorted(numbers, key=lambda number: (number == _LAST_DAY, number))
    which_days = english.listed(map(english.day_of_month, in_order))
    which_months = "every month" if len(months) == 12 else english.listed(english.MONTHS[m - 1] for m in months)
    shortest_month = 28 if len(months) == 12 else 30
    fallback = " (or the last day of a shorter month)" if max(numbers) > shortest_month else ""
    return _Days(include, f"on the {which_days} of {which_months}{fallback}")


def _parse_weekdays(word: str) -> frozenset[int] | None:
    """Return the days in `weekdays`, `mon` or `fri-mon`, Monday being 0."""
    if word in _DAY_GROUPS:
        return _DAY_GROUPS[word]
    ends = word.split("-", 1)
    if not all(name in _DAY_NAMES for name in ends):
        return None
    first, last = _DAY_NAMES[ends[0]], _DAY_NAMES[ends[-1]]
    return frozenset((first + step) % 7 for step in range((last - first) % 7 + 1))


def _parse_month_day(word: str) -> int | None:
    if word == "last-day":
        return _LAST_DAY
    found = re.fullmatch(r"(?a)(\d+)(st|nd|rd|th)", word)
    if found and not 1 <= int(found[1]) <= 31:
        raise ScheduleError(f"no month has a {word}")
    return int(found[1]) if found else None
