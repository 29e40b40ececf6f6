"""The summary that is printed after a run: what changed, and what to do next."""

import re
import sys
from typing import NoReturn

from mdauto import clock, markup
from mdauto.cli import output
from mdauto.run import report
from mdauto.run.budget import dollars
from mdauto.run.review import queries
from mdauto.vocabulary import Status
from mdauto.workspace.record.receipt import NO_OP, Receipt
from mdauto.workspace.workspace import Workspace

_EXIT_CODES = {Status.FAILED: 1, Status.HELD: 3, Status.PENDING: 75}
_MAX_NOTE_LINES = 24


def show_and_exit(workspace: Workspace, receipt: Receipt, as_json: bool) -> NoReturn:
    """Print a run's summary or receipt, and exit with the code of its status."""
    diff = queries.details(workspace, receipt).diff if receipt.dry_run and receipt.status != Status.SKIPPED else None
    if as_json:
        output.print_json(receipt.to_json() | ({} if diff is None else {"diff": diff}))
    else:
        if diff:
            output.diff(diff)
        show(workspace, receipt)
    if receipt.refused:
        refused = f"{markup.counted(len(receipt.refused), 'change')} did not land: {markup.some(receipt.refused)}."
        output.say(f"Warning: {refused} `auto show {receipt.run}` says why.", "yellow", to_stderr=True)
    sys.exit(_EXIT_CODES.get(receipt.status, 0))


def headline(receipt: Receipt) -> None:
    """Print a run's status, id, agent, duration and cost in one line."""
    facts = [f"run {receipt.run}"]
    if receipt.finished and receipt.status != Status.SKIPPED:
        facts += [str(receipt.agent), duration(receipt)]
    if receipt.cost_usd is not None:
        facts.append(dollars(receipt.cost_usd, receipt.cost_estimated))
    output.say(f"{receipt.slug}: {queries.standing(receipt)}  ({', '.join(facts)})", colour(receipt))


def colour(receipt: Receipt) -> str | None:
    if receipt.status == Status.HELD and not receipt.awaits_decision:
        return None
    return output.COLOURS.get(receipt.reason if receipt.is_blocked and receipt.reason else receipt.status)


def duration(receipt: Receipt) -> str:
    seconds = (receipt.finished_at - receipt.started_at).total_seconds()
    return clock.span(seconds) if seconds >= 1 else "<1s"


def show(workspace: Workspace, receipt: Receipt) -> None:
    """Print a run's headline, why it failed or is held, what it changed, and the next step."""
    headline(receipt)
    lines = [receipt.summary, f"{NO_OP}." if receipt.status == Status.NO_OP and not receipt.is_blocked else None]
    if receipt.status in (Status.HELD, Status.FAILED):
        notes = report.split(report.body_of(workspace, receipt, private_too=True))[0]
        lines += _note_lines(notes, receipt.summary or "")
    if receipt.changed:
        lines.append(f"{'Would change' if receipt.dry_run else 'Changed'}: {markup.some(receipt.changed)}")
    if receipt.uncommitted:
        lines.append(f"Left uncommitted, so `git revert` does not take it back: {markup.some(receipt.uncommitted)}")
    if receipt.unsourced and receipt.status == Status.PROMOTED:  # a held run's notes have listed them
        lines.append(f"No source found for: {markup.some([each['text'] for each in receipt.unsourced], 3)}")
    lines += [receipt.output and f"Output: {receipt.output}", _next_step(receipt)]
    for line in filter(None, lines):
        output.say(f"  {line}")


def _note_lines(notes: str, summary: str) -> list[str]:
    """Return the runner's notes as lines, without their headline and the refusals, which have their own warning."""
    lines = markup.plain_lines(re.sub(r"(?m)^Refused \d.*:\n\n(?:- .*\n)+", "", notes))[1:]
    if len(lines) == 2 and lines[1].startswith("  ") and summary.endswith(lines[1].strip()):
        return []  # the summary has quoted all of stderr
    return lines if len(lines) <= _MAX_NOTE_LINES else [*lines[:4], "  ...", *lines[5 - _MAX_NOTE_LINES :]]


def _next_step(receipt: Receipt) -> str | None:
    run = receipt.run
    if receipt.dry_run:
        return f"Nothing landed, since this was a dry run. `auto show {run}` has its report."
    if receipt.is_blocked:
        return f"No page changed. Next: `auto show {run}` for all that was blocked."
    if receipt.is_report:
        return f"Next: `auto show {receipt.slug}` to read the report."
    if receipt.status == Status.HELD and not receipt.awaits_decision:  # an earlier run, which its key has found
        return None
    return {
        Status.PROMOTED: f"Next: `auto show {run}` to see the diff, or `auto undo {run}` to take it back.",
        Status.HELD: f"Next: `auto show {run}`, then `auto accept {run}` or `auto reject {run}`.",
        Status.FAILED: f"No page changed. Next: `auto show {run} --steps` for its report and transcripts.",
        Status.PENDING: "Next: once git is free, `auto index` or any run lands it, without running it again.",
    }.get(receipt.status)
