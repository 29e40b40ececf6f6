"""Commands that say how the automations are doing."""

import sys
from datetime import timedelta

import click

from mdauto import markup
from mdauto.cli import options, output, reports
from mdauto.cli.options import Duration, json_option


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
        reports.findings(listed)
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
    reports.findings(items)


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
        reports.spending(workspace, period, as_json)
        return
    found = weekly.summary(workspace, period)
    found["sent"] = send and notices.send_report(workspace, found)
    if as_json:
        output.print_json(found)
        return
    reports.week(found)
    if send:
        output.say("\nSent." if found["sent"] else "\nNothing was sent, since every automation is off.")


@click.command("notify", hidden=True)
def notify_command() -> None:
    """Send the notifications that are new, and print the warnings as JSON. Every session calls this as it ends."""
    from mdauto import health
    from mdauto.run.request import Observer

    warnings: list[str] = []

    class Collecting(Observer):
        def warn(self, text: str) -> None:
            warnings.append(text)

    health.send_notifications(options.workspace(), Collecting())
    output.print_json(warnings)
