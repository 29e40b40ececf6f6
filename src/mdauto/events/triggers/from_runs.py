"""Events from runs. They are read from the history, so a runner that dies after landing loses none."""

import json
from collections.abc import Container, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from mdauto import clock, files, limits
from mdauto.contract.triggers import Trigger
from mdauto.events.triggers import has_status
from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.db.events import ELSEWHERE, Event
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_REACH = 14 * 86400  # well inside the time for which an event's id is remembered


def collect(workspace: Workspace, waiting: Sequence[tuple[Trigger, float]], pinned: Container[str]) -> None:
    """`waiting` has each trigger that is about runs, with the time from which runs count for it.

    Other machines' runs count only for the triggers that are `pinned` here.
    """
    workspace.history.refresh()
    history, reach = workspace.history, clock.now() - timedelta(seconds=_REACH)
    finished = history.landed(Kind.NOT_TEST, started_from=reach, without_event="")
    taken = history.landed(Kind.NOT_TEST, Kind.ACCEPTED, started_from=reach, without_event=":accepted")
    found = [(run, False) for run in reversed(finished)] + [(run, True) for run in reversed(taken)]
    if not found:
        return
    joined = workspace.database.facts("joined/")
    fresh = {run.run for run, accepted in found if not accepted}  # any other was seen while it was still held
    new: list[Event] = []
    past: list[Event] = []
    for run, accepted in found:
        # Only a run of this machine has a folder here, and that tells when it really was.
        here = files.status(workspace.journal.folder(run.run))
        ended = here.st_mtime if here else run.finished_at.timestamp()
        counting = [
            trigger
            for trigger, start in waiting
            if (here or trigger.id in pinned) and (ended >= start or (accepted and run.run not in fresh))
        ]
        event = event_of(workspace, run, accepted=accepted, with_report=bool(counting))
        if not here:
            event.fields[ELSEWHERE] = True
        (new if counting else past).append(event)
        new += [made for trigger in counting for made in derived(workspace, trigger, event, joined)]
    with workspace.database.transaction() as connection:
        queue.insert(workspace.database, past, routed=True)
        queue.insert(workspace.database, new)
        rows = [(f"joined/{name}", json.dumps(runs)) for name, runs in joined.items()]
        connection.executemany("REPLACE INTO facts VALUES (?, ?)", rows)


def fields_of(workspace: Workspace, run: Receipt, *, with_report: bool = True) -> dict[str, Any]:
    from mdauto.run import report

    contract = (
        next((each for each in workspace.catalog.valid() if each.slug == run.slug), None) if with_report else None
    )
    facts = {key: value for key, value in run.to_json().items() if key != "memory"}
    about = {"title": contract.title, "tags": list(contract.tags), "project": contract.project} if contract else {}
    text = report.of_run(workspace, run)[: limits.REFERENCE_BYTES].strip() if with_report else ""
    return {"title": run.slug, "tags": [], "project": None, **facts, **about, "id": run.run, "report": text}


def event_of(workspace: Workspace, run: Receipt, *, accepted: bool = False, with_report: bool = True) -> Event:
    fields = fields_of(workspace, run, with_report=with_report) | ({"status": "accepted"} if accepted else {})
    at = clock.now() if accepted else run.finished_at
    chain = firings.chain_behind(workspace.database, run)
    return Event(
        f"run:{run.run}{':accepted' * accepted}", "run", run.slug, at.timestamp(), chain, None, {"run": fields}
    )


def derived(workspace: Workspace, trigger: Trigger, event: Event, joined: dict[str, Any]) -> Iterator[Event]:
    """The events that a run makes for one trigger alone, so that no earlier rule can take them."""
    run = event.fields["run"]
    if event.name not in trigger.automations:
        return
    made = event._replace(id=f"{event.id}:{trigger.id}", rule=trigger.id)
    if "all" in trigger.keys and has_status(trigger, run):
        arrived = joined.setdefault(trigger.id, {})
        arrived[event.name] = {"run": run, "chain": event.chain}
        if set(arrived) >= set(trigger.automations):
            runs, chains = ({slug: each[key] for slug, each in arrived.items()} for key in ("run", "chain"))
            joined[trigger.id] = {}
            name, chain = ", ".join(trigger.automations), max(chains.values(), key=len)
            yield made._replace(kind="runs", name=name, chain=chain, fields={"run": run, "runs": runs})
    if trigger.kind == "goal" and (behind := _behind(workspace, trigger, run)):
        yield made._replace(kind="goal", name=trigger.keys["metric"], fields={"run": run, **behind})


def _number(metrics: dict[str, Any] | None, name: str) -> float | None:
    value = (metrics or {}).get(name)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _plain(number: float) -> float:
    """So that a message says 1000, and not 1000.0."""
    return int(number) if number % 1 == 0 else number


def _behind(workspace: Workspace, trigger: Trigger, run: dict[str, Any]) -> dict[str, Any] | None:
    goal, now = trigger.keys, datetime.fromisoformat(run["finished"])
    value = _number(run["metrics"], goal["metric"])
    if value is None or run["status"] in ("failed", "accepted"):
        return None

    def midnight(day: str, clock_time: time) -> datetime:
        return datetime.combine(date.fromisoformat(day), clock_time, now.tzinfo)

    since = midnight(goal["since"], time.min) if "since" in goal else None
    reports = workspace.history.landed(
        Kind.NOT_TEST, Kind.NOT_FAILED, Kind.HAS_METRICS, slug=run["slug"], started_from=since
    )
    first = next((each for each in reversed(reports) if _number(each.metrics, goal["metric"]) is not None), None)
    if first is None:
        return None
    start, end = goal.get("start", _number(first.metrics, goal["metric"])), midnight(goal["by"], time.max)
    since = since or first.finished_at
    part = 1 if now >= end else (now - since) / (end - since)
    expected = start + (goal["target"] - start) * part
    is_behind = value < expected if goal["target"] >= start else value > expected
    facts = {"metric": goal["metric"], "value": value, "target": _plain(goal["target"]), "by": goal["by"]}
    return facts | {"expected": _plain(round(expected, 2))} if is_behind and round(expected, 2) != value else None
