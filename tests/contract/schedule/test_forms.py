"""Each accepted form, its slots, and how it is said back."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from mdauto.contract.schedule import ACCEPTED_FORMS, Timetable

WEDNESDAY = datetime(2027, 1, 13, 14, 20, tzinfo=UTC)


def utc(text):
    """`01-13 15:00` in 2027, or a full date."""
    return datetime.fromisoformat(f"{'' if text[4] == '-' else '2027-'}{text}Z")


def upcoming(*texts, count=3):
    return list(islice(Timetable.parse(texts, UTC).slots_after(WEDNESDAY), count))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hourly", "01-13 15:00, 01-13 16:00, 01-13 17:00"),
        ("every-4-hours", "01-13 16:00, 01-13 20:00, 01-14 00:00"),
        ("every 8 hours", "01-13 16:00, 01-14 00:00, 01-14 08:00"),
        ("every 30m", "01-13 14:30, 01-13 15:00, 01-13 15:30"),
        ("every minute", "01-13 14:21, 01-13 14:22, 01-13 14:23"),
        ("every 8h Asia/Kolkata", "01-13 18:30, 01-14 02:30, 01-14 10:30"),
        ("daily", "01-14 09:00, 01-15 09:00, 01-16 09:00"),
        ("weekly", "01-18 09:00, 01-25 09:00, 02-01 09:00"),
        ("monthly", "02-01 09:00, 03-01 09:00, 04-01 09:00"),
        ("quarterly", "04-01 09:00, 07-01 09:00, 10-01 09:00"),
        ("weekdays 8am", "01-14 08:00, 01-15 08:00, 01-18 08:00"),
        ("weekends at noon", "01-16 12:00, 01-17 12:00, 01-23 12:00"),
        ("daily at 12am and 12:30 pm", "01-14 00:00, 01-14 12:30, 01-15 00:00"),
        ("weekly on monday at 16:30", "01-18 16:30, 01-25 16:30, 02-01 16:30"),
        ("mon, wed and fri 3pm", "01-13 15:00, 01-15 15:00, 01-18 15:00"),
        ("sat-mon", "01-16 09:00, 01-17 09:00, 01-18 09:00"),
        ("monthly on 15th", "01-15 09:00, 02-15 09:00, 03-15 09:00"),
        ("monthly on 31st", "01-31 09:00, 02-28 09:00, 03-31 09:00"),
        ("monthly on the 30th", "01-30 09:00, 02-28 09:00, 03-30 09:00"),
        ("the 15th and last day of every month", "01-15 09:00, 01-31 09:00, 02-15 09:00"),
        ("quarterly on the 15th at 6pm", "01-15 18:00, 04-15 18:00, 07-15 18:00"),
        ("daily 08:00 Asia/Kolkata", "01-14 02:30, 01-15 02:30, 01-16 02:30"),
        ("45 6 * * 2,4", "01-14 06:45, 01-19 06:45, 01-21 06:45"),
        ("0 0 20 * fri", "01-15 00:00, 01-20 00:00, 01-22 00:00"),
        ("0 9 * * mon/2 Asia/Tokyo", "01-15 00:00, 01-17 00:00, 01-18 00:00"),
        ("0 0 29 2 *", "2028-02-29 00:00, 2032-02-29 00:00, 2036-02-29 00:00"),
        ("@weekly", "01-17 00:00, 01-24 00:00, 01-31 00:00"),
        ("FREQ=DAILY", "01-14 09:00, 01-15 09:00, 01-16 09:00"),
        ("FREQ=WEEKLY", "01-18 09:00, 01-25 09:00, 02-01 09:00"),
        ("FREQ=YEARLY", "2028-01-01 09:00, 2029-01-01 09:00, 2030-01-01 09:00"),
        ("FREQ=HOURLY;INTERVAL=6;BYMINUTE=5", "01-13 18:05, 01-14 00:05, 01-14 06:05"),
        ("RRULE:FREQ=WEEKLY;BYDAY=TH;BYHOUR=17", "01-14 17:00, 01-21 17:00, 01-28 17:00"),
        ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "01-29 09:00, 02-26 09:00, 03-31 09:00"),
        ("FREQ=MONTHLY;BYDAY=MO,3FR", "01-15 09:00, 01-18 09:00, 01-25 09:00"),
        ("FREQ=MONTHLY;BYMONTHDAY=31", "01-31 09:00, 03-31 09:00, 05-31 09:00"),
        ("DTSTART:20270105T103015\nRRULE:FREQ=WEEKLY;INTERVAL=2", "01-19 10:30:15, 02-02 10:30:15, 02-16 10:30:15"),
        ("DTSTART;TZID=Asia/Tokyo:20270301T100000 RRULE:FREQ=DAILY", "03-01 01:00, 03-02 01:00, 03-03 01:00"),
        ("DTSTART;VALUE=DATE:20270112 RRULE:FREQ=DAILY;COUNT=4", "01-14 09:00, 01-15 09:00"),
        ("FREQ=DAILY;INTERVAL=10;DTSTART=20270101", "01-21 09:00, 01-31 09:00, 02-10 09:00"),
        ("FREQ=DAILY;UNTIL=20270115", "01-14 09:00, 01-15 09:00"),
        ("FREQ=DAILY;UNTIL=20270115T085959Z", "01-14 09:00"),
        ("2027-06-01T18:45", "06-01 18:45"),
        ("once: 2027-06-01 18:45", "06-01 18:45"),
        ("2027-06-01", "06-01 09:00"),
        ("2027-06-01 18:45:00-04:00", "06-01 22:45"),
        ("2027-06-01T18:45Z", "06-01 18:45"),
        ("once on 2027-06-01 at 6pm in Europe/Paris", "06-01 16:00"),
    ],
)
def test_slots(text, expected):
    slots = [utc(slot) for slot in expected.split(", ")]
    assert upcoming(text) == upcoming(text.upper()) == upcoming(text.lower()) == slots
    assert upcoming(f" {text.replace(' ', '  ')}\n") == slots


@pytest.mark.parametrize(
    ("text", "same_as"),
    [
        ("Every day", "daily"),
        ("each weekday at 7:05 AM", "5 7 * * 1-5"),
        ("weekly thu 21:00", "0 21 * * 4"),
        ("weekly on sunday around 5pm", "0 17 * * 0"),
        ("Monday to Friday, 06:00 (Europe/Oslo)", "0 6 * * 1-5 Europe/Oslo"),
        ("daily america/port-au-prince", "daily America/Port-au-Prince"),
        ("0, 30 9 * * *", "daily 09:00, 09:30"),
        ("FREQ=MINUTELY;INTERVAL=7", "every 7m"),
        ("freq = weekly; byday = mo, fr;", "mondays and fridays"),
    ],
)
def test_spellings_of_one_schedule(text, same_as):
    assert upcoming(text, count=8) == upcoming(same_as, count=8)


@pytest.mark.parametrize(("text", "step"), [("every 7m", 420), ("every 5h", 18000), ("every 2 days", 172800)])
def test_an_interval_that_does_not_divide_a_day_counts_from_the_epoch(text, step):
    slots = islice(Timetable.parse([text], ZoneInfo("Asia/Kathmandu")).slots_after(WEDNESDAY), 3)
    first = int(WEDNESDAY.timestamp()) // step + 1
    assert [slot.timestamp() for slot in slots] == [number * step for number in range(first, first + 3)]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("weekly on monday at 16:30 Asia/Kolkata", "every Monday at 16:30 (Asia/Kolkata)"),
        ("daily", "every day at 09:00 (UTC)"),
        ("mon-fri 8am, 5pm", "every weekday at 08:00 and 17:00 (UTC)"),
        ("monthly on 31st", "on the 31st of every month (or the last day of a shorter month) at 09:00 (UTC)"),
        ("quarterly", "on the 1st of January, April, July and October at 09:00 (UTC)"),
        ("every 120m", "every 2 hours from midnight (UTC)"),
        ("every 7m", "every 7 minutes, counted from the Unix epoch (UTC)"),
        ("0 6 * * 2", "at 06:00 on Tuesday (UTC)"),
        ("FREQ=MONTHLY;INTERVAL=2;BYDAY=-1FR", "every 2 months on the last Friday at 09:00 (UTC)"),
        ("FREQ=DAILY;DTSTART=20270101;COUNT=3", "every day at 09:00, from 2027-01-01, 3 times (UTC)"),
        ("2027-06-01T18:45", "once, on 2027-06-01 at 18:45 (UTC)"),
        ("manual", "on demand"),
    ],
)
def test_english(text, english):
    assert Timetable.parse([text], UTC).english == english


@pytest.mark.parametrize("texts", [[], ["on-demand"], ["Manual"], ["on_event", "manual"]])
def test_not_by_the_clock(texts):
    timetable = Timetable.parse(texts, UTC)
    assert (timetable.by_clock, timetable.one_off) == (False, False)
    assert list(timetable.slots_after(WEDNESDAY)) == []
    assert timetable.latest_slot(WEDNESDAY) is timetable.due_after(WEDNESDAY) is None


def test_schedules_merge_and_a_shared_instant_is_one_slot():
    texts = ["daily", "on_event", "thursday 14:30 Asia/Kolkata", "2027-01-14 20:00"]
    assert upcoming(*texts) == [utc("01-14 09:00"), utc("01-14 20:00"), utc("01-15 09:00")]
    assert Timetable.parse(texts, UTC).latest_slot(utc("01-14 23:00")) == utc("01-14 20:00")
    assert Timetable.parse(["daily", "hourly"], UTC).english == "every day at 09:00 (UTC); every hour (UTC)"


@pytest.mark.parametrize(
    ("texts", "one_off"),
    [
        (["2027-06-01", "2027-07-01", "manual"], True),
        (["FREQ=DAILY;UNTIL=20270601"], True),
        (["FREQ=DAILY;DTSTART=20270601;COUNT=2"], True),
        (["2027-06-01", "daily"], False),
    ],
)
def test_one_off(texts, one_off):
    assert Timetable.parse(texts, UTC).one_off is one_off


def test_a_named_zone_wins_and_slots_carry_its_offset():
    timetable = Timetable.parse(["daily Asia/Kolkata"], ZoneInfo("America/Denver"))
    for slot in (timetable.latest_slot(WEDNESDAY), next(timetable.slots_after(WEDNESDAY))):
        assert (slot.hour, slot.tzinfo) == (9, timezone(timedelta(hours=5, minutes=30)))


def test_a_slot_is_the_latest_from_its_own_instant_on():
    timetable, slot, instant = Timetable.parse(["daily"], UTC), utc("01-14 09:00"), timedelta(microseconds=1)
    assert timetable.latest_slot(slot - instant) == utc("01-13 09:00")
    assert timetable.latest_slot(slot) == next(timetable.slots_after(slot - instant)) == slot
    assert next(timetable.slots_after(slot)) == utc("01-15 09:00")


@pytest.mark.parametrize("text", ["2027-06-01", "FREQ=DAILY;DTSTART=20270113T150000"])
def test_there_is_no_latest_slot_before_the_first(text):
    assert Timetable.parse([text], UTC).latest_slot(WEDNESDAY) is None


def test_a_moment_needs_a_zone():
    with pytest.raises(TypeError, match="no time zone"):
        Timetable.parse(["daily"], UTC).latest_slot(WEDNESDAY.replace(tzinfo=None))


@pytest.mark.parametrize("text", ACCEPTED_FORMS.split(", "))
def test_the_advertised_forms_are_accepted(text):
    assert Timetable.parse([text], UTC).by_clock is (text != "on-demand")


def test_words_import_no_library():
    program = (
        "import datetime, sys; from mdauto.contract.schedule import Timetable;"
        "Timetable.parse(['daily'], datetime.UTC); print({'cronsim', 'dateutil'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
