"""Comparing schedules by when they fire, and spelling them plainly."""

import calendar
import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, takewhile

from mdauto import clock
from mdauto.contract.schedule import Timetable
from mdauto.contract.schedule.zones import split_zone

# More than a year of days, so that a rule which leaves out a month is not taken for a daily one.
_SAMPLE_SLOTS = 400
_MAX_SLOTS_TO_AN_END = 10_000
_MAX_ONE_OFFS = 24
_DAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_IN_UTC = "%Y%m%dT%H%M%SZ"
UNANCHORED = "Its file does not say when its interval starts, so the times may shift. See `auto next`."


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
    text = split_zone(schedule)[0]
    slots = occurrences([text], UTC)
    # Words would drop the zone, the start or the end of such a rule.
    if len(slots) < _SAMPLE_SLOTS or any(part in schedule.upper() for part in ("DTSTART", "UNTIL", "COUNT", "TZID")):
        return schedule
    words = f"{on_days({slot.weekday() for slot in slots})} at {slots[0].hour}:{slots[0].minute:02}"
    return words + schedule.removeprefix(text) if occurrences([words], UTC) == slots else schedule


def once(moment: str) -> str:
    return f"once: {datetime.fromisoformat(moment).isoformat(timespec='minutes')}"


def from_milliseconds(since_epoch: str | float) -> datetime:
    return datetime.fromtimestamp(int(since_epoch) / 1000, UTC)


def every(period: timedelta, anchor: datetime | None = None) -> str:
    """Return an interval, which with an anchor fires then and each period after it, whatever the clocks do."""
    minutes, rest = divmod(int(period.total_seconds()), 60)
    if rest or minutes <= 0:
        return f"every {int(period.total_seconds())}s"
    if anchor is None:
        return f"every {minutes}m" if minutes % 60 else f"every {minutes // 60}h"
    anchor = anchor.astimezone(UTC).replace(second=0)
    if period in (timedelta(days=1), timedelta(weeks=1)) and anchor - period <= clock.now():
        days = on_days(range(7) if period.days == 1 else [anchor.weekday()])
        return f"{days} at {anchor.hour}:{anchor.minute:02} UTC"
    unit, size = next(each for each in (("DAILY", 1440), ("HOURLY", 60), ("MINUTELY", 1)) if not minutes % each[1])
    return f"DTSTART:{anchor:{_IN_UTC}} RRULE:FREQ={unit};INTERVAL={minutes // size}"


def ending(schedule: Sequence[str], zone: tzinfo, until: datetime | None, runs: int | None) -> list[str] | None:
    """Return the schedule cut off at a time or after so many more slots, or None if that cannot be written."""
    coming = Timetable.parse(schedule, zone).slots_after(clock.now())
    within = takewhile(lambda slot: until is None or slot <= until, islice(coming, runs))
    slots = list(islice(within, _MAX_SLOTS_TO_AN_END))
    if not slots:
        return ["on-demand"]
    if len(slots) == _MAX_SLOTS_TO_AN_END:
        return None
    end = f";UNTIL={slots[-1].astimezone(UTC):{_IN_UTC}}"
    if len(schedule) == 1 and schedule[0].startswith("DTSTART") and not re.search("UNTIL|COUNT", schedule[0]):
        return [schedule[0] + end]
    parts: dict[str, Sequence[object]] = {
        "BYDAY": [_DAY_CODES[day] for day in sorted({slot.weekday() for slot in slots})],
        "BYHOUR": sorted({slot.hour for slot in slots}),
        "BYMINUTE": sorted({slot.minute for slot in slots}),
    }
    weekly = "FREQ=WEEKLY" + "".join(f";{key}={','.join(map(str, values))}" for key, values in parts.items()) + end
    if list(islice(Timetable.parse([weekly], zone).slots_after(clock.now()), len(slots) + 1)) == slots:
        return [weekly]
    return [once(slot.isoformat()) for slot in slots] if len(slots) <= _MAX_ONE_OFFS else None


def from_text(text: str, seconds_at: int) -> str:
    """Return a schedule from a jobs.json, with its cron fields as Debian's cron must have them to mean the same.

    `seconds_at` is the place of a sixth field, for the seconds, which the tools do not agree on.
    """
    without_zone = split_zone(text)[0]
    fields = without_zone.split()
    if not re.match(r"[\d*][\d*,/-]* ", text) or len(fields) not in (5, 6):
        return text
    if len(fields) == 6 and fields[seconds_at].isdigit():
        del fields[seconds_at]
    if len(fields) == 5 and "*" not in (fields[2], fields[4]):
        # Either kind of day is enough for those tools. Debian's cron wants both if a field starts with a star.
        fields[2], fields[4] = fields[2].replace("*", "1-31"), fields[4].replace("*", "0-6")
    return " ".join(fields) + text.removeprefix(without_zone)
