"""The times of day at which a recurrence rule fires on a given date.

dateutil is asked only which days of one year pass the rule's filters. Given a whole rule it would start from DTSTART on
every call, and search up to the year 9999 for one that never fires.
"""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from dateutil import rrule

from mdauto.contract.schedule.rrule_parts import Rule, Weekday
from mdauto.contract.schedule.slots import DEFAULT_TIME, HOUR, MINUTE, days_in_month

_EPOCH = date(1970, 1, 1)
SECONDS_IN = {"hour": HOUR, "minute": MINUTE}


def with_defaults(rule: Rule) -> Rule:
    """Fill in what the rule leaves open: from DTSTART, else as `daily`, `weekly` and `monthly` would."""
    by, weekdays, start = dict(rule.by), rule.weekdays, rule.start
    if not weekdays and not by.keys() & {"BYMONTHDAY", "BYYEARDAY"}:
        if rule.unit == "week" or "BYWEEKNO" in by:
            weekdays = [Weekday(start.weekday() if start else 0, 0)]
        elif rule.unit in ("month", "year"):
            by["BYMONTHDAY"] = [start.day if start else 1]
            if rule.unit == "year":
                by.setdefault("BYMONTH", [start.month if start else 1])
    usual = start.time() if start and rule.start_has_time else time(DEFAULT_TIME // HOUR)
    by.setdefault("BYSECOND", [usual.second])
    if rule.unit != "minute":
        by.setdefault("BYMINUTE", [usual.minute])
    if rule.unit not in SECONDS_IN:
        by.setdefault("BYHOUR", [usual.hour])
    return rule._replace(by=by, weekdays=weekdays)


class RuleTimes:
    """Expands a rule whose defaults are filled in."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._first_day = rule.start.date() if rule.start else _EPOCH
        self._first_time = rule.start.hour * HOUR + rule.start.minute * MINUTE if rule.start else 0
        self._days_by_year: dict[int, set[date]] = {}
        self._positions_by_period: dict[int, dict[date, list[int]]] = {}
        self._times = [
            hour * HOUR + minute * MINUTE + rule.by["BYSECOND"][0]
            for hour in rule.by.get("BYHOUR", range(24))
            for minute in rule.by.get("BYMINUTE", range(60))
        ]
        # Hours and minutes that are a whole number of intervals apart fire on the same days.
        self._times_by_phase: dict[int, list[int]] = {}
        if size := SECONDS_IN.get(rule.unit):
            for time_of_day in self._times:
                phase = (self._first_time // size - time_of_day // size) % rule.interval
                self._times_by_phase.setdefault(phase, []).append(time_of_day)

    def on(self, day: date) -> Sequence[int]:
        """Return the times of day at which the rule fires on this date."""
        rule = self._rule
        if not self._passes_filters(day):
            return ()
        if size := SECONDS_IN.get(rule.unit):
            elapsed = (day - self._first_day) // timedelta(seconds=size)
            return self._times_by_phase.get(elapsed % rule.interval, ())
        period = self._period_number(day)
        if (period - self._period_number(self._first_day)) % rule.interval:
            return ()
        if "BYSETPOS" not in rule.by:
            return self._times
        if period not in self._positions_by_period:
            self._positions_by_period[period] = self._pick_positions(day)
        return self._positions_by_period[period].get(day, ())

    def _period_number(self, day: date) -> int:
        match self._rule.unit:
            case "year":
                return day.year
            case "month":
                return day.year * 12 + day.month
            case "week":
                return (day.toordinal() - 1 - self._rule.week_start) // 7  # day 1 was a Monday
            case _:
                return day.toordinal()

    def _period_around(self, day: date) -> list[date]:
        match self._rule.unit:
            case "year":
                first, length = date(day.year, 1, 1), date(day.year, 12, 31).timetuple().tm_yday
            case "month":
                first, length = day.replace(day=1), days_in_month(day.year, day.month)
            case "week":
                first, length = day - timedelta(days=(day.weekday() - self._rule.week_start) % 7), 7
            case _:
                first, length = day, 1
        return [first + timedelta(days=step) for step in range(length)]

    def _pick_positions(self, day: date) -> dict[date, list[int]]:
        """Return what BYSETPOS keeps of the period that holds `day`."""
        days = [candidate for candidate in self._period_around(day) if self._passes_filters(candidate)]
        total = len(days) * len(self._times)
        indexes = {position - 1 if position > 0 else total + position for position in self._rule.by["BYSETPOS"]}
        picked: dict[date, list[int]] = {}
        for index in sorted(indexes):
            if 0 <= index < total:
                day_index, time_index = divmod(index, len(self._times))
                picked.setdefault(days[day_index], []).append(self._times[time_index])
        return picked

    def _passes_filters(self, day: date) -> bool:
        if day.year not in self._days_by_year:
            # dateutil would intersect BYDAY=MO,1FR, which means both.
            weekdays = self._rule.weekdays or [Weekday(number, 0) for number in range(7)]
            numbered = [weekday for weekday in weekdays if weekday.nth]
            plain = [weekday for weekday in weekdays if not weekday.nth]
            self._days_by_year[day.year] = self._days(day.year, numbered) | self._days(day.year, plain)
        return day in self._days_by_year[day.year]

    def _days(self, year: int, weekdays: list[Weekday]) -> set[date]:
        if not weekdays:
            return set()
        by = self._rule.by
        # Naming the months makes a numbered weekday count within each month.
        all_months = range(1, 13) if self._rule.unit == "month" else None
        days = rrule.rrule(
            rrule.YEARLY,
            dtstart=datetime.combine(date(year, 1, 1), time()),
            interval=10_000,  # the next year is past the end of the calendar, so the search stops after this one
            wkst=self._rule.week_start,
            bymonth=by.get("BYMONTH", all_months),
            bymonthday=by.get("BYMONTHDAY"),
            byyearday=by.get("BYYEARDAY"),
            byweekno=by.get("BYWEEKNO"),
            byweekday=[rrule.weekday(number, nth or None) for number, nth in weekdays],
        )
        return {day.date() for day in days}
