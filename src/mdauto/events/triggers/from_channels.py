"""The `message` and `board` triggers. Polling for their events is slow, and is in `events.channels`."""

from mdauto.contract.triggers import Trigger
from mdauto.events.triggers.base import ReadReport, shown_name
from mdauto.workspace.db.events import Event


def matches_message(trigger: Trigger, event: Event, _: ReadReport) -> bool:
    direction = trigger.keys.get("direction", "incoming")
    return trigger.keys["channel"] == event.name and direction in ("both", event.fields["direction"])


def matches_board(trigger: Trigger, event: Event, _: ReadReport) -> bool:
    changes = trigger.keys.get("changes")
    return trigger.keys["channel"] == event.name and (not changes or event.fields["change"] in changes)


def describe_message(event: Event) -> str:
    """Say that a message came or went. It quotes no word of it, since a run's "Because" is committed."""
    return f"a message {'arrived' if event.fields['direction'] == 'incoming' else 'was sent'} on {shown_name(event)}"


def describe_board(event: Event) -> str:
    change = event.fields["change"]
    return f"item {event.fields['number']} on {shown_name(event)} {'is' if change == 'overdue' else 'was'} {change}"
