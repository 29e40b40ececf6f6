"""`spend-review`: a page on what agents cost this week, against the week before."""

from typing import Any

from mdauto.tasks import own_page
from mdauto.tasks.own_page import plain
from mdauto.tasks.protocol import Context, Result

_TASK = "spend-review"
_SHARP_RISE = 1.5


def run(context: Context) -> Result:
    page, spend = own_page.target(context, _TASK), context["spend"]
    total = spend["total"]
    if not total["runs"]:
        return Result(f"No agent ran in the week to {context['date']}.")
    concerns = _concerns(spend, context["with"].get("weekly_limit"))
    parts = [
        f"Agents' cost in the week to {context['date']}: {_dollars(total)}. "
        f"The week before: {_dollars(total, '_before')}.",
        "\n".join(f"- {concern}" for concern in concerns) or "Nothing stands out.",
        *(_table(spend, group) for group in ("automation", "agent", "model")),
    ]
    review = "\n\n".join(parts)
    own_page.write(page, _TASK, "Spend review", review)
    return Result(review, metrics={"week_usd": total["cost_usd"]})


def _dollars(row: dict[str, Any], when: str = "") -> str:
    amount, about = row[f"cost_usd{when}"], "about " if row[f"cost_estimated{when}"] else ""
    return "unknown" if amount is None else f"{about}${amount:,.2f}"


def _concerns(spend: dict[str, Any], limit: float | None) -> list[str]:
    total = spend["total"]
    found = []
    if limit is not None and (total["cost_usd"] or 0) > limit:
        found.append(f"The week is over its limit of ${limit:,.2f}.")
    for row in spend["by_automation"]:
        now, before = row["cost_usd"], row["cost_usd_before"]
        if now and before and now >= before * _SHARP_RISE:
            found.append(f"{plain(row['slug'])} rose by {now / before - 1:.0%}.")
    if total["runs_without_cost"]:
        found.append(f"{total['runs_without_cost']} of the runs reported no cost, so the true total is higher.")
    return found


def _table(spend: dict[str, Any], group: str) -> str:
    key = "slug" if group == "automation" else group
    rows = [
        f"| {plain(row[key])} | {row['runs']} | {_dollars(row)} | {_dollars(row, '_before')} |"
        for row in spend[f"by_{group}"]
    ]
    return "\n".join([f"| {group.capitalize()} | Runs | Cost | Week before |", "|---|--:|--:|--:|", *rows])
