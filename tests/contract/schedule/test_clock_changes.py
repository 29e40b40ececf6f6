"""Skipped and repeated times, in every form."""

from datetime import datetime, timedelta
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest

from mdauto.contract.schedule import Timetable

FIXED_TIME_FORMS = [
    "daily {hour}:{minute}",
    "{minute} {hour} * * *",
    "FREQ=DAILY;BYHOUR={hour};BYMINUTE={minute}",
    "DTSTART:20200101T{hour}{minute}00 RRULE:FREQ=DAILY",
    "{day}T{hour}:{minute}",
]


def slots_on(day, text, zone):
    timetable = Timetable.parse([text], ZoneInfo(zone))
    eve = datetime.fromisoformat(f"{day}T23:59:59").replace(tzinfo=ZoneInfo(zone)) - timedelta(days=1)
    slots = list(takewhile(lambda slot: str(slot.date()) == day, timetable.slots_after(eve)))
    return timetable, slots


def clocks(slots):
    return [slot.isoformat(timespec="minutes")[11:] for slot in slots]


@pytest.mark.parametrize("form", FIXED_TIME_FORMS)
@pytest.mark.parametrize(
    ("zone", "day", "stated", "fires"),
    [
        ("America/New_York", "2027-03-14", "02:30", "03:00-04:00"),
        ("America/New_York", "2027-03-14", "02:00", "03:00-04:00"),
        ("America/New_York", "2027-11-07", "01:30", "01:30-04:00"),
        ("Europe/London", "2027-03-28", "01:15", "02:00+01:00"),
        ("Europe/London", "2027-10-31", "01:15", "01:15+01:00"),
        ("Australia/Lord_Howe", "2027-10-03", "02:10", "02:30+11:00"),
        ("Australia/Lord_Howe", "2027-04-04", "01:45", "01:45+11:00"),
        ("America/Santiago", "2024-09-08", "00:00", "01:00-03:00"),
        ("America/Santiago", "2024-04-06", "23:30", "23:30-03:00"),
    ],
)
def test_a_fixed_time_fires_exactly_once(form, zone, day, stated, fires):
    timetable, slots = slots_on(day, form.format(day=day, hour=stated[:2], minute=stated[3:]), zone)
    assert clocks(slots) == [fires]
    (slot,) = slots
    assert timetable.is_fixed_time(slot)
    for minutes in range(0, 150, 10):
        moment = (slot + timedelta(minutes=minutes)).astimezone(ZoneInfo(zone))
        assert timetable.latest_slot(moment) == slot
        assert all(later - slot > timedelta(hours=22) for later in islice(timetable.slots_after(moment), 1))


def test_skipped_times_share_the_jump():
    _, slots = slots_on("2027-03-14", "daily 02:15, 02:45, 03:00", "America/New_York")
    assert clocks(slots) == ["03:00-04:00"]


@pytest.mark.parametrize("text", ["every 30m", "*/30 * * * *", "FREQ=HOURLY;BYMINUTE=0,30"])
@pytest.mark.parametrize(
    ("zone", "day", "count"),
    [
        ("America/New_York", "2027-03-14", 46),
        ("Europe/London", "2027-10-31", 50),
        ("Australia/Lord_Howe", "2027-04-04", 49),
        ("Australia/Lord_Howe", "2027-10-03", 47),
    ],
)
def test_a_short_interval_keeps_its_pace(text, zone, day, count):
    _, slots = slots_on(day, text, zone)
    assert len(slots) == count
    assert {later - earlier for earlier, later in pairwise(slots)} == {timedelta(minutes=30)}


def test_a_long_interval_keeps_its_times_of_day():
    _, slots = slots_on("2027-11-07", "every 8 hours", "America/New_York")
    assert clocks(slots) == ["00:00-04:00", "08:00-05:00", "16:00-05:00"]
    _, slots = slots_on("2024-09-08", "every 12 hours", "America/Santiago")
    assert clocks(slots) == ["01:00-03:00", "12:00-03:00"]
