"""What agents have cost, against the period before."""

from datetime import timedelta
from typing import Any

from mdauto import clock
from mdauto.run import budget
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

GROUPS = {"automation": "slug", "agent": "agent", "model": "model"}  # each by this key of a receipt


def breakdown(workspace: Workspace, period: timedelta) -> dict[str, Any]:
    """Return a period's runs, cost and tokens, in total and by automation, agent and model."""
    now = clock.local_now(workspace.settings.timezone)
    start = now - period
    runs = [run for run in budget.spending_since(workspace, start - period) if run.started_at <= now]
    current, earlier = [run for run in runs if run.started_at >= start], [run for run in runs if run.started_at < start]
    result: dict[str, Any] = {"since": clock.stamp(start), "until": clock.stamp(now), "total": _row(current, earlier)}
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
