"""`auto audit`, `inbox` and `report`, which say how the automations are doing, and the hidden `notify`."""

import sys
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Final

import click

from mdauto import clock, markup
from mdauto.cli import options, output
from mdauto.cli.options import Duration, json_option
from mdauto.run import spend as spending
from mdauto.run.budget import dollars

if TYPE_CHECKING:
    from mdauto.health.weekly import Summary


@click.command("audit")
@json_option
def audit_command(as_json: bool) -> None:
    """Prove what is fresh, and say how to mend the rest. Exits 1 on an error.

    Example: auto audit --json
    """
    from mdauto.health.audit import audit

    found = audit(options.workspace())
    if as_json:
        output.print_json(found.to_json())
    else:
        rows: list[list[output.Cell]] = []
        for each in found.automations:
            word, codes = each.freshness or "invalid", ", ".join(dict.fromkeys(f.code for f in each.findings))
            times = map(output.when, (each.last_completed, each.next))
            rows.append([each.slug, (word, output.COLOURS.get(word)), *times, codes or each.paused or ""])
        if rows:
            output.table(("Automation", "Freshness", "Last completed", "Next", "Findings"), rows)
        else:
            output.say(output.NO_AUTOMATIONS)
        listed = [{"slug": slug, **finding._asdict()} for slug, finding in found.by_slug()]
        _show_findings(listed)
        errors = sum(finding["level"] == "error" for finding in listed)
        counts = f"{markup.counted(errors, 'error')}, {markup.counted(len(listed) - errors, 'warning')}."
        output.say(f"\n{counts if listed else 'All is well.'}", "red" if errors else "yellow" if listed else "green")
    sys.exit(0 if found.ok else 1)


@click.command("inbox")
@click.option("--dismiss", metavar="ID", help="Clear a rule's note, or all of them with `all`.")
@json_option
def inbox_command(dismiss: str | None, as_json: bool) -> None:
    """List all that needs you: held runs, approvals and failures.

    Example: auto inbox
    """
    from mdauto.events import attention
    from mdauto.health.inbox import inbox

    workspace = options.workspace()
    if dismiss:
        attention.dismiss(workspace, dismiss)
    items = inbox(workspace)
    if as_json:
        output.print_json(items)
        return
    output.say(f"{markup.counted(len(items), 'thing')} for you." if items else "Nothing needs you.")
    _show_findings(items)


@click.command("report")
@click.option("--spend", is_flag=True, help="Break spending down by automation, agent and model.")
@click.option("--period", type=Duration(), default="7d", show_default=True, help="How far back it looks.")
@click.option("--send", is_flag=True, help="Also send the summary to `notify` in auto.yaml.")
@json_option
def report_command(spend: bool, period: timedelta, send: bool, as_json: bool) -> None:
    """Sum up the last week, with no model.

    Example: auto report --spend --period 30d
    """
    from mdauto.health import notices, weekly

    workspace = options.workspace()
    if spend and send:
        raise click.UsageError("--send sends the summary, so it does not go with --spend.")
    if spend:
        breakdown = spending.breakdown(workspace, period)
        if as_json:
            output.print_json(breakdown)
        else:
            _show_spending(breakdown, period)
        return
    found = weekly.summary(workspace, period)
    found["sent"] = send and notices.send_report(workspace, found)
    if as_json:
        output.print_json(found)
        return
    _show_summary(found)
    if send:
        output.say("\nSent." if found["sent"] else "\nNothing was sent, since every automation is off.")


@click.command("notify", hidden=True)
def notify_command() -> None:
    """Send the notifications that are new, and print the warnings as JSON. Every session calls this as it ends."""
    from mdauto.health import notices
    from mdauto.run.request import Observer

    warnings: list[str] = []

    class Collecting(Observer):
        def warn(self, text: str) -> None:
            warnings.append(text)

    notices.send_notifications(options.workspace(), Collecting())
    output.print_json(warnings)


def _show_spending(found: dict[str, Any], period: timedelta) -> None:
    total = found["total"]
    if not (total["runs"] or total["runs_before"]):
        output.say(f"No agent has run in the last {clock.span(period.total_seconds())}.")
        return
    output.say(f"From {output.when(found['since'])} to {output.when(found['until'])}, against as long a time before.")
    for group, key in spending.GROUPS.items():
        rows = [[row[key], *_figures(row)] for row in found[f"by_{group}"]]
        output.say("")
        headings = (group.capitalize(), "Runs", "Tokens", "Cost", "Runs before", "Cost before")
        output.table(headings, [*rows, ["Total", *_figures(total)]] if group == "automation" else rows)
    if total["runs_without_cost"]:
        output.say(f"\n{total['runs_without_cost']} of the runs reported no cost, so the true total is higher.")


def _figures(row: dict[str, Any]) -> list[str]:
    """Return the cells of a row of spending. What is not known is blank, never zero."""
    cost, before = (
        "" if row[f"cost_usd{when}"] is None else dollars(row[f"cost_usd{when}"], row[f"cost_estimated{when}"])
        for when in ("", "_before")
    )
    return [f"{row['runs']:,}", f"{row['tokens']:,}" if row["tokens"] else "", cost, f"{row['runs_before']:,}", before]


def _show_summary(found: "Summary") -> None:
    if not found["automations"]:
        output.say(output.NO_AUTOMATIONS)
    else:
        _show_counts(found)
    if found["waiting"]:
        output.say("\nWaiting for you:")
    for each in found["waiting"]:
        output.say(f"  {each['slug'] or 'workspace'}: {each['message']} {each['fix']}")


def _show_counts(found: "Summary") -> None:
    output.say(f"From {output.when(found['since'])} to {output.when(found['until'])}.\n")
    counts: Final = ("runs", "failed", "promoted", "held", "no_op", "skipped")
    rows: list[list[output.Cell]] = [
        [
            (row["slug"], "red" if row["failing"] else None),
            {True: "yes", False: "no", None: ""}[row["on"]],
            row["freshness"] or "invalid",
            *(f"{row[key]:,}" for key in counts),
            "" if row["cost_usd"] is None else dollars(row["cost_usd"], row["cost_estimated"]),
        ]
        for row in found["automations"]
    ]
    output.table(
        ("Automation", "On", "Freshness", "Runs", "Failed", "Promoted", "Held", "No-op", "Skipped", "Cost"), rows
    )


def _show_findings(listed: Sequence[Mapping[str, Any]]) -> None:
    for each in listed:
        title = f"{each['slug'] or 'workspace'}: {each['code']} ({each['level']})"
        output.say(f"\n{title}", output.COLOURS[each["level"]])
        output.say(f"  {each['message']}\n  Fix: {each['fix']}")
