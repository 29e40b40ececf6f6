"""Pauses, which keep an automation from running unattended: by its contract, by command, or after failures.

A command's pause has a scope, which is a slug, `project:<name>` or `*`.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from mdauto import clock, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.scheduling import slot_cache
from mdauto.vocabulary import Status
from mdauto.workspace.catalog import SETTINGS
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.db.scheduling import PAST_PAUSES, PAUSES, RESUMED, PauseRequest
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

FAILURES_THAT_PAUSE = 5
_EVERYTHING = "*"
_PAST_PAUSES = 10


class Pause(NamedTuple):
    """Why an automation is paused, and how to end that."""

    why: str
    fix: str
    by_failures: bool = False
    is_lasting: bool = False  # only `auto resume` or an edit of the contract ends it
    is_own: bool = False  # resuming the automation ends it, which is not so for its project's or for everything's
    until: str | None = None


def pause_of(workspace: Workspace, contract: Contract) -> Pause | None:
    """Return the pause that holds for an automation now, if any does."""
    if not contract.enabled:
        return Pause("Its contract says `enabled: false`.", f"Remove that line from {contract.path}.", is_lasting=True)
    if workspace.project_of(contract).paused:
        return Pause(f"The project {contract.project} is paused.", f"Remove `paused` from it in {SETTINGS}.")
    requested, now = _requested(workspace), clock.now()
    for scope, what, argument in (
        (contract.slug, "It is", contract.slug),
        (f"project:{contract.project}", f"The project {contract.project} is", f"--project {contract.project}"),
        (_EVERYTHING, "Every automation is", "--all"),
    ):
        pause = requested.get(scope)
        if pause and not (pause["until"] and datetime.fromisoformat(pause["until"]) <= now):
            until = f" until {clock.shown(pause['until'], workspace.zone_name)}" if pause["until"] else ""
            return Pause(
                f"{what} paused{until}{_reason(pause)}.",
                f"Run `auto resume {argument}`.",
                is_lasting=not until,
                is_own=scope == contract.slug,
                until=pause["until"],
            )
    if _has_failed_too_often(workspace, contract.slug):
        fix = f"Mend it, then run `auto resume {contract.slug}`. A run by hand that completes resumes it too."
        return Pause(f"It is paused after {FAILURES_THAT_PAUSE} failures in a row.", fix, by_failures=True, is_own=True)
    return None


def ends(workspace: Workspace) -> list[datetime]:
    """Return the moments at which pauses run out."""
    return [datetime.fromisoformat(each["until"]) for each in _requested(workspace).values() if each["until"]]


def why_paused_at(workspace: Workspace, contract: Contract, moments: Sequence[datetime]) -> list[str | None]:
    """Return, for each of these past times, the sentence that says why the automation was paused then, if it was."""
    current, database = pause_of(workspace, contract), workspace.database
    if current and (current.by_failures or not contract.enabled or workspace.project_of(contract).paused):
        return [current.why] * len(moments)  # these have no beginning on record
    found: list[str | None] = [None] * len(moments)
    for scope in (_EVERYTHING, f"project:{contract.project}", contract.slug):
        for each in filter(None, [*(PAST_PAUSES.get(database, scope) or ()), PAUSES.get(database, scope)]):
            start, end = (stamp and datetime.fromisoformat(stamp) for stamp in (each.get("at"), each["until"]))
            for number, moment in enumerate(moments):
                if (not start or start <= moment) and (not end or moment < end):
                    found[number] = f"It was paused{_reason(each)}."
    return found


def _reason(pause: PauseRequest) -> str:
    return f": {markup.one_line(pause['reason']).rstrip('.')}" if pause["reason"] else ""


def _end(workspace: Workspace, scope: str) -> None:
    """End a scope's pause, and remember when it held, for the slots that no tick has looked at yet."""
    database, now = workspace.database, clock.now()
    if ended := PAUSES.get(database, scope):
        ended["until"] = clock.stamp(min(now, datetime.fromisoformat(ended["until"])) if ended["until"] else now)
        PAST_PAUSES.set(database, [*(PAST_PAUSES.get(database, scope) or ()), ended][-_PAST_PAUSES:], scope)
        PAUSES.delete(database, scope)


def _requested(workspace: Workspace) -> dict[str, PauseRequest]:
    """Return the pauses by scope. One that a wrong clock began after now begins now, and keeps its length."""
    found = PAUSES.all(workspace.database)
    for scope, each in found.items():
        if each["until"] and "at" in each and clock.is_ahead(began := datetime.fromisoformat(each["at"])):
            found[scope] = _store(workspace, scope, datetime.fromisoformat(each["until"]) - began, each["reason"])
    return found


def _store(workspace: Workspace, scope: str, length: timedelta | None, reason: str | None) -> PauseRequest:
    now = clock.local_now(workspace.settings.timezone)
    until = None if length is None else clock.stamp(now + length)
    request = PauseRequest(until=until, reason=reason, at=clock.stamp(now))
    PAUSES.set(workspace.database, request, scope)
    return request


def _counted_runs(workspace: Workspace, slug: str) -> list[Receipt]:
    """Return the newest runs that count towards a pause. A no-op counts too, and so ends a row of failures."""
    kinds = (Kind.NOT_TEST, Kind.ATTEMPTED, Kind.NOT_TRANSIENT_FAILURE, Kind.NOT_STOPPED, Kind.NOT_SLEPT)
    return workspace.history.runs(*kinds, slug=slug, limit=FAILURES_THAT_PAUSE)


def _has_failed_too_often(workspace: Workspace, slug: str) -> bool:
    resumed_at = RESUMED.get(workspace.database, slug)
    failures = takewhile(
        lambda run: run.run != resumed_at and run.status == Status.FAILED, _counted_runs(workspace, slug)
    )
    return len(list(failures)) == FAILURES_THAT_PAUSE


def scope_of(workspace: Workspace, name: str | None, project: str | None) -> str:
    """Return the scope that a command's arguments name. With neither, that is every automation."""
    projects = {*workspace.settings.projects, *(contract.project for contract in workspace.catalog.valid())} - {None}
    if name in projects and name not in workspace.catalog.slugs():
        name, project = None, name
    if project and project not in projects:
        raise AutoError(f"There is no project {project!r}.", "A contract joins one with its `project` key.")
    return workspace.catalog.known(name) if name else f"project:{project}" if project else _EVERYTHING


def covered(workspace: Workspace, scope: str) -> list[Contract]:
    """Return the valid automations in a scope."""
    return [each for each in workspace.catalog.valid() if scope in (each.slug, f"project:{each.project}", _EVERYTHING)]


def pause(workspace: Workspace, scope: str, length: timedelta | None, reason: str | None) -> None:
    """Pause a scope for a length of time, or until it is resumed."""
    with workspace.database.transaction():
        _end(workspace, scope)
        _store(workspace, scope, length, reason)
    for contract in covered(workspace, scope):  # it may take the place of a pause without an end
        slot_cache.forget(workspace, contract.slug)


def resume(workspace: Workspace, scope: str) -> None:
    """End a scope's pause, and stop counting its automations' failures so far. `*` ends the narrower pauses too."""
    for name in PAUSES.all(workspace.database) if scope == _EVERYTHING else [scope]:
        _end(workspace, name)
    for contract in covered(workspace, scope):
        slot_cache.forget(workspace, contract.slug)
        for newest in _counted_runs(workspace, contract.slug)[:1]:
            RESUMED.set(workspace.database, newest.run, contract.slug)
