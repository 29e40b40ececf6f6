"""All the schedules of one automation, merged."""

import heapq
import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import groupby, islice

from mdauto.contract.schedule.grammar import parse_schedule
from mdauto.contract.schedule.slots import Schedule
from mdauto.contract.schedule.zones import at_local_offset


class Timetable:
    """When an automation fires.

    Slots carry a fixed offset, the local one at that instant. Python compares two times in the same named zone by
    their wall clocks alone, which is wrong in a repeated hour.
    """

    def __init__(self, schedules: Sequence[Schedule]) -> None:
        self._schedules = tuple(schedules)

    @classmethod
    def parse(cls, texts: Sequence[str], zone: tzinfo) -> "Timetable":
        """Read and merge schedules. `zone` is for those that name none of their own."""
        parsed = (parse_schedule(text, zone) for text in ([texts] if isinstance(texts, str) else texts))
        return cls([schedule for schedule in parsed if schedule is not None])

    @property
    def by_clock(self) -> bool:
        """Whether the clock ever starts this automation."""
        return bool(self._schedules)

    @property
    def one_off(self) -> bool:
        """Whether it has slots, and they come to an end."""
        return self.by_clock and all(schedule.finite for schedule in self._schedules)

    @property
    def english(self) -> str:
        """The timetable said back in plain words."""
        phrases = dict.fromkeys(f"{schedule.describe()} ({schedule.zone})" for schedule in self._schedules)
        return "; ".join(phrases) or "on demand"

    def slots_after(self, moment: datetime) -> Iterator[datetime]:
        """Return the slots strictly after `moment`, ascending, each instant once."""
        instant = _instant(moment)
        merged = heapq.merge(*(_slots_after(schedule, instant) for schedule in self._schedules))
        return (slot for slot, _ in groupby(merged))

    def latest_slot(self, moment: datetime) -> datetime | None:
        """Return the newest slot at or before `moment`."""
        instant = _instant(moment)
        newest = ((schedule.latest(instant), schedule.zone) for schedule in self._schedules)
        return max((at_local_offset(slot, zone) for slot, zone in newest if slot is not None), default=None)

    def is_fixed_time(self, slot: datetime) -> bool:
        """Return whether `slot` is one of ours that comes from a time of day rather than from an interval."""
        instant = _instant(slot)
        return any(schedule.fixed_time and schedule.latest(instant) == instant for schedule in self._schedules)

    def due_after(self, last_completed: datetime) -> tuple[datetime, timedelta] | None:
        """Return when the next run is due, and the gap between the next two slots (zero if only one is left)."""
        upcoming = list(islice(self.slots_after(last_completed), 2))
        if not upcoming:
            return None
        instant = _instant(last_completed)
        dues = ((schedule.due_after(instant), schedule.zone) for schedule in self._schedules)
        return min(at_local_offset(due, zone) for due, zone in dues if due is not None), upcoming[-1] - upcoming[0]


def _slots_after(schedule: Schedule, instant: int) -> Iterator[datetime]:
    return (at_local_offset(slot, schedule.zone) for slot in schedule.after(instant))


def _instant(moment: datetime) -> int:
    if moment.tzinfo is None:
        raise TypeError(f"{moment} has no time zone")
    return math.floor(moment.timestamp())
