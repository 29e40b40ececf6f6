"""What a rule would have done with past events."""

from datetime import UTC, datetime, timedelta
from typing import Any

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.contract.triggers import triggers_of
from mdauto.errors import AutoError
from mdauto.events import actions, routing, triggers
from mdauto.events.actions import on_channel, start_run
from mdauto.events.triggers import from_runs
from mdauto.workspace.db import events, verdicts
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.firings import Action
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.db.verdicts import Verdict
from mdauto.workspace.workspace import Workspace


def backtest(workspace: Workspace, slug: str, period: timedelta) -> list[dict[str, Any]]:
    """Replay a period's events through a rule. Nothing is stored, sent or spent: `ask` is taken to say yes."""
    rule = workspace.catalog.contract(slug)
    if not rule.triggers:
        raise AutoError(
            f"{rule.slug} has no `triggers`, so no event concerns it.", f"Try `auto run {rule.slug} --dry-run`."
        )
    router = routing.Router(workspace, [rule], {}, lambda *_: True)
    already = verdicts.fired_event_ids(workspace.database, rule.slug)
    steps, replayed = actions.plan(workspace, rule), []
    for event in _past_events(workspace, rule, clock.now().timestamp() - period.total_seconds()):
        for _, verdict, why in router.decide(event):
            fires = verdict == Verdict.FIRED
            replayed.append(
                {
                    "event": event.to_json(),
                    "what": triggers.describe_event(event),
                    "would_fire": fires,
                    "why": why,
                    "would_ask": rule.questions if fires else [],
                    "already_fired": event.id in already,
                    "because": start_run.because([event]) if fires else None,
                    "actions": _previews(steps, event) if fires else [],
                }
            )
    return replayed


def _past_events(workspace: Workspace, rule: Contract, since: float) -> list[Event]:
    """Return the events since a time. Those about runs are made afresh, so that a first draft has them too."""
    its_triggers, arrivals = triggers_of(rule), from_runs.Arrivals()
    past = events.since(workspace.database, since, except_kinds=triggers.ABOUT_A_RUN)
    if any(triggers.KINDS[trigger.kind].about_a_run for trigger in its_triggers):
        for run in reversed(workspace.history.landed(Kind.NOT_TEST, started_from=datetime.fromtimestamp(since, UTC))):
            past.append(event := from_runs.event_of(workspace, run))
            for trigger in its_triggers:
                past += from_runs.derived_events(workspace, trigger, event, arrivals)
    return sorted(past, key=lambda event: event.at)


def _previews(steps: list[Action], event: Event) -> list[dict[str, Any]]:
    """Return each step as it would be performed, with placeholders for what the earlier ones would have produced."""
    results: dict[str, Any] = {}
    shown = []
    for action in on_channel.for_each_item(steps, [event]):
        shown.append(actions.preview(action, [event], results))
        results |= actions.kind_of(action).placeholders
    return shown
