"""The English phrases from which a schedule's description is built."""

from collections.abc import Iterable

from mdauto.contract.schedule.slots import HOUR, MINUTE

# Not from `calendar`, whose names follow the locale.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def listed(items: Iterable[str]) -> str:
    """Join items as `a, b and c`."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def every(number: int, unit: str) -> str:
    """Return a period as `every hour` or `every 4 hours`."""
    return f"every {unit}" if number == 1 else f"every {number} {unit}s"


def ordinal(number: int) -> str:
    """Return a number as `1st` or `12th`, and a negative one as `last` or `2nd last`."""
    if number < 0:
        return "last" if number == -1 else f"{ordinal(-number)} last"
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def day_of_month(number: int) -> str:
    """Return a day as `15th` or `last day`."""
    return ordinal(number) if number > 0 else f"{ordinal(number)} day"


def clock(time_of_day: int) -> str:
    """Return a time of day as `09:00`, with seconds only where there are some."""
    hours_and_minutes = f"{time_of_day // HOUR:02}:{time_of_day % HOUR // MINUTE:02}"
    return f"{hours_and_minutes}:{time_of_day % MINUTE:02}" if time_of_day % MINUTE else hours_and_minutes
