"""Times of day as people write them."""

import re

from mdauto.contract.schedule.error import ScheduleError
from mdauto.contract.schedule.slots import HOUR, MINUTE

_NAMED = {"midnight": 0, "noon": 12 * HOUR}


def parse_time_of_day(text: str) -> int | None:
    """Return the seconds on the clock for `16:30`, `8am` or `noon`, else None. `8` could be either, so is None."""
    if text in _NAMED:
        return _NAMED[text]
    found = re.fullmatch(r"(?a)(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?([ap]m)?", text)
    if not found or not (found[2] or found[4]):
        return None
    hour, minute, second = (int(part or 0) for part in found.group(1, 2, 3))
    half = found[4]
    if hour not in (range(1, 13) if half else range(24)) or minute > 59 or second > 59:
        raise ScheduleError(f"{text!r} is not a time of day")
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    return hour * HOUR + minute * MINUTE + second
