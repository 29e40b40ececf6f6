"""The summary of a period, made from receipts alone."""

from collections import Counter
from datetime import timedelta
from typing import Any

from mdauto import clock, markup
from mdauto.health.audit import audit
from mdauto.health.results import Audited
from mdauto.run.budget import dollars, spending_since
from mdauto.run.review import spend
from mdauto.vocabulary import LANDED, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def summary(workspace: Workspace, period: timedelta) -> dict[str, Any]:
    now = clock.local_now(workspace.settings.timezone)
    found, start = audit(workspace, thorough=False), now - period
    runs = workspace.history.runs(Kind.NOT_TEST, started_from=start, started_until=now)
    paid = [run for run in spending_since(workspace, start) if run.started_at <= now]
    rows = [_row(each, runs, paid) for each in found.automations]
    waiting = [
        {"slug": slug, "run": finding.run, "message": finding.message, "fix": finding.fix}
        for slug, finding in found.by_slug()
        if finding.code in ("held", "unapproved")
    ]
    rows.sort(key=lambda row: (not row["failing"], -row["failed"], row["slug"]))
    return {"since": clock.stamp(start), "until": clock.stamp(now), "automations": rows, "waiting": waiting}


def _row(audited: Audited, runs: list[Receipt], paid: list[Receipt]) -> dict[str, Any]:
    counts = Counter(run.status for run in runs if run.slug == audited.slug)
    codes = {finding.code for finding in audited.findings}
    own = [run for run in paid if run.slug == audited.slug]
    return {
        "slug": audited.slug,
        "on": None if audited.freshness is None else not (audited.paused or "unapproved" in codes),
        "freshness": audited.freshness,
        "failing": any(each.level == "error" and each.code != "unapproved" for each in audited.findings),
        "runs": counts.total() - counts[Status.SKIPPED],
        **{status.replace("-", "_"): counts[status] for status in (*LANDED, Status.SKIPPED)},
        "cost_usd": spend.cost(own) if own else None,
    }


def is_all_off(found: dict[str, Any]) -> bool:
    """One that its failures have paused was not turned off by anybody, so it is still worth a report."""
    return not any(row["on"] or row["failing"] for row in found["automations"])


def as_text(found: dict[str, Any]) -> str:
    lines = [f"From {found['since'][:10]} to {found['until'][:10]}:", ""]
    for row in found["automations"]:
        facts = [markup.counted(row["runs"], "run"), f"{row['failed']} failed", f"{row['promoted']} promoted"]
        facts += [dollars(row["cost_usd"])] if row["cost_usd"] is not None else []
        standing = "FAILING" if row["failing"] else "on" if row["on"] else "off"
        lines.append(f"{row['slug']} ({standing}): {', '.join(facts)}")
    if found["waiting"]:
        lines += ["", "Waiting for you:", *(f"{each['slug']}: {each['message']}" for each in found["waiting"])]
    return "\n".join(lines)
