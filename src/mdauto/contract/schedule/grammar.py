"""Tells the forms of a schedule apart, and hands each to its reader."""

import re
from datetime import tzinfo

from mdauto.contract.schedule.cron import parse_cron
from mdauto.contract.schedule.error import ScheduleError
from mdauto.contract.schedule.interval import parse_interval
from mdauto.contract.schedule.once import parse_once
from mdauto.contract.schedule.slots import Schedule
from mdauto.contract.schedule.words import parse_words
from mdauto.contract.schedule.zones import split_zone

_NOT_BY_CLOCK = frozenset({"on-demand", "on_demand", "on demand", "manual", "on_event", "on-event", "on event"})
_MAX_LENGTH = 1000


def parse_schedule(text: str, zone: tzinfo) -> Schedule | None:
    """Parse one schedule, or return None for one that the clock never starts."""
    text = " ".join(text.split()).strip(" ,")
    if not text:
        raise ScheduleError("the schedule is empty")
    if len(text) > _MAX_LENGTH:
        raise ScheduleError(f"the schedule is longer than {_MAX_LENGTH} characters")
    if text.lower() in _NOT_BY_CLOCK:
        return None
    try:
        text_without_zone, named_zone = split_zone(text)
        return _parse_form(text_without_zone, named_zone, zone)
    except ScheduleError as error:
        raise ScheduleError(f"cannot read {text!r}: {error}") from None


def _parse_form(text: str, named_zone: tzinfo | None, default_zone: tzinfo) -> Schedule:
    lowered = text.lower()
    zone = named_zone or default_zone
    if re.search(r"^rrule|^dtstart|\bfreq ?=", lowered):
        # Only those who write a rule pay for importing dateutil.
        from mdauto.contract.schedule.rrule import parse_rrule

        return parse_rrule(text, named_zone, default_zone)
    if re.match(r"once\b|\d{4}-", lowered):
        return parse_once(lowered, named_zone, default_zone)
    if "*" in text or re.match(r"@|[\d,/-]+ [\d,/-]+( |$)", text):
        return parse_cron(lowered, zone)
    return parse_interval(lowered, zone) or parse_words(lowered, zone)
