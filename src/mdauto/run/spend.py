"""What agents have cost, against the period before."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from mdauto import clock
from mdauto.run import budget
from mdauto.workspace.db import runs as run_queries
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

GROUPS = {"automation": "slug", "agent": "agent", "model": "model"}  # each by this key of a receipt


class Spent(NamedTuple):
    dollars: float | None  # None if no run reported a cost
    estimated: bool


def by_slug(workspace: Workspace, period: timedelta, now: datetime) -> dict[str, Spent]:
    """Return what each automation has spent up to now: also a removed one, and runs that have not landed."""
    database, start = workspace.database, now - period
    unlanded = [each.receipt for each in workspace.journal.outcomes() if start <= each.receipt.started_at <= now]
    workspace.history.refresh()
    estimates = run_queries.slugs_with_estimates(database, start, now)
    found = {
        slug: Spent(its, slug in estimates) for slug, its in run_queries.cost_by_slug(database, start, now).items()
    }
    for run in unlanded:
        if not workspace.history.anywhere(run=run.run):
            found[run.slug] = together(
                [found.get(run.slug, Spent(None, False)), Spent(run.cost_usd, run.cost_estimated)]
            )
    return found


def together(parts: Collection[Spent]) -> Spent:
    known = [part.dollars for part in parts if part.dollars is not None]
    return Spent(round(sum(known), 6) if known else None, any(part.estimated for part in parts))


def breakdown(workspace: Workspace, period: timedelta) -> dict[str, Any]:
    """Return a period's runs, cost and tokens, in total and by automation, agent and model."""
    now = clock.local_now(workspace.settings.timezone)
    start = now - period
    runs = [run for run in budget.spending_since(workspace, start - period) if run.started_at <= now]
    current, earlier = [run for run in runs if run.started_at >= start], [run for run in runs if run.started_at < start]
    result: dict[str, Any] = {"since": clock.stamp(start), "until": clock.stamp(now), "total": _row(current, earlier)}
    if current:
        spent = together(by_slug(workspace, period, now).values())
        result["total"] |= {"cost_usd": spent.dollars, "cost_estimated": spent.estimated}
    for group, key in GROUPS.items():
        rows = [
            {key: name, **_row(*([run for run in part if _named(run, key) == name] for part in (current, earlier)))}
            for name in sorted({_named(run, key) for run in runs})
        ]
        result[f"by_{group}"] = sorted(rows, key=lambda row: -(row["cost_usd"] or 0))
    return result


def cost(runs: list[Receipt]) -> float | None:
    """Return what runs cost together, or None if there were some and none reported a cost."""
    return budget.total(runs) if not runs or any(run.cost_usd is not None for run in runs) else None


def _named(run: Receipt, key: str) -> str:
    return getattr(run, key) or "unknown"


def _row(runs: list[Receipt], earlier: list[Receipt]) -> dict[str, Any]:
    counted = [sum(run.tokens.values()) for run in runs if run.tokens]
    return {
        "runs": len(runs),
        "runs_without_cost": sum(run.cost_usd is None for run in runs),
        "cost_usd": cost(runs),
        "cost_estimated": budget.is_estimate(runs),
        "tokens": sum(counted) if counted else None,
        "runs_before": len(earlier),
        "cost_usd_before": cost(earlier),
        "cost_estimated_before": budget.is_estimate(earlier),
    }
