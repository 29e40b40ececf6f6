"""When the next run is due, and which slots are fixed times."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from mdauto.contract.schedule import Timetable


def utc(text):
    return datetime.fromisoformat(f"2027-{text}Z")


@pytest.mark.parametrize(
    ("texts", "completed", "due", "period"),
    [
        (["daily"], "01-13 05:00", "01-14 05:00", timedelta(days=1)),
        (["daily UTC"], "01-13 22:00", "01-14 22:00", timedelta(days=1)),
        (["weekly"], "01-15 12:00", "01-22 12:00", timedelta(days=7)),
        (["hourly"], "01-13 05:50", "01-13 06:50", timedelta(hours=1)),
        (["every 7m"], "01-13 05:50", "01-13 05:57", timedelta(minutes=7)),
        (["monthly"], "03-01 09:01", "04-01 09:01", timedelta(days=30)),
        (["monthly"], "01-31 12:00", "02-28 12:00", timedelta(days=28)),
        (["quarterly"], "02-10 12:00", "05-10 12:00", timedelta(days=91)),
        (["daily 09:00"], "01-13 05:00", "01-13 09:00", timedelta(days=1)),
        (["@daily"], "01-13 22:00", "01-14 00:00", timedelta(days=1)),
        (["weekdays"], "01-14 09:01", "01-15 09:00", timedelta(days=3)),
        (["weekly", "friday 3pm"], "01-13 12:00", "01-15 15:00", timedelta(days=2, hours=18)),
        (["2027-06-01"], "01-13 12:00", "06-01 09:00", timedelta(0)),
    ],
)
def test_due_after(texts, completed, due, period):
    assert Timetable.parse(texts, UTC).due_after(utc(completed)) == (utc(due), period)


def test_nothing_is_due_after_the_last_slot():
    assert Timetable.parse(["2027-06-01"], UTC).due_after(utc("06-01 09:00")) is None


@pytest.mark.parametrize(
    ("text", "completed", "due"),
    [
        ("daily", "2027-11-06T07:00-04:00", "2027-11-07T07:00-05:00"),
        ("every 8h", "2027-11-07T00:01-04:00", "2027-11-07T08:00-05:00"),
    ],
)
def test_a_long_day_makes_nothing_late(text, completed, due):
    timetable = Timetable.parse([text], ZoneInfo("America/New_York"))
    assert timetable.due_after(datetime.fromisoformat(completed))[0] == datetime.fromisoformat(due)


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        *((text, True) for text in ("daily", "weekdays 8am", "30 6 * * *", "*/5 6 * * *", "FREQ=DAILY", "every 24h")),
        *((text, False) for text in ("hourly", "every 8h", "every 7m", "0 */4 * * *", "FREQ=HOURLY;BYMINUTE=5")),
    ],
)
def test_is_fixed_time(text, fixed):
    timetable = Timetable.parse([text], UTC)
    assert timetable.is_fixed_time(timetable.latest_slot(utc("01-13 12:00"))) is fixed


def test_a_merged_slot_is_fixed_if_a_fixed_time_gives_it():
    timetable = Timetable.parse(["hourly", "daily"], UTC)
    assert [timetable.is_fixed_time(utc(f"01-13 {clock}")) for clock in ("09:00", "10:00")] == [True, False]
