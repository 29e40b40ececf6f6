"""The `run`, `output` and `goal` triggers. Events are read from the history, so a crash after landing loses none."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from mdauto import clock, files, limits
from mdauto.contract.phrases import contains_phrase
from mdauto.contract.triggers import Trigger
from mdauto.events.triggers.base import ReadReport, Watch, shown_name
from mdauto.idle import inputs
from mdauto.run import report
from mdauto.vocabulary import COMPLETED, Decision, Reason, Status
from mdauto.workspace.db import events, firings
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.rules import ARRIVED, ArrivedRun
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

ELSEWHERE = "elsewhere"  # a field of the event of another machine's run
Arrivals = dict[str, dict[str, ArrivedRun]]  # by trigger id, then by slug
_LOOK_BACK = timedelta(days=14)  # well inside the time for which an event's id is remembered


def matches_run(trigger: Trigger, event: Event, _: ReadReport) -> bool:
    return event.name in trigger.keys.get("any", ()) and _has_status(trigger, event.fields["run"])


def matches_output(trigger: Trigger, event: Event, read_report: ReadReport) -> bool:
    run = event.fields["run"]
    if run["status"] == Decision.ACCEPTED or not _passes_filters(trigger, run):
        return False
    return any(contains_phrase(read_report(), phrase) for phrase in trigger.keys["phrase"])


def _has_status(trigger: Trigger, run: dict[str, Any]) -> bool:
    """Return whether a run has reached a status that the trigger waits for.

    An accepted run has reached `promoted`. It had completed before, when it was held.
    """
    wanted = trigger.keys.get("status") or ["completed"]
    if run["status"] == Decision.ACCEPTED:
        return Status.PROMOTED in wanted and not {"completed", Status.HELD} & set(wanted)
    if run.get("reason") == Reason.BLOCKED:  # its work is not done, so nothing may build on it
        return Reason.BLOCKED in wanted
    return run["status"] in wanted or ("completed" in wanted and run["status"] in COMPLETED)


def _passes_filters(trigger: Trigger, run: dict[str, Any]) -> bool:
    keys, finished = trigger.keys, f"{datetime.fromisoformat(run['finished']):%H:%M}"
    start, _, end = keys.get("between", "00:00-24:00").partition("-")
    return bool(
        run["slug"] in (trigger.automations or [run["slug"]])
        and keys.get("tag") in (None, *run["tags"])
        and keys.get("project") in (None, run["project"])
        and (start <= finished < end if start < end else finished >= start or finished < end)
    )


def describe_run(event: Event) -> str:
    run = event.fields["run"]
    ending = {Status.FAILED: "failed", Status.NO_OP: "changed no page"}.get(run["status"], f"was {run['status']}")
    ending = "was blocked" if run.get("reason") == Reason.BLOCKED else ending
    return f"the run {run['run']} of {shown_name(event)} {ending}"


def describe_runs(event: Event) -> str:
    return f"each of {shown_name(event)} had run"


def describe_goal(event: Event) -> str:
    value, expected = event.fields["value"], event.fields["expected"]
    return f"{shown_name(event)} was {value:,}, where its goal needs {expected:,} by now"


def collect(workspace: Workspace, watches: Sequence[Watch]) -> None:
    """Queue the events of the runs that have landed or been accepted, and have none yet.

    Other machines' runs count only for the rules that a `runtime` pins to this one.
    """
    workspace.history.refresh()
    with inputs.foreseen():  # time only takes runs out of this span
        database, history, start = workspace.database, workspace.history, clock.now() - _LOOK_BACK
    finished = history.landed(Kind.NOT_TEST, started_from=start, without_event="")
    taken = history.landed(Kind.NOT_TEST, Kind.ACCEPTED, started_from=start, without_event=":accepted")
    found = [(run, False) for run in reversed(finished)] + [(run, True) for run in reversed(taken)]
    if not found:
        return
    arrivals = ARRIVED.all(database)
    pinned = {watch.trigger.id for watch in watches if watch.rule.runtime and workspace.may_run(watch.rule)}
    fresh = {run.run for run, accepted in found if not accepted}  # any other was seen while it was still held
    new: list[Event] = []
    past: list[Event] = []
    for run, accepted in found:
        # The folder of this machine's own run tells when it really was.
        here = files.status(workspace.journal.folder(run.run)) if workspace.journal.ran_here(run.run) else None
        ended = here.st_mtime if here else run.finished_at.timestamp()
        counting = [
            trigger
            for _, trigger, since in watches
            if (here or trigger.id in pinned) and (ended >= since or (accepted and run.run not in fresh))
        ]
        event = event_of(workspace, run, accepted=accepted, with_report=bool(counting))
        if not here:
            event.fields[ELSEWHERE] = True
        (new if counting else past).append(event)
        new += [made for trigger in counting for made in derived_events(workspace, trigger, event, arrivals)]
    with database.transaction():
        events.insert(database, past, routed=True)
        events.insert(database, new)
        for trigger_id, arrived in arrivals.items():
            ARRIVED.set(database, arrived, trigger_id)


def fields_of(workspace: Workspace, run: Receipt, *, with_report: bool = True) -> dict[str, Any]:
    """Return what a condition or template can name under `run`."""
    contract = (
        next((each for each in workspace.catalog.valid() if each.slug == run.slug), None) if with_report else None
    )
    facts = {key: value for key, value in run.to_json().items() if key != "memory"}
    about = {"title": contract.title, "tags": list(contract.tags), "project": contract.project} if contract else {}
    text = report.of_run(workspace, run)[: limits.REFERENCE_BYTES].strip() if with_report else ""
    return {"title": run.slug, "tags": [], "project": None, **facts, **about, "id": run.run, "report": text}


def fields_for_actions(workspace: Workspace, run: Receipt) -> dict[str, Any]:
    """Return the fields of a rule's own run. Its actions may answer a message with the report, but send no draft."""
    kept = report.kept(workspace, run.run)
    if kept and kept.withheld["only_message"]:
        text = report.of_run(workspace, run, private_too=True)[: limits.REFERENCE_BYTES].strip()
        return fields_of(workspace, report.in_full(workspace, run)) | {"report": text}
    return fields_of(workspace, next(iter(workspace.history.landed(run=run.run)), run) if kept else run)


def event_of(workspace: Workspace, run: Receipt, *, accepted: bool = False, with_report: bool = True) -> Event:
    fields = fields_of(workspace, run, with_report=with_report) | ({"status": Decision.ACCEPTED} if accepted else {})
    at = clock.now() if accepted else run.finished_at
    chain = firings.chain_behind(workspace.database, run)
    return Event(
        f"run:{run.run}{':accepted' * accepted}", "run", run.slug, at.timestamp(), chain, None, {"run": fields}
    )


def derived_events(workspace: Workspace, trigger: Trigger, event: Event, arrivals: Arrivals) -> Iterator[Event]:
    """Yield the `runs` and `goal` events that a run makes for this trigger alone, so no earlier rule can take them."""
    run = event.fields["run"]
    if event.name not in trigger.automations:
        return
    made = event._replace(id=f"{event.id}:{trigger.id}", rule=trigger.id)
    if "all" in trigger.keys and _has_status(trigger, run):
        arrived = arrivals.setdefault(trigger.id, {})
        arrived[event.name] = {"run": run, "chain": event.chain}
        if set(arrived) >= set(trigger.automations):
            runs = {slug: each["run"] for slug, each in arrived.items()}
            arrivals[trigger.id] = {}
            name, chain = ", ".join(trigger.automations), max((each["chain"] for each in arrived.values()), key=len)
            yield made._replace(kind="runs", name=name, chain=chain, fields={"run": run, "runs": runs})
    if trigger.kind == "goal" and (behind := _behind_goal(workspace, trigger, run)):
        yield made._replace(kind="goal", name=trigger.keys["metric"], fields={"run": run, **behind})


def _number(metrics: dict[str, Any] | None, name: str) -> float | None:
    value = (metrics or {}).get(name)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _plain(number: float) -> float:
    """Return a whole number as an int, so that a message says 1000 and not 1000.0."""
    return int(number) if number % 1 == 0 else number


def _behind_goal(workspace: Workspace, trigger: Trigger, run: dict[str, Any]) -> dict[str, Any] | None:
    """Return the fields of a `goal` event if the run's metric is behind the straight line to its target."""
    goal, now = trigger.keys, datetime.fromisoformat(run["finished"])
    value = _number(run["metrics"], goal["metric"])
    if value is None or run["status"] in (Status.FAILED, Decision.ACCEPTED) or run["reason"] == Reason.BLOCKED:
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
