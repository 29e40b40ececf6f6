"""What fired, what did not and why; and what a draft would have done."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

from mdauto import clock
from mdauto.contract import matching
from mdauto.contract.triggers import triggers_of
from mdauto.errors import AutoError
from mdauto.events import actions, channel_actions, firings, from_runs, queue, routing, starting
from mdauto.events.queue import Event
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.workspace import Workspace


def history(workspace: Workspace, slug: str | None, limit: int | None) -> dict[str, Any]:
    """Newest first. Runs that concerned no rule are left out."""
    database = workspace.database
    concerned = "position IN (SELECT event FROM verdicts WHERE slug = ifnull(?, slug))"
    where = concerned if slug else f"(kind != 'run' OR {concerned})"
    events = queue.select(database, where, slug, order="position DESC", limit=limit or -1)
    lowest = events[-1].position if events else 0
    waiting = {position for (position,) in database.rows("SELECT position FROM events WHERE NOT routed")}
    query = """SELECT event, verdicts.slug, verdict, why, firing, state, json_extract(progress, '$.why'),
        json_extract(progress, '$.results.run.run') FROM verdicts LEFT JOIN firings ON id = firing WHERE event >= ?"""
    left_over = {
        each.origin: f"{'Dead letter' if each.state == 'dead' else 'Still to do'} {each.id}: {each.why}"
        for each in firings.select(database, "state != 'done' AND id != origin")
    }
    verdicts: dict[int, list[dict[str, Any]]] = {}
    for event, rule, verdict, why, firing, state, waits, run in database.rows(query, lowest):
        why = waits or left_over.get(firing, why)
        facts = {"slug": rule, "verdict": verdict, "why": why, "firing": firing, "state": state, "run": run}
        verdicts.setdefault(event, []).extend([facts] if slug in (None, rule) else [])
    counts: dict[str, Counter[str]] = {}
    tally = "SELECT slug, verdict, count(*) FROM verdicts WHERE slug = ifnull(?, slug) GROUP BY 1, 2"
    for rule, verdict, number in database.rows(tally, slug):
        counts.setdefault(rule, Counter())[verdict] = number
    listed = [
        event.to_json()
        | {"what": event.in_words(), "routed": event.position not in waiting, "rules": verdicts.get(event.position, [])}
        for event in events
    ]
    return {"events": listed, "rules": [{"slug": rule, "counts": dict(counts[rule])} for rule in sorted(counts)]}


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
