"""The layouts of reports, findings and requests for approval."""

from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from mdauto import clock, markup
from mdauto.cli import output
from mdauto.run.budget import dollars
from mdauto.run.review import spend
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mdauto.scheduling.approve import Request


def spending(workspace: Workspace, period: timedelta, as_json: bool) -> None:
    found = spend.breakdown(workspace, period)
    if as_json:
        output.print_json(found)
        return
    total = found["total"]
    if not (total["runs"] or total["runs_before"]):
        output.say(f"No agent has run in the last {clock.span(period.total_seconds())}.")
        return
    output.say(f"From {output.when(found['since'])} to {output.when(found['until'])}, against as long a time before.")
    for group, key in spend.GROUPS.items():
        rows = [[row[key], *_figures(row)] for row in found[f"by_{group}"]]
        output.say("")
        headings = (group.capitalize(), "Runs", "Tokens", "Cost", "Runs before", "Cost before")
        output.table(headings, [*rows, ["Total", *_figures(total)]] if group == "automation" else rows)
    if total["runs_without_cost"]:
        output.say(f"\n{total['runs_without_cost']} of the runs reported no cost, so the true total is higher.")


def _figures(row: dict[str, Any]) -> list[str]:
    """What is not known is blank, never zero."""
    cost, before = ("" if row[key] is None else dollars(row[key]) for key in ("cost_usd", "cost_usd_before"))
    return [f"{row['runs']:,}", f"{row['tokens']:,}" if row["tokens"] else "", cost, f"{row['runs_before']:,}", before]


def week(found: dict[str, Any]) -> None:
    if not found["automations"]:
        output.say(output.NO_AUTOMATIONS)
        return
    output.say(f"From {output.when(found['since'])} to {output.when(found['until'])}.\n")
    counts = ("runs", "failed", "promoted", "held", "no_op", "skipped")
    rows: list[list[output.Cell]] = [
        [
            (row["slug"], "red" if row["failing"] else None),
            {True: "yes", False: "no", None: ""}[row["on"]],
            row["freshness"] or "invalid",
            *(f"{row[key]:,}" for key in counts),
            "" if row["cost_usd"] is None else dollars(row["cost_usd"]),
        ]
        for row in found["automations"]
    ]
    output.table(
        ("Automation", "On", "Freshness", "Runs", "Failed", "Promoted", "Held", "No-op", "Skipped", "Cost"), rows
    )
    if found["waiting"]:
        output.say("\nWaiting for you:")
    for each in found["waiting"]:
        output.say(f"  {each['slug']}: {each['message']} {each['fix']}")


def findings(listed: list[dict[str, Any]]) -> None:
    for each in listed:
        title = f"{each['slug'] or 'workspace'}: {each['code']} ({each['level']})"
        output.say(f"\n{title}", output.COLOURS[each["level"]])
        output.say(f"  {each['message']}\n  Fix: {each['fix']}")


def upcoming(slot: datetime) -> str:
    """In the schedule's own zone, so that it reads as the schedule does."""
    return f"  {slot:%a %Y-%m-%d %H:%M %z}  in {clock.span((slot - clock.now()).total_seconds())}"


def approval_request(asked: "Request", *, to_stderr: bool) -> None:
    say = partial(output.say, to_stderr=to_stderr)
    standing = {"never": "has not been approved before", "changed": "has changed since it was approved"}
    say(f"{asked.title} ({asked.slug}) {standing.get(asked.state, 'is as you approved it')}.\n")
    for line in asked.diff.splitlines():
        say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
    say("\n" * bool(asked.diff) + ("It may:" if "change" in asked.may else "It changes no page. It may:"))
    for what, things in asked.may.items():
        say(f"  {what}: {'; '.join(things)}")
    say(f"It runs {asked.in_english}{', next on:' if asked.next else '.'}")
    for slot in asked.next:
        say(upcoming(datetime.fromisoformat(slot)))
    for note in asked.notes:
        say(note)
    for warning in asked.warnings:
        say(f"Warning: {warning}", "yellow")


def proof(found: dict[str, Any], *, to_stderr: bool) -> None:
    say = partial(output.say, to_stderr=to_stderr)
    origin = f"The proof of the {found['by']} {found['id']}, from {output.when(found['at'])},"
    if not found["current"]:
        say(f"\n{origin} is out of date: {markup.some(found['changed'])} changed since.", "yellow")
        return
    say(f"\n{origin} is of these very files. They passed in round {len(found['mended']) + 1}:")
    for trial in found["trials"]:
        how = ["sandboxed" if trial["sandboxed"] else "not sandboxed", *(["with the network"] * trial["network"])]
        say(f"  {trial['kind']} ({trial['name']}): {', then '.join(trial['results'])}; {', '.join(how)}")
    quality(found["quality"], to_stderr=to_stderr)


def quality(points: list[dict[str, Any]], *, to_stderr: bool = False) -> None:
    for point in points:
        word, colour = {True: ("pass", "green"), False: ("FAIL", "red"), None: ("open", "yellow")}[point["passed"]]
        by = {"code": "code-checked", "model": "model-judged", None: "not judged"}[point["by"]]
        output.say(f"  {word}  {point['title']} ({by}). {point['why']}".rstrip(), colour, to_stderr=to_stderr)
