"""What holds for every schedule, and agreement with cronsim and dateutil."""

from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim
from dateutil.rrule import rrulestr
from hypothesis import given, settings
from hypothesis import strategies as st

from mdauto.contract.schedule import ScheduleError, Timetable

repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=150)
SECOND = timedelta(seconds=1)
CLOCK_CHANGES = [
    ("America/New_York", "2027-03-14T07:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("Europe/London", "2027-03-28T01:00Z"),
    ("Europe/London", "2027-10-31T01:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
    ("America/Santiago", "2024-04-07T03:00Z"),
    ("America/Nuuk", "2024-03-31T01:00Z"),
]


def one_of(choices):
    return st.sampled_from(choices.split("|"))


def joined(separator, *parts):
    return st.tuples(*parts).map(separator.join)


def near(changes):
    return st.builds(
        lambda change, seconds: (datetime.fromisoformat(change[1]) + seconds * SECOND).astimezone(ZoneInfo(change[0])),
        st.sampled_from(changes),
        st.integers(-7200, 7200) | st.integers(-200_000, 200_000),
    )


crons = joined(
    " ",
    one_of("*|0|30|*/20|10,45"),
    one_of("*|0|1|2|23|*/2|1-3"),
    one_of("*|*|*/2|7,14|L"),
    one_of("*|*|3,4,10,11"),
    one_of("*|*|0|1-5|7#1"),
)
rules = joined(
    ";",
    one_of(
        "FREQ=YEARLY|FREQ=YEARLY;BYDAY=20MO|FREQ=YEARLY;BYWEEKNO=1,-2;BYDAY=TU|FREQ=YEARLY;BYYEARDAY=-1,100|"
        "FREQ=YEARLY;BYMONTH=3,5;BYDAY=-1SU|FREQ=MONTHLY|FREQ=MONTHLY;BYDAY=2TU,-1FR|FREQ=MONTHLY;BYMONTHDAY=-1,13|"
        "FREQ=MONTHLY;BYDAY=MO,FR;BYHOUR=1,2;BYSETPOS=2,-3|FREQ=WEEKLY|FREQ=WEEKLY;BYDAY=SU,TU;WKST=SU|"
        "FREQ=WEEKLY;BYDAY=SU,TU|FREQ=DAILY|FREQ=DAILY;BYMONTH=3;BYHOUR=1,2|FREQ=HOURLY|FREQ=HOURLY;BYDAY=SU|"
        "FREQ=HOURLY;BYMINUTE=10,40|FREQ=MINUTELY|FREQ=MINUTELY;BYHOUR=1,2"
    ),
    one_of("INTERVAL=1|INTERVAL=2|INTERVAL=5|INTERVAL=11"),
)
words = joined(" ", one_of("daily|weekends|sunday|monthly on 31st|quarterly"), one_of("|00:00|01:30|02:15|23:30"))
intervals = joined("", st.just("every "), one_of("1|7|30|45|90"), one_of("m|h|d"))
schedules = crons | rules | words | intervals | one_of("2027-03-14 02:30|2027-11-07 01:30|daily Asia/Kolkata")


@repeatable
@given(st.lists(schedules, min_size=1, max_size=3), near(CLOCK_CHANGES))
def test_slots_ascend_and_latest_slot_agrees(texts, moment):
    timetable = Timetable.parse(texts, moment.tzinfo)
    slots = list(islice(timetable.slots_after(moment), 4))
    latest = timetable.latest_slot(moment)
    assert all(slot > moment for slot in slots)
    assert latest is None or latest <= moment.astimezone(UTC)
    for earlier, later in pairwise([latest, *slots]):
        assert timetable.latest_slot(later) == later
        assert timetable.latest_slot(later - SECOND) == earlier
        assert earlier is None or next(timetable.slots_after(earlier)) == later
    assert not slots or timetable.due_after(moment)[0] >= slots[0]


# cronsim steps by whole hours, so it is no guide where the clock moves by half of one.
@repeatable
@given(crons, near(CLOCK_CHANGES[:4]))
def test_cron_agrees_with_cronsim(text, moment):
    theirs = {slot.astimezone(UTC) for slot in islice(CronSim(text, moment), 130)}
    expected = sorted(slot for slot in theirs if slot > moment)[:8]
    assert list(islice(Timetable.parse([text], moment.tzinfo).slots_after(moment), 8)) == expected


@repeatable
@given(rules, one_of("|;COUNT=4|;UNTIL=20400101T000000Z"), st.integers(0, 3 * 365 * 86400))
def test_an_anchored_rule_agrees_with_dateutil(rule, ending, seconds):
    start = datetime(2026, 1, 1, tzinfo=UTC) + seconds * SECOND
    text = f"DTSTART:{start:%Y%m%dT%H%M%SZ}\nRRULE:{rule}{ending}"
    try:
        slots = list(islice(Timetable.parse([text], UTC).slots_after(start - timedelta(days=400)), 6))
    except ScheduleError as error:
        assert "more than 50 years" in str(error) or not list(rrulestr(text))
    else:
        assert slots == list(islice(rrulestr(text), 6))


fragments = one_of(
    "daily|monthly|every|on|at|once:|mon|fri|-|last day|31st|0|5|99|²|٣|8am|09:00|m|h|*|*/|/|#|L|,|;|:|=|@|(|)|"
    "T|Z|+01:00|UTC|Asia/Tokyo|a/b|"
    "2027-01-13|20270113|RRULE:|FREQ=|FREQ=YEARLY;|DTSTART|TZID=|BYDAY=|BYSETPOS=|COUNT=|MO| | | "
)
damaged = st.builds(lambda text, at, new: text[:at] + new + text[at + 1 :], schedules, st.integers(0, 40), fragments)


@settings(repeatable, max_examples=400)
@given(st.text() | st.lists(fragments, max_size=8).map("".join) | damaged)
def test_any_text_is_refused_or_usable(text):
    moment = datetime(2027, 1, 1, tzinfo=UTC)
    try:
        timetable = Timetable.parse([text], ZoneInfo("Europe/London"))
    except ScheduleError as error:
        assert str(error)
    else:
        assert timetable.english
        assert all(slot > moment for slot in islice(timetable.slots_after(moment), 2))
