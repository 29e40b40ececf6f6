"""The table of triggers. To add one, write its module, a row here, and its entry in contract/schema.json."""

import time
from collections.abc import Sequence

from mdauto import clock, locks
from mdauto.contract.model import Contract
from mdauto.contract.triggers import Trigger, triggers_of
from mdauto.events.triggers import from_channels, from_emit, from_files, from_runs
from mdauto.events.triggers.base import ReadReport, TriggerKind, Watch
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.rules import WRITTEN_AT
from mdauto.workspace.workspace import Workspace

KINDS = {
    "event": TriggerKind({"event": from_emit.describe}, from_emit.matches, None, from_outside=False, about_a_run=False),
    "files": TriggerKind(
        {"files": from_files.describe}, from_files.matches, from_files.collect, from_outside=False, about_a_run=False
    ),
    "run": TriggerKind(
        {"run": from_runs.describe_run, "runs": from_runs.describe_runs},
        from_runs.matches_run,
        from_runs.collect,
        from_outside=False,
        about_a_run=True,
    ),
    "output": TriggerKind(
        {"run": from_runs.describe_run},
        from_runs.matches_output,
        from_runs.collect,
        from_outside=False,
        about_a_run=True,
    ),
    "goal": TriggerKind(
        {"goal": from_runs.describe_goal}, None, from_runs.collect, from_outside=False, about_a_run=True
    ),
    "message": TriggerKind(
        {"message": from_channels.describe_message},
        from_channels.matches_message,
        None,
        from_outside=True,
        about_a_run=False,
    ),
    "board": TriggerKind(
        {"board": from_channels.describe_board}, from_channels.matches_board, None, from_outside=True, about_a_run=False
    ),
}

# Kinds of event.
FROM_OUTSIDE = {event for kind in KINDS.values() if kind.from_outside for event in kind.events}
ABOUT_A_RUN = {event for kind in KINDS.values() if kind.about_a_run for event in kind.events}
_WORDINGS = {event: wording for kind in KINDS.values() for event, wording in kind.events.items()}


def describe_event(event: Event) -> str:
    """Return what happened, as a clause such as "notes/a.md was added"."""
    return _WORDINGS[event.kind](event)


def matches(trigger: Trigger, event: Event, read_report: ReadReport) -> bool:
    """Return whether the trigger waits for this event."""
    if event.rule is not None:
        return event.rule == trigger.id
    kind = KINDS[trigger.kind]
    return event.kind in kind.events and kind.matches is not None and kind.matches(trigger, event, read_report)


def collect(workspace: Workspace, rules: Sequence[Contract]) -> None:
    """Queue the events that these rules' triggers wait for, but for channels', which `events.channels` polls."""
    if not rules:
        return
    with locks.wait_for(workspace.local / "events" / "collecting"):
        written_at = WRITTEN_AT.all(workspace.database)
        watches, now = [], time.time()  # the clock of files, which AUTO_NOW does not move
        for rule in rules:
            for trigger in triggers_of(rule):
                # A trigger is about what happens after it was written, which is never after now.
                if written_at.get(trigger.id, float("inf")) > now + clock.SLACK.total_seconds():
                    written_at[trigger.id] = min((workspace.root / rule.path).stat().st_mtime, now)
                    WRITTEN_AT.set(workspace.database, written_at[trigger.id], trigger.id)
                watches.append(Watch(rule, trigger, written_at[trigger.id]))
        for collector in dict.fromkeys(kind.collect for kind in KINDS.values() if kind.collect):
            if its_watches := [watch for watch in watches if KINDS[watch.trigger.kind].collect is collector]:
                collector(workspace, its_watches)
