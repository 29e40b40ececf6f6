"""What a rule would have done with past events."""

from datetime import UTC, datetime, timedelta
from typing import Any

from mdauto import clock
from mdauto.contract import matching
from mdauto.contract.triggers import triggers_of
from mdauto.errors import AutoError
from mdauto.events import actions, routing
from mdauto.events.actions import channel_actions, starting
from mdauto.events.triggers import from_runs
from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.workspace import Workspace


def backtest(workspace: Workspace, slug: str, period: timedelta) -> list[dict[str, Any]]:
    """Nothing is stored, sent or spent: `ask` is taken to say yes."""
    rule = workspace.catalog.contract(slug)
    if not rule.triggers:
        raise AutoError(
            f"{rule.slug} has no `triggers`, so no event concerns it.", f"Try `auto run {rule.slug} --dry-run`."
        )
    router = routing.Router(workspace, [rule], {}, lambda *_: True)
    fired = "SELECT id FROM events JOIN verdicts ON event = position WHERE slug = ? AND verdict = 'fired'"
    already = {event for (event,) in workspace.database.rows(fired, rule.slug)}
    steps, replayed = actions.planned(workspace, rule), []
    for event in _past_events(workspace, slug, clock.now().timestamp() - period.total_seconds()):
        for _, verdict, why in router.verdicts(event):
            fires = verdict == routing.FIRED
            replayed.append(
                {
                    "event": event.to_json(),
                    "what": event.in_words(),
                    "would_fire": fires,
                    "why": why,
                    "would_ask": matching.questions(rule.match) if fires and rule.match else [],
                    "already_fired": event.id in already,
                    "because": starting.because([event]) if fires else None,
                    "actions": _rendered(steps, event) if fires else [],
                }
            )
    return replayed


def _past_events(workspace: Workspace, slug: str, since: float) -> list[Event]:
    """Those about runs are made afresh from the history, so that a first draft has them too."""
    triggers, joined = triggers_of(workspace.catalog.contract(slug)), dict[str, Any]()
    events = queue.select(workspace.database, "at >= ? AND kind IN ('event', 'files', 'message', 'board')", since)
    if any(trigger.kind in ("run", "output", "goal") for trigger in triggers):
        for run in reversed(workspace.history.landed(Kind.NOT_TEST, started_from=datetime.fromtimestamp(since, UTC))):
            event = from_runs.event_of(workspace, run)
            events += [
                event,
                *(made for each in triggers for made in from_runs.derived(workspace, each, event, joined)),
            ]
    return sorted(events, key=lambda event: event.at)


def _rendered(steps: list[firings.Action], event: Event) -> list[dict[str, Any]]:
    """What a step would have produced is shown as its placeholder."""
    results: dict[str, Any] = {}
    shown = []
    for action in channel_actions.for_each_item(steps, [event]):
        shown.append(channel_actions.described(action, [event], results))
        kind = actions.kind_of(action)
        if kind in ("run", "continue"):
            results["run"] = {
                key: f"<run.{key}>" for key in ("id", "slug", "status", "summary", "report", "changed", "output")
            }
        elif kind == "summarize":
            results["summary"] = "<summary>"
        elif kind == "http":
            results["http"] = {"status": "<http.status>", "body": "<http.body>"}
    return shown
