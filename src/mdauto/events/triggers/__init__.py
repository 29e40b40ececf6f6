"""Whether an event is one that a trigger waits for."""

from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

from mdauto.contract.targets import Targets
from mdauto.contract.triggers import Trigger
from mdauto.vocabulary import COMPLETED
from mdauto.workspace.db.events import Event


def has_status(trigger: Trigger, run: dict[str, Any]) -> bool:
    """An accepted run has reached `promoted`. It had completed before, when it was held."""
    wanted = trigger.keys.get("status") or ["completed"]
    if run["status"] == "accepted":
        return "promoted" in wanted and not {"completed", "held"} & set(wanted)
    return run["status"] in wanted or ("completed" in wanted and run["status"] in COMPLETED)


def is_for(trigger: Trigger, event: Event, report: Any) -> bool:
    """`report` gives a run event's whole report."""
    keys = trigger.keys
    if event.rule is not None:
        return event.rule == trigger.id
    if trigger.kind == event.kind == "event":
        return any(fnmatchcase(event.name.casefold(), name.casefold()) for name in keys["name"])
    if trigger.kind == event.kind == "files":
        counts = event.fields["change"] in (keys.get("changes") or ("added", "changed"))
        return counts and Targets(trigger.globs).matches(event.name)
    if trigger.kind == event.kind == "message":
        return keys["channel"] == event.name and keys.get("direction", "incoming") in (
            "both",
            event.fields["direction"],
        )
    if trigger.kind == event.kind == "board":
        return keys["channel"] == event.name and event.fields["change"] in (
            keys.get("changes") or [event.fields["change"]]
        )
    if event.kind != "run":
        return False
    run = event.fields["run"]
    if trigger.kind == "run":
        return event.name in keys.get("any", ()) and has_status(trigger, run)
    if trigger.kind != "output" or run["status"] == "accepted" or not _passes_filters(trigger, run):
        return False
    from mdauto.contract.phrases import said

    return any(said(report(event), phrase) for phrase in keys["phrase"])


def _passes_filters(trigger: Trigger, run: dict[str, Any]) -> bool:
    keys, time = trigger.keys, f"{datetime.fromisoformat(run['finished']):%H:%M}"
    start, _, end = keys.get("between", "00:00-24:00").partition("-")
    return bool(
        run["slug"] in (trigger.automations or [run["slug"]])
        and keys.get("tag") in (None, *run["tags"])
        and keys.get("project") in (None, run["project"])
        and (start <= time < end if start < end else time >= start or time < end)
    )
