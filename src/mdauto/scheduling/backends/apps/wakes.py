"""When an app must wake for an automation.

The apps are sure to understand two shapes: a time of day on some weekdays, and a minute of each hour. Any other
schedule gets the nearest shape that wakes more often, and `--due` decides.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from mdauto import clock
from mdauto.contract.schedule import ScheduleError, Timetable

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_EVERY_DAY = tuple(range(7))
# Enough to meet both sides of a clock change, and each weekday that a yearly date can fall on.
_SAMPLE, _HORIZON = 400, timedelta(days=13 * 366)


class Wakes(NamedTuple):
    """The times at which an app starts a task, in the machine's zone, which is the app's."""

    minute: int
    hour: int | None = None  # None: every hour
    weekdays: tuple[int, ...] = _EVERY_DAY  # Monday is 0
    misses_slots: bool = False

    @classmethod
    def covering(cls, timetable: Timetable) -> "Wakes | None":
        """Return the wakes that serve the timetable's slots, or None unless it recurs."""
        now, zone = clock.now(), clock.zone(None)
        sample = takewhile(lambda slot: slot < now + _HORIZON, islice(timetable.slots_after(now), _SAMPLE))
        slots = [(slot + timedelta(seconds=-slot.second % 60)).astimezone(zone) for slot in sample]
        if not slots or (len(slots) == 1 and timetable.latest_slot(now) is None):
            return None
        if len({slot.time() for slot in slots}) == 1:
            return cls(slots[0].minute, slots[0].hour, tuple(sorted({slot.weekday() for slot in slots})))
        crowded = any(later.timestamp() - slot.timestamp() < 3600 for slot, later in pairwise(slots))
        return cls(max(slot.minute for slot in slots), misses_slots=crowded)

    @property
    def rrule(self) -> str:
        days = self._days(lambda day: _DAYS[day][:2].upper())
        if self.hour is None:
            return f"RRULE:FREQ=HOURLY;INTERVAL=1;BYMINUTE={self.minute};BYDAY={days}"
        return f"RRULE:FREQ=WEEKLY;BYDAY={days};BYHOUR={self.hour};BYMINUTE={self.minute}"

    @property
    def cron(self) -> str:
        days = "*" if self.weekdays == _EVERY_DAY else self._days(lambda day: str((day + 1) % 7))
        return f"{self.minute} {'*' if self.hour is None else self.hour} * * {days}"

    @property
    def english(self) -> str:
        if self.hour is None:
            return f"every hour at :{self.minute:02}"
        days = "day" if self.weekdays == _EVERY_DAY else ", ".join(_DAYS[day] for day in self.weekdays)
        return f"every {days} at {self.hour:02}:{self.minute:02}"

    def same_as(self, schedule: str) -> bool:
        """Return whether a schedule fires at the same times. An app rewrites one in its own spelling."""
        now = clock.now()
        try:
            return _occurrences(schedule, now) == _occurrences(self.cron, now)
        except ScheduleError:
            return False

    def _days(self, spell: Callable[[int], str]) -> str:
        return ",".join(map(spell, self.weekdays))


def _occurrences(schedule: str, after: datetime) -> list[datetime]:
    return list(islice(Timetable.parse([schedule], clock.zone(None)).slots_after(after), 8 * 24))
