"""Comparing schedules by when they fire, and spelling them plainly."""

import calendar
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

from mdauto import clock
from mdauto.contract.schedule import Timetable

# More than a year of days, so that a rule which leaves out a month is not taken for a daily one.
_SAMPLE_SLOTS = 400


def occurrences(schedule: Sequence[str], zone: tzinfo) -> list[datetime]:
    """Return a schedule's next slots, enough of them to tell it from another."""
    return list(islice(Timetable.parse(schedule, zone).slots_after(clock.now()), _SAMPLE_SLOTS))


def on_days(weekdays: Collection[int]) -> str:
    """Return the words for a schedule on these weekdays. Monday is 0."""
    days = sorted(weekdays)
    if days == list(range(7)):
        return "daily"
    if days == list(range(5)):
        return "weekdays"
    return f"weekly on {', '.join(calendar.day_name[day].lower() for day in days)}"


def simplified(schedule: str) -> str:
    """Return a schedule as days and a time, if those fire at the same instants. Raises ScheduleError."""
    slots = occurrences([schedule], UTC)
    # Words would drop the zone, the start or the end of such a rule.
    if len(slots) < _SAMPLE_SLOTS or any(part in schedule.upper() for part in ("DTSTART", "UNTIL", "COUNT")):
        return schedule
    words = f"{on_days({slot.weekday() for slot in slots})} at {slots[0].hour}:{slots[0].minute:02}"
    return words if occurrences([words], UTC) == slots else schedule


def once(moment: str) -> str:
    return f"once: {datetime.fromisoformat(moment).isoformat(timespec='minutes')}"


def every(period: timedelta) -> str:
    minutes, rest = divmod(int(period.total_seconds()), 60)
    if rest:
        return f"every {int(period.total_seconds())}s"
    return f"every {minutes}m" if minutes % 60 else f"every {minutes // 60}h"


def from_text(text: str) -> str:
    """Return a schedule from a jobs.json, without the seconds that some tools put before the five cron fields."""
    fields = text.split()
    return " ".join(fields[1:]) if len(fields) == 6 and fields[0] == "0" and "*" in text else text
