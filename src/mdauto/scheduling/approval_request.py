"""`auto approve`: showing a person what they would allow, and proving a script before it is armed."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from difflib import unified_diff
from itertools import islice, takewhile
from typing import Any, NamedTuple

from mdauto import clock, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, InvalidFile
from mdauto.run import access, budget, validate
from mdauto.run.maintenance import from_now, index
from mdauto.run.request import Observer
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.scheduling import approval, backends, children, heartbeat, pauses, slot_cache
from mdauto.scheduling.approval import ApprovalState
from mdauto.scheduling.timetables import next_slots, timetable_of
from mdauto.workspace.db.scheduling import Subject
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

# Above these, the request carries a warning.
_FREQUENT_RUNS_A_DAY = {"script": 96, "agent": 12}
_COSTLY_DOLLARS_A_MONTH = 50.0


class Request(NamedTuple):
    """What a person is asked to approve."""

    slug: str
    title: str
    state: ApprovalState  # against the stored approval alone, so never `trusted`
    diff: str
    may: dict[str, list[str]]  # what it is allowed, by verb
    in_english: str
    next: list[str]
    notes: list[str]
    warnings: list[str]
    subject: Subject


def waiting(workspace: Workspace) -> list[str]:
    """Return the automations that would run unattended on this machine, but for an approval."""
    return [
        contract.slug
        for contract in workspace.catalog.valid()
        if contract.enabled
        and workspace.may_run(contract)
        and (contract.triggers or timetable_of(workspace, contract).by_clock)
        and not approval.status_of(workspace, contract).allows
    ]


def request(workspace: Workspace, slug: str) -> Request:
    """Return what a person must see to approve an automation. Raise InvalidFile if it cannot run here."""
    refuse_inside_a_run("approve")
    contract = workspace.catalog.contract(slug)
    if problems := list(validate.problems_here(workspace, contract)):
        raise InvalidFile(problems)
    approval.status_of(workspace, contract)  # which brings an earlier release's approval up to date
    now, then = approval.subject(workspace, contract), approval.approved_subject(workspace, contract.slug)
    differing = approval.changed_paths(then, now)
    if then:
        diff = "".join(_diff(path, then.get(path, ["", ""])[1], now.get(path, ["", ""])[1]) for path in differing)
    else:  # there is nothing to compare with, so the contract is shown whole and its scripts are named
        diff = "".join(f"    {line}".rstrip() + "\n" for line in now[contract.path][1].splitlines())
    state = ApprovalState.NEVER if not then else ApprovalState.CHANGED if differing else ApprovalState.APPROVED
    upcoming = [clock.stamp(slot) for slot in _next_runs(workspace, contract)]
    schedule, warnings = _when_it_runs(workspace, contract), list(_warnings(workspace, contract))
    may = _permissions(workspace, contract, [path for path in now if path != contract.path])
    notes = list(_notes(workspace, contract, state))
    return Request(contract.slug, contract.title, state, diff, may, schedule, upcoming, notes, warnings, now)


def _when_it_runs(workspace: Workspace, contract: Contract) -> str:
    """Return the words that end the sentence "It runs", as they hold once it is approved."""
    timetable = timetable_of(workspace, contract)
    if not contract.enabled:
        return "only by hand, while its contract says `enabled: false`"
    times = [timetable.english] * timetable.by_clock + ["whenever one of its triggers fires"] * bool(contract.triggers)
    if not times:
        return "on demand: when a person, a program or a rule starts it"
    where = "" if workspace.may_run(contract) else f", on the machines of the runtime {contract.runtime} and not here"
    return ", and ".join(times) + where


def _next_runs(workspace: Workspace, contract: Contract) -> list[datetime]:
    """Return the next slots at which it will run, which are none during a pause."""
    pause = pauses.pause_of(workspace, contract)
    if pause and not pause.until:
        return []
    start = datetime.fromisoformat(pause.until) if pause and pause.until else clock.now()
    return list(islice(timetable_of(workspace, contract).slots_after(start), 3))


def _diff(path: str, old: str, new: str) -> str:
    lines = unified_diff(old.splitlines(), new.splitlines(), f"{path} (approved)", path, lineterm="")
    return "".join(f"{line}\n" for line in lines) or f"--- {path} has changed past the part that can be shown\n"


def _permissions(workspace: Workspace, contract: Contract, covered: list[str]) -> dict[str, list[str]]:
    limits, settings = budget.limits_of(workspace, contract), workspace.settings
    agents = list(contract.agents or ["any installed agent"]) if contract.uses_an_agent else []
    theirs = [agent for name, agent in settings.agents.items() if agents and name in (contract.agents or [name])]
    spend = [f"{budget.dollars(limits.per_run or 0)} a run", f"{budget.dollars(limits.per_day or 0)} a day"]
    repos = [each if isinstance(each, str) else each.url + " (push)" * each.pull_request for each in contract.repos]
    may = {
        "react to": [_one_line(trigger) for trigger in contract.triggers],
        "change": [*contract.wiki_targets, *(path for step in contract.generates for path in step.paths)],
        **access.statement(workspace, contract)._asdict(),
        "run": [*contract.commands, *(settings.after_wiki_change or ())],
        "use the built-in task": [contract.uses] if contract.uses else [],
        "use the files": covered,
        "use the agents": agents,
        "use the tools": list(contract.tools) if contract.has_task and not contract.is_script else [],
        "use the secrets": [*contract.secrets, *(name for agent in theirs for name in agent.secrets)],
        "clone": repos,
        "then": [_one_line(action) for action in contract.actions],
        "spend": spend if agents else [],
    }
    return {what: things for what, things in may.items() if things}


def _one_line(entry: dict[str, Any]) -> str:
    return ", ".join(f"{kind} {json.dumps(value, ensure_ascii=False)}" for kind, value in entry.items())


def _notes(workspace: Workspace, contract: Contract, state: ApprovalState) -> Iterator[str]:
    yield from from_now.notes(workspace, contract)
    if place := workspace.asks_for_review(contract):
        yield f"Its changes are held for your review, as {place} asks."
    if contract.is_script and state != ApprovalState.APPROVED:
        yield "Approving starts one test run, which lands like any other."


def _warnings(workspace: Workspace, contract: Contract) -> Iterator[str]:
    yield from validate.notes_on(workspace, contract)
    yield from (f"{fault} Run `auto schedule install` again." for fault in backends.agent_faults(workspace, contract))
    timetable, now = timetable_of(workspace, contract), clock.now()
    week = takewhile(lambda slot: slot <= now + timedelta(days=7), timetable.slots_after(now))
    a_day = sum(1 for _ in islice(week, 7 * 24 * 60)) / 7
    if a_day > _FREQUENT_RUNS_A_DAY["agent" if contract.uses_an_agent else "script"]:
        each = "calls an agent" if contract.uses_an_agent else "makes a commit"
        advice = " `when: sources-changed` skips the quiet ones." if contract.when == "always" else ""
        yield f"This is very frequent: about {a_day:,.0f} runs a day, and each {each}.{advice}"
    costs = [run.cost_usd for run in workspace.history.anywhere(slug=contract.slug, limit=20) if run.cost_usd]
    if costs and (monthly := sum(costs) / len(costs) * a_day * 30) > _COSTLY_DOLLARS_A_MONTH:
        yield f"This is costly: at the rate of its recent runs, about {budget.dollars(monthly)} a month."
    if timetable.by_clock and not next_slots(workspace, contract, 1):
        yield "Its schedule has no time left in the future."
    if pause := pauses.pause_of(workspace, contract):
        yield f"{pause.why} {pause.fix}"
    is_ticked = heartbeat.is_watched(workspace) or backends.installed(workspace)
    if contract.enabled and (timetable.by_clock or contract.triggers) and not is_ticked:
        yield "No scheduler is installed here. `auto schedule install` adds one, and `auto watch` is one."


def grant(
    workspace: Workspace, asked: Request, observer: Observer, *, skip_backlog: bool = False
) -> tuple[bool, Receipt | None]:
    """Approve what was shown, and return whether it is approved, with the proving run that a script gets first."""
    at, contract, proof = clock.now(), workspace.catalog.contract(asked.slug), None
    if approval.subject(workspace, contract) != asked.subject:
        raise AutoError(f"{asked.slug} changed while you were reading.", "Run `auto approve` again.")
    if skip_backlog:
        observer.tell(f"Marked {markup.counted(from_now.mark_as_seen(workspace, contract, observer), 'item')} as seen.")
    else:
        from_now.note_what_is_there(workspace, contract)
    if contract.is_script and asked.state != ApprovalState.APPROVED:
        observer.stage("Proving the script with a test run, in the scheduler's environment", slow=True)
        env = backends.scheduler_environment(workspace)
        proof = children.Child(workspace, ["run", asked.slug, "--proving"], env).receipt()
        workspace.history.refresh()
        if proof is None:
            raise AutoError(f"{markup.one_line(asked.slug)} is not approved, since its proving run could not start.")
        if not proof.completed or proof.is_blocked:
            return False, proof
    approval.grant(workspace, contract, asked.subject, at)
    slot_cache.forget(workspace, asked.slug)
    index.commit_listing(workspace, observer)
    return True, proof
