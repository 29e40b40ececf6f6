"""What a run may still spend. Failed, test and dry runs count, and so do runs that have not landed."""

from datetime import datetime, timedelta
from typing import NamedTuple

from mdauto import clock, markup
from mdauto.contract.agents import SCRIPT_AGENT
from mdauto.contract.model import Budget, Contract
from mdauto.run.receipts import zone_name
from mdauto.run.skips import Skip
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

DEFAULT = Budget(per_run=10.0, per_day=25.0, runs_per_day=100)
_WORKSPACE_MONTH = "`budget.per_month` in auto.yaml"


def limits_of(workspace: Workspace, contract: Contract) -> Budget:
    layers = (contract.budget, workspace.settings.budget._replace(per_month=None), DEFAULT)
    return Budget._make(
        next((value for value in values if value is not None), None) for values in zip(*layers, strict=True)
    )


def spending_since(workspace: Workspace, start: datetime) -> list[Receipt]:
    """Return the runs since then that may have cost something."""
    unlanded = [outcome.receipt for outcome in workspace.journal.outcomes() if outcome.receipt.started_at >= start]
    runs = {run.run: run for run in (*unlanded, *workspace.history.anywhere(Kind.MAY_COST, started_from=start))}
    judged = {contract.slug for contract in workspace.catalog.valid() if contract.promote.judge}

    def used_an_agent(run: Receipt) -> bool:
        # A script's judge may report nothing, and is asked only when there are changes.
        was_judged = run.slug in judged and run.status in (Status.PROMOTED, Status.HELD)
        return bool(run.agent != SCRIPT_AGENT or run.cost_usd or run.tokens or was_judged)

    return [run for run in runs.values() if used_an_agent(run)]


def total(runs: list[Receipt]) -> float:
    return round(sum(run.cost_usd or 0 for run in runs), 6)


def is_estimate(runs: list[Receipt]) -> bool:
    """Return whether any part of the runs' total is an estimate."""
    return any(run.cost_estimated for run in runs)


class _Period(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def today(cls, zone: str | None) -> "_Period":
        midnight = clock.now().astimezone(clock.zone(zone)).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        return cls(midnight, midnight + timedelta(days=1))

    @classmethod
    def this_month(cls, zone: str | None) -> "_Period":
        first = cls.today(zone).start.replace(day=1)
        return cls(first, (first + timedelta(days=31)).replace(day=1))


class _Cap(NamedTuple):
    amount: float | None
    period: _Period
    slugs: set[str] | None  # whose runs count; None is the whole workspace
    spender: str
    setting: str


def _caps(workspace: Workspace, contract: Contract, own: Budget) -> list[_Cap]:
    settings, zone, mine = workspace.settings, zone_name(workspace, contract), {contract.slug}
    shared_month = _Period.this_month(settings.timezone)  # the same for all who share the cap
    caps = [
        _Cap(own.per_day, _Period.today(zone), mine, "Today it", "`budget.per_day`"),
        _Cap(own.per_month, _Period.this_month(zone), mine, "This month it", "its `budget.per_month`"),
        _Cap(settings.budget.per_month, shared_month, None, "This month the workspace", _WORKSPACE_MONTH),
    ]
    if project := settings.projects.get(contract.project or ""):
        members = {other.slug for other in workspace.catalog.valid() if other.project == contract.project}
        spender, setting = f"This month the project {contract.project}", f"its {_WORKSPACE_MONTH}"
        caps.append(_Cap(project.budget.per_month, shared_month, members, spender, setting))
    return [cap for cap in caps if cap.amount is not None]


def allowance(workspace: Workspace, contract: Contract) -> float:
    """Return the dollars that a run may spend, or raise Skip with the cap that is reached."""
    own = limits_of(workspace, contract)
    if not own.per_run:
        raise Skip(Reason.BUDGET, "`budget.per_run` is $0.00, so no agent may run.")
    caps, today = _caps(workspace, contract, own), _Period.today(zone_name(workspace, contract))
    runs = spending_since(workspace, min(cap.period.start for cap in caps))

    def counted(period: _Period, slugs: set[str] | None) -> list[Receipt]:
        inside = (run for run in runs if period.start <= run.started_at < period.end)
        return [run for run in inside if slugs is None or run.slug in slugs]

    count = len(counted(today, {contract.slug}))
    if own.runs_per_day is not None and count >= own.runs_per_day:
        had = markup.counted(count, "agent run")
        raise Skip(Reason.BUDGET, f"It has had {had} today, and `budget.runs_per_day` is {own.runs_per_day}.")
    left = [own.per_run]
    for cap in caps:
        paid = counted(cap.period, cap.slugs)
        spent, amount = total(paid), cap.amount or 0
        if spent >= amount:
            so_far = dollars(spent, is_estimate(paid))
            raise Skip(Reason.BUDGET, f"{cap.spender} has spent {so_far}, and {cap.setting} is {dollars(amount)}.")
        left.append(round(amount - spent, 6))
    return min(left)


def can_pay(workspace: Workspace, contract: Contract) -> bool:
    """Return whether every cap leaves something for another run."""
    try:
        return allowance(workspace, contract) > 0
    except Skip:
        return False


def dollars(amount: float, estimated: bool = False) -> str:
    """Format an amount to the cent, without rounding a small one to nothing."""
    figure = f"${amount:,.2f}" if amount >= 0.01 or not amount else f"${max(amount, 0.0001):.4f}".rstrip("0")
    return f"about {figure}" if estimated else figure
