"""`auto repair`: an agent writes a fix and code tests it. It lands as a held test run, and counts as no success."""

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from mdauto import clock, locks
from mdauto.builder import agent_calls, drafts, trial_workspace
from mdauto.builder.trial_workspace import Consent
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import admit, budget
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review import decide, queries
from mdauto.run.run import Run
from mdauto.run.session import Session
from mdauto.run.skips import Skip
from mdauto.scheduling import approval, pauses
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.build_state import ConsentKind
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

FAILURES_BEFORE_REPAIR = 3
MAX_PER_DAY = 3


class RepairOptions(NamedTuple):
    """The person's options for a repair."""

    agent: str | None = None
    model: str | None = None
    network: bool = False
    unsandboxed: bool = False


def due(workspace: Workspace, contracts: Iterable[Contract]) -> list[str]:
    """Return the slug for which `auto repair SLUG --auto` would start, if any. Repairs go one at a time."""
    found = next((each.slug for each in contracts if each.repair == "auto" and _is_due(workspace, each)), None)
    return [found] if found and not locks.is_held(workspace.local / "repairing") else []


def _is_due(workspace: Workspace, contract: Contract) -> bool:
    latest = workspace.history.runs(
        Kind.NOT_TEST, Kind.ATTEMPTED, Kind.NOT_STOPPED, Kind.NOT_SLEPT, slug=contract.slug, limit=100
    )
    failures = list(takewhile(lambda run: (run.status, run.reason) == (Status.FAILED, Reason.LOGIC), latest))
    if len(failures) < FAILURES_BEFORE_REPAIR or _undecided_repair(workspace, contract.slug):
        return False
    unlanded = (outcome.receipt for outcome in workspace.journal.outcomes())
    if workspace.history.landed(Kind.REPAIR, slug=contract.slug, landed_after=failures[-1].run, limit=1) or any(
        run.repair and run.slug == contract.slug for run in unlanded
    ):
        return False
    pause, terms = pauses.pause_of(workspace, contract), agent_calls.agent_contract(contract, None, None)
    if (pause and not pause.by_failures) or not workspace.may_run(contract):
        return False
    if not approval.status_of(workspace, contract).allows:
        return False
    try:
        _require_repairable(workspace, contract, terms)
    except AutoError:
        return False
    can_pay = _dollars_left_today(workspace) > 0 and budget.can_pay(workspace, terms)
    return can_pay and not trial_workspace.sandbox_problem(contract)


def _undecided_repair(workspace: Workspace, slug: str) -> Receipt | None:
    return next((run for run in queries.awaiting_decision(workspace) if run.slug == slug and run.repair), None)


def _dollars_left_today(workspace: Workspace, besides: str | None = None) -> float:
    """Return the dollars left for automatic repairs. Their number is limited too, since some agents report no cost."""
    midnight = clock.local_now(workspace.settings.timezone).replace(hour=0, minute=0, second=0, microsecond=0)
    repairs = [run for run in budget.spending_since(workspace, midnight) if run.repair and run.run != besides]
    today = [run for run in repairs if run.trigger == RunTrigger.SCHEDULE and not clock.is_ahead(run.started_at)]
    return 0 if len(today) >= MAX_PER_DAY else workspace.settings.repair_budget - budget.total(today)


def consents_wanted(workspace: Workspace, slug: str) -> list[ConsentKind]:
    """Return the consents to ask for before a repair of this automation."""
    contract = workspace.catalog.contract(slug)
    if trial_workspace.sandbox_problem(contract):
        return [ConsentKind.UNSANDBOXED]
    return [ConsentKind.NETWORK] if drafts.wants_network(contract, drafts.on_disk(workspace, contract)) else []


def _require_repairable(workspace: Workspace, contract: Contract, terms: Contract) -> None:
    if contract.repos:
        raise AutoError(f"{contract.slug} uses `repos`, which a trial does not clone, so no fix could be tested.")
    if not contract.has_task:
        raise AutoError(f"{contract.slug} is a rule with only actions, so no fix could be tested.")
    agent_calls.require_an_agent(workspace, terms)


def repair(
    workspace: Workspace, slug: str, options: RepairOptions, observer: Observer, *, automatic: bool = False
) -> Receipt:
    """Run a repair, and return its receipt. Raises AutoError only before anything is spent."""
    from mdauto.builder.repair_rounds import find_fix  # every full tick loads this module, to call `due`

    if not automatic:
        decide.refuse_inside_a_run("repair")
    contract = admit.checked_contract(workspace, RunRequest(slug))
    terms, request = agent_calls.agent_contract(contract, options.agent, options.model), _request(contract, automatic)
    _require_repairable(workspace, contract, terms)
    problem = trial_workspace.sandbox_problem(contract)
    if problem and not (options.unsandboxed or automatic):
        raise AutoError(f"A fix is tested in a sandbox. {problem}", "Pass --allow-unsandboxed to do without one.")

    def gate(_: Contract) -> RunRequest:
        if not (lock := locks.attempt(workspace.local / "repairing", timeout=0.1)):
            raise Skip(Reason.ALREADY_RUNNING, "Another repair is under way.")
        session.held.enter_context(lock)
        workspace.history.refresh()
        if automatic and not (contract.repair == "auto" and _is_due(workspace, contract)):
            raise Skip(Reason.NOT_DUE, "No repair of it is due.")
        if waiting := _undecided_repair(workspace, contract.slug):
            fix = f"`auto show {waiting.run}`, then accept or reject it."
            raise AutoError(f"The repair {waiting.run} of {contract.slug} awaits your decision.", fix)
        return request

    def work(run: Run) -> None:
        if automatic:
            left = _dollars_left_today(workspace, besides=run.id)
            run.allowance = min(run.allowance or left, left)
        find_fix(run, contract, Consent(network=options.network, unsandboxed=bool(problem)))

    with Session(workspace, observer) as session:
        receipt = session.run(terms, request, work, gate)
    return session.final(receipt)


def _request(contract: Contract, automatic: bool) -> RunRequest:
    request = RunRequest(contract.slug, test=True, repair=True, auxiliary=True)
    if not automatic:
        return request._replace(because="Because a repair was asked for.")
    because = f"Because it failed {FAILURES_BEFORE_REPAIR} times in a row, and `repair` is `auto`."
    return request._replace(trigger=RunTrigger.SCHEDULE, because=because)
