"""The `event` trigger, whose events come from `auto emit` and from webhooks."""

from fnmatch import fnmatchcase

from mdauto.contract.triggers import Trigger
from mdauto.events.triggers.base import ReadReport, shown_name
from mdauto.workspace.db.events import Event


def matches(trigger: Trigger, event: Event, _: ReadReport) -> bool:
    return any(fnmatchcase(event.name.casefold(), name.casefold()) for name in trigger.keys["name"])


def describe(event: Event) -> str:
    return f"the event {shown_name(event)} arrived"
