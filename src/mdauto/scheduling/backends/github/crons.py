"""The cron lines that wake GitHub for a schedule.

What cron cannot say gets a line that wakes more often, and `--due` decides.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import islice, pairwise, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mdauto.contract.schedule.slots import DAY, FromEpoch, Schedule

_MIN_GAP = 5  # minutes, by GitHub's rule
_MINUTES_A_DAY = 24 * 60
# Enough to meet every time of day, month and weekday that a schedule has, so that the day of asking does not matter.
_SLOTS, _DAYS, _HORIZON = 1500, 400, 29 * 366 * DAY
_EVERY = (range(60), range(24), range(1, 32), range(1, 13), range(7))


class Cron(NamedTuple):
    """One cron line with its time zone."""

    zone: str
    fields: list[list[int]]  # minutes, hours, days, months, weekdays; never both of days and weekdays are limited

    @property
    def line(self) -> str:
        return " ".join(map(_field_text, self.fields, _EVERY))

    @property
    def entry(self) -> dict[str, str]:
        """The line as an item of the workflow's `on.schedule`."""
        return {"cron": self.line} | ({} if self.zone == "UTC" else {"timezone": self.zone})

    def covers(self, other: "Cron") -> bool:
        """Return whether this line fires whenever the other does."""
        pairs = zip(self.fields, other.fields, strict=True)
        return self.zone == other.zone and all(set(ours).issuperset(theirs) for ours, theirs in pairs)


def covering(schedule: Schedule, now: int) -> list[Cron]:
    """Return lines that fire at or just after each of the schedule's slots.

    A schedule that comes to an end is taken from its start, so that its lines stay the same as its slots pass.
    """
    zone = schedule.zone if isinstance(schedule.zone, ZoneInfo) and not isinstance(schedule, FromEpoch) else UTC
    first = next(schedule.after(0 if schedule.finite else now), None)
    if first is None:
        return []
    slots = list(islice(takewhile(lambda slot: slot < first + _HORIZON, schedule.after(first - 1)), _SLOTS))
    moments = [datetime.fromtimestamp(slot, zone) for slot in slots if not _was_skipped(slot, zone)]
    times = _spaced(moments or [datetime.fromtimestamp(first, zone)])
    spills_over_midnight = _MINUTES_A_DAY in times
    dates = [list(every) for every in _EVERY[2:]] if spills_over_midnight else _dates(_days(schedule, zone, first))
    hours_by_minute, minutes_by_hours = defaultdict(set), defaultdict(list)
    for each in times:
        hours_by_minute[each % 60].add(each // 60 % 24)
    for minute, hours in sorted(hours_by_minute.items()):
        minutes_by_hours[tuple(sorted(hours))].append(minute)
    return [Cron(str(zone), [minutes, list(hours), *dates]) for hours, minutes in minutes_by_hours.items()]


def fewest(crons: Iterable[Cron]) -> list[Cron]:
    """Return the lines that no other covers, sorted."""
    distinct = {(cron.zone, cron.line): cron for cron in crons}.values()
    return sorted(cron for cron in distinct if not any(other != cron and other.covers(cron) for other in distinct))


def _was_skipped(slot: int, zone: tzinfo) -> bool:
    """Return whether the slot is at a clock change.

    A time that the clock jumps over fires at the jump, for GitHub as for us, and needs no line of its own.
    """
    return datetime.fromtimestamp(slot, zone).utcoffset() != datetime.fromtimestamp(slot - 1, zone).utcoffset()


def _spaced(moments: list[datetime]) -> set[int]:
    """Return the times as minutes since midnight, rounded up so that none is early or too close for GitHub."""
    times = sorted({moment.hour * 60 + moment.minute + bool(moment.second) for moment in moments})
    is_crowded = any(later - each < _MIN_GAP for each, later in pairwise([*times, times[0] + _MINUTES_A_DAY]))
    return {each + -each % _MIN_GAP for each in times} if is_crowded else set(times)


def _days(schedule: Schedule, zone: tzinfo, first: int) -> Iterator[date]:
    """Yield each date that has a slot."""
    slot: int | None = first
    while slot is not None and slot < first + _HORIZON:
        day = datetime.fromtimestamp(slot, zone).date()
        yield day
        midnight = int(datetime.combine(day + timedelta(days=1), time(), zone).timestamp())
        slot = next(schedule.after(max(slot, midnight - 1)), None)


def _dates(days: Iterator[date]) -> list[list[int]]:
    """Return cron's three date fields. It fires on either field for days, so only the narrower one is limited."""
    sample = list(islice(days, _DAYS))
    of_month, of_week = sorted({day.day for day in sample}), sorted({day.isoweekday() % 7 for day in sample})
    months = sorted({day.month for day in sample})
    if len(of_month) / 31 < len(of_week) / 7:
        return [of_month, months, list(range(7))]
    return [list(range(1, 32)), months, of_week]


def _field_text(values: list[int], every: range) -> str:
    """Return one field of a cron line in its shortest spelling."""
    step = values[1] - values[0] if len(values) > 2 else 0
    if step and values == list(every[::step]) and (step == 1 or every == _EVERY[0]):
        return "*" if step == 1 else f"*/{step}"
    if step == 1 and values[-1] - values[0] == len(values) - 1:
        return f"{values[0]}-{values[-1]}"
    return ",".join(map(str, values))
