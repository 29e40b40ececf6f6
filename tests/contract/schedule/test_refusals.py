"""What is unclear is refused, and the message points at it."""

from datetime import UTC

import pytest

from mdauto.contract.schedule import ScheduleError, Timetable


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" ", "empty"),
        ("daily " * 200, "longer than"),
        ("bi-weekly", "'bi-weekly' is not understood"),
        ("every other monday", "'other' is not understood"),
        ("daily except sunday", "'except' is not understood"),
        ("every 2nd monday", "the 2nd needs 'monthly'"),
        ("monthly on friday", "takes a day of the month"),
        ("monthly on 32nd", "no month has a 32nd"),
        ("daily on monday", "single day"),
        ("daily weekly", "'weekly' cannot follow"),
        ("monday 8am and friday 3pm", "separate schedules"),
        ("8am monday and 3pm friday", "separate schedules"),
        ("daily at", "missing after 'at'"),
        ("daily at 8", "'8' is unclear"),
        ("daily 24:00", "'24:00' is not a time"),
        ("daily 13pm", "'13pm' is not a time"),
        ("09:00", "names no days"),
        ("daily 9am EST", "'est' is not understood"),
        ("daily 9am Europe/Atlantis", "'Europe/Atlantis' is not a known time zone"),
        ("every 30s", "more often than once a minute"),
        ("every 0m", "more often than once a minute"),
        ("daily 09:00 and 09:00:30", "more often than once a minute"),
        ("every 90s", "whole number of minutes"),
        ("every 99999999999 days", "less often"),
        ("every 2 months", "'months' is not"),
        ("every 2 days at 9am", "'at 9am' cannot follow"),
        ("75 * * * *", "'75' is not a possible minute"),
        ("0 9 * * funday", "'funday' is not a possible day-of-week"),
        ("0 9 30 2 *", "'30' is not a possible day-of-month"),
        ("0 9 */30 * 1#2", "never fires"),
        ("0 0 9 * * *", "not 6"),
        ("0 9 * *", "not 4"),
        ("@reboot", "'@reboot' is not one of"),
        ("2027-02-30 09:00", "'2027-02-30' is not a date"),
        ("0001-01-01", "the year 1 "),
        ("2027-02-03 soon", "'soon' is not a time"),
        ("2027-02-03T09:00+99:00", "'+99:00' is not an offset"),
        ("2027-02-03T09:00Z Asia/Tokyo", "not both"),
        ("once: tomorrow", "needs a date"),
        ("FREQ=SECONDLY", "more often than once a minute"),
        ("FREQ=MINUTELY;BYSECOND=0,30", "more often than once a minute"),
        ("FREQ=FORTNIGHTLY", "FREQ=FORTNIGHTLY is not"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR=24 is not"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL=0 is not"),
        ("FREQ=YEARLY;INTERVAL=51", "INTERVAL=51 is not"),
        ("FREQ=DAILY;BYDAY=XX", "BYDAY=XX is not"),
        ("FREQ=DAILY;EXDATE=20270101", "'EXDATE=20270101' is not understood"),
        ("FREQ=DAILY;FREQ=WEEKLY", "FREQ is given twice"),
        ("FREQ=DAILY;UNTIL=soon", "UNTIL=SOON is not a date"),
        ("FREQ=DAILY;COUNT=3", "needs a DTSTART"),
        ("FREQ=DAILY;COUNT=3;UNTIL=20270101", "together"),
        ("FREQ=YEARLY;COUNT=999;DTSTART=20270101", "more than 50 years"),
        ("FREQ=DAILY;DTSTART=20270101T090000Z Asia/Tokyo", "both Asia/Tokyo and UTC"),
        ("FREQ=WEEKLY;BYDAY=2MO", "numbered BYDAY"),
        ("FREQ=MONTHLY;BYDAY=9MO", "no month has 9"),
        ("FREQ=WEEKLY;BYMONTHDAY=3", "BYMONTHDAY cannot be used"),
        ("FREQ=MINUTELY;BYMONTH=2;BYMONTHDAY=30", "never fires"),
        ("FREQ=HOURLY;INTERVAL=2;BYHOUR=9", "never fires"),
        ("FREQ=DAILY;DTSTART=20270102;UNTIL=20270101", "never fires"),
    ],
    ids=lambda value: value[:40],
)
def test_refused(text, reason):
    with pytest.raises(ScheduleError) as refusal:
        Timetable.parse([text], UTC)
    assert reason in str(refusal.value)


def test_the_message_says_which_of_several_is_at_fault():
    with pytest.raises(ScheduleError, match="cannot read 'Fridays at teatime'"):
        Timetable.parse(["daily", "Fridays at teatime"], UTC)
