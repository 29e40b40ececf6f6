"""The audit for a server, which repeats an automation's checks only once something that they read has changed."""

import os
import sys
from contextlib import suppress
from datetime import datetime
from typing import Any

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, InvalidFile
from mdauto.findings import Finding
from mdauto.health import audit as full
from mdauto.health.freshness import Freshness
from mdauto.health.results import Audit, Audited
from mdauto.integrations import secrets
from mdauto.run import choose, validate
from mdauto.run.review import queries
from mdauto.scheduling import approval, backends
from mdauto.scheduling.due import catch_up_window
from mdauto.scheduling.timetables import next_slots, timetable_of
from mdauto.workspace.db import audit_cache
from mdauto.workspace.db import runs as run_queries
from mdauto.workspace.db.scheduling import APPROVALS, PAUSES, RESUMED
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace


def audit(workspace: Workspace, contracts: dict[str, Contract | InvalidFile]) -> Audit:
    """Return what `auto audit` would for these contracts, using the cached checks that still hold."""
    try:
        stored = _cached_checks(
            workspace, {slug: each for slug, each in contracts.items() if isinstance(each, Contract)}
        )
    except (InvalidFile, OSError):
        return full.audit(workspace)  # it says which file is at fault
    return full.audit(
        workspace, contracts=contracts, known={slug: _from_json(*stored[slug]["checked"]) for slug in stored}
    )


def _from_json(audited: list[Any], recurs: bool, needs_a_scheduler: bool) -> full.Checked:
    """Rebuild a check's result from the JSON that the cache holds."""
    plain = Audited(*audited)
    freshness = Freshness(plain.freshness) if plain.freshness else None
    findings = [Finding(*each) for each in plain.findings]
    return full.Checked(plain._replace(freshness=freshness, findings=findings), recurs, needs_a_scheduler)


def _cached_checks(workspace: Workspace, contracts: dict[str, Contract]) -> dict[str, audit_cache.Entry]:
    """Return each contract's cache entry, checking again where it is out of date."""
    workspace.history.refresh()
    now, running = clock.now().timestamp(), {run.slug for run in queries.running(workspace)}

    def check(slug: str) -> audit_cache.Entry:
        checked = full.check(workspace, contracts[slug], running=slug in running, thorough=True)
        return {
            "checked": checked,
            "from": now,
            "until": _valid_until(workspace, contracts[slug], checked.audited, now),
        }

    return audit_cache.entries(workspace.database, _cache_keys(workspace, contracts, running), now, check)


def _valid_until(workspace: Workspace, contract: Contract, audited: Audited, now: float) -> float:
    """Return the first moment at which the clock alone could change the result."""
    if audited.freshness in (Freshness.LATE, Freshness.NEVER_RUN):
        return now
    moments = [slot.timestamp() for slot in next_slots(workspace, contract, 1)]
    window = catch_up_window(contract)
    if window and (open_slot := next(timetable_of(workspace, contract).slots_after(clock.now() - window), None)):
        moments.append((open_slot + window).timestamp())
    if audited.due:
        due = datetime.fromisoformat(audited.due).timestamp()
        step = 3600 if now - due >= 86400 else 60 if now - due >= 3600 else 1  # of "was due 3h 5m ago"
        moments.append(due if now < due else now + step - (now - due) % step)
    return min(moments, default=sys.float_info.max)


def _cache_keys(workspace: Workspace, contracts: dict[str, Contract], running: set[str]) -> dict[str, str]:
    """Return, by slug, a digest of all that `Checks` reads, but for old reports, which are never rewritten."""
    database, now = workspace.database, clock.now()
    runs = run_queries.cache_keys(workspace.database, (now + clock.SLACK).timestamp())
    approved, resumed = APPROVALS.all(database), RESUMED.all(database)
    covered = {slug: approval.subject(workspace, contract) for slug, contract in contracts.items()}
    pauses = {
        scope: pause
        for scope, pause in PAUSES.all(database).items()
        if not pause["until"] or datetime.fromisoformat(pause["until"]) > now
    }
    agents = [agent.name for agent in choose.installed(workspace, choose.known_names(workspace))]
    wanted = {name for contract in contracts.values() for name in contract.secrets}
    wanted |= {name for agent in workspace.settings.agents.values() for name in agent.secrets}
    known_secrets = sorted(name for name in wanted if _is_set(name))
    untrusted = approval.untrusted(workspace, {path for subject in covered.values() for path in subject})
    environment = (str(clock.zone(None)), os.stat(__file__).st_ctime_ns, approval.trusts_commits(workspace))
    pending = {run.slug for run in queries.pending(workspace)}
    # Once for each choice of agents, since many contracts share one.
    choices = {
        (each.agents, each.env.get("PATH")): each for each in contracts.values() if each.uses_an_agent and each.enabled
    }
    unable = [(choose.unable(workspace, each), backends.agent_faults(workspace, each)) for each in choices.values()]
    shared = ascii((workspace.settings, agents, unable, known_secrets, environment))

    def own(slug: str, contract: Contract) -> object:
        paused = [pauses.get(scope) for scope in (slug, f"project:{contract.project}", "*")]
        problems = [*validate.problems_here(workspace, contract), slug in pending, untrusted.isdisjoint(covered[slug])]
        return covered[slug], approved.get(slug), resumed.get(slug), runs.get(slug), slug in running, paused, problems

    return {slug: digest(f"{shared}{own(slug, each)!a}".encode()) for slug, each in contracts.items()}


def _is_set(secret: str) -> bool:
    with suppress(AutoError):  # no keyring can be reached
        return secrets.source_of(secret) is not None
    return False
