"""The three shapes that every schedule comes down to. Instants are Unix seconds; times of day, seconds on the clock."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import count
from typing import NamedTuple

from mdauto.contract.schedule.zones import every_showing, first_reaching

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
DEFAULT_TIME = 9 * HOUR
# Well inside what `datetime` can hold in any zone.
YEARS = range(1970, 9000)
# A search gives up after this long without a slot. The rarest date, 29 February on a given weekday, can take 40 years.
HORIZON_YEARS = 50

_EARLIEST = -DAY
_LATEST = (date(YEARS.stop, 1, 2) - date(1970, 1, 1)).days * DAY


class Cadence(NamedTuple):
    """The period of a schedule that says how often, but not when. One of the fields is set."""

    seconds: int = 0
    days: int = 0
    months: int = 0

    def after(self, instant: int, zone: tzinfo) -> int:
        """Return the instant one period later. Days and months go by the calendar, as in a crontab."""
        if self.seconds:
            return instant + self.seconds
        wall = datetime.fromtimestamp(instant, zone)
        year, month = divmod(wall.year * 12 + wall.month - 1 + self.months, 12)
        day = min(wall.day, days_in_month(year, month + 1))
        return first_reaching(wall.replace(year, month + 1, day) + timedelta(days=self.days))


class Schedule(ABC):
    """One source of slots."""

    zone: tzinfo
    describe: Callable[[], str]  # put off, because a tick never asks
    fixed_time = False
    finite = False
    cadence: Cadence | None = None

    @abstractmethod
    def after(self, instant: int) -> Iterator[int]:
        """Return the slots strictly after `instant`, strictly ascending."""

    @abstractmethod
    def latest(self, instant: int) -> int | None:
        """Return the newest slot at or before `instant`."""

    def due_after(self, instant: int) -> int | None:
        """Return when a run is next expected, given one that completed at `instant`."""
        slot = next(self.after(instant), None)
        if slot is None or self.cadence is None:
            return slot
        # A clock change can stretch a period, and nothing is late before its slot has come.
        return max(slot, self.cadence.after(instant, self.zone))


class Once(Schedule):
    """A single slot."""

    fixed_time = True
    finite = True

    def __init__(self, slot: int, zone: tzinfo, describe: Callable[[], str]) -> None:
        self._slot = slot
        self.zone = zone
        self.describe = describe

    def after(self, instant: int) -> Iterator[int]:
        if self._slot > instant:
            yield self._slot

    def latest(self, instant: int) -> int | None:
        return self._slot if self._slot <= instant else None


class FromEpoch(Schedule):
    """Evenly spaced slots, whatever the clocks do."""

    def __init__(self, step: int, zone: tzinfo, describe: Callable[[], str]) -> None:
        self._step = step
        self.zone = zone
        self.describe = describe
        self.cadence = Cadence(seconds=step)

    def after(self, instant: int) -> Iterator[int]:
        return count(self.latest(instant) + self._step, self._step)

    def latest(self, instant: int) -> int:
        return instant - instant % self._step


class WallClock(Schedule):
    """Slots at times of day, which `times_on` gives in ascending order for each date.

    Across a clock change each time fires once, a skipped one when the clock jumps. With `follows_clock` it fires
    whenever the clock shows it instead, which keeps a frequent schedule going through a repeated hour.
    """

    def __init__(
        self,
        times_on: Callable[[date], Sequence[int]],
        zone: tzinfo,
        describe: Callable[[], str],
        *,
        fixed_time: bool = True,
        follows_clock: bool = False,
        cadence: Cadence | None = None,
        start: int | None = None,
        end: int | None = None,
    ) -> None:
        self._times_on = times_on
        self._follows_clock = follows_clock
        self._start = _EARLIEST if start is None else start
        self._end = _LATEST if end is None else end
        self.zone = zone
        self.describe = describe
        self.fixed_time = fixed_time
        self.cadence = cadence
        self.finite = end is not None

    def after(self, instant: int) -> Iterator[int]:
        instant = max(instant, self._start - 1)
        for base, offsets in self._days(range(self._day_number(instant), self._day_number(self._end) + 1)):
            for offset in offsets[bisect_right(offsets, instant - base) :]:
                instant = base + offset
                if instant > self._end:
                    return
                yield instant

    def latest(self, instant: int) -> int | None:
        instant = min(instant, self._end)
        for base, offsets in self._days(range(self._day_number(instant), self._day_number(self._start) - 1, -1)):
            if passed := bisect_right(offsets, instant - base):
                slot = base + offsets[passed - 1]
                return slot if slot >= self._start else None
        return None

    def _day_number(self, instant: int) -> int:
        return datetime.fromtimestamp(instant, self.zone).toordinal()

    def _days(self, day_numbers: range) -> Iterator[tuple[int, Sequence[int]]]:
        """Return the slots of each day that has any, as a base instant and ascending offsets from it."""
        empty_days = 0
        for day in map(date.fromordinal, day_numbers):
            if times := self._times_on(day):
                empty_days = 0
                yield self._slots_on(day, times)
            elif (empty_days := empty_days + 1) > HORIZON_YEARS * 366:
                return

    def _slots_on(self, day: date, times: Sequence[int]) -> tuple[int, Sequence[int]]:
        midnight = datetime.combine(day, time(), self.zone)
        if midnight.utcoffset() == datetime.combine(day, time(23, 59, 59, fold=1), self.zone).utcoffset():
            return int(midnight.timestamp()), times
        walls = (midnight + timedelta(seconds=seconds) for seconds in times)
        if self._follows_clock:
            return 0, sorted({slot for wall in walls for slot in every_showing(wall)})
        return 0, sorted({first_reaching(wall) for wall in walls})


def days_in_month(year: int, month: int) -> int:
    return 31 if month == 12 else (date(year, month + 1, 1) - timedelta(days=1)).day
