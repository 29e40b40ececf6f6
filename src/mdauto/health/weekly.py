"""The summary of a period that `auto report` prints, made from receipts and the audit with no model."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import NotRequired, TypedDict

from mdauto import clock, markup
from mdauto.health.audit import audit
from mdauto.health.codes import Code, Shown, is_shown
from mdauto.health.freshness import Freshness
from mdauto.health.results import Audited
from mdauto.run import spend
from mdauto.run.budget import dollars, is_estimate, spending_since
from mdauto.vocabulary import Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Row(TypedDict):
    """One automation's period. `on` and `freshness` are None for an invalid one."""

    slug: str
    on: bool | None
    freshness: Freshness | None
    failing: bool
    runs: int
    promoted: int
    no_op: int
    held: int
    failed: int
    skipped: int
    cost_usd: float | None
    cost_estimated: bool


class Waiting(TypedDict):
    """A decision that waits for a person."""

    slug: str | None
    run: str | None
    message: str
    fix: str


class Summary(TypedDict):
    """The JSON of `auto report`."""

    since: str
    until: str
    automations: list[Row]
    waiting: list[Waiting]
    sent: NotRequired[bool]


def summary(workspace: Workspace, period: timedelta) -> Summary:
    """Return the counts and cost of each automation's runs, failing ones first, and what waits for a decision."""
    now = clock.local_now(workspace.settings.timezone)
    found, start = audit(workspace, thorough=False), now - period
    runs = workspace.history.runs(Kind.NOT_TEST, started_from=start, started_until=now)
    paid = [run for run in spending_since(workspace, start) if run.started_at <= now]
    runs_of, paid_of = _by_slug(runs), _by_slug(paid)
    rows = [_row(each, runs_of[each.slug], paid_of[each.slug]) for each in found.automations]
    waiting: list[Waiting] = [
        {"slug": slug, "run": finding.run, "message": finding.message, "fix": finding.fix}
        for slug, finding in found.by_slug()
        if is_shown(finding, Shown.IN_REPORT)
    ]
    rows.sort(key=lambda row: (not row["failing"], -row["failed"], row["slug"]))
    return {"since": clock.stamp(start), "until": clock.stamp(now), "automations": rows, "waiting": waiting}


def _by_slug(runs: list[Receipt]) -> defaultdict[str, list[Receipt]]:
    grouped = defaultdict[str, list[Receipt]](list)
    for run in runs:
        grouped[run.slug].append(run)
    return grouped


def _row(audited: Audited, runs: list[Receipt], paid: list[Receipt]) -> Row:
    counts = Counter(run.status for run in runs)
    codes = {finding.code for finding in audited.findings}
    return {
        "slug": audited.slug,
        "on": None if audited.freshness is None else not (audited.paused or Code.UNAPPROVED in codes),
        "freshness": audited.freshness,
        "failing": any(each.level == "error" and each.code != Code.UNAPPROVED for each in audited.findings),
        "runs": counts.total() - counts[Status.SKIPPED],
        "promoted": counts[Status.PROMOTED],
        "no_op": counts[Status.NO_OP],
        "held": counts[Status.HELD],
        "failed": counts[Status.FAILED],
        "skipped": counts[Status.SKIPPED],
        "cost_usd": spend.cost(paid) if paid else None,
        "cost_estimated": is_estimate(paid),
    }


def is_all_off(found: Summary) -> bool:
    """Return whether no automation is on or failing. One that its failures have paused is still worth a report."""
    return not any(row["on"] or row["failing"] for row in found["automations"])


def as_text(found: Summary) -> str:
    """Return the summary as the plain text of a notification."""
    lines = [f"From {found['since'][:10]} to {found['until'][:10]}:", ""]
    for row in found["automations"]:
        facts = [markup.counted(row["runs"], "run"), f"{row['failed']} failed", f"{row['promoted']} promoted"]
        facts += [dollars(row["cost_usd"], row["cost_estimated"])] if row["cost_usd"] is not None else []
        standing = "FAILING" if row["failing"] else "on" if row["on"] else "off"
        lines.append(f"{row['slug']} ({standing}): {', '.join(facts)}")
    if found["waiting"]:
        lines += [
            "",
            "Waiting for you:",
            *(f"{each['slug'] or 'Workspace'}: {each['message']}" for each in found["waiting"]),
        ]
    return "\n".join(lines)
