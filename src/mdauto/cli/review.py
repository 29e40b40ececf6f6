"""`auto history` and `show`, for looking at runs."""

import click

from mdauto import markup
from mdauto.cli import completion, held_actions, options, output, summary
from mdauto.cli.options import json_option
from mdauto.run import marks
from mdauto.run.review import queries
from mdauto.workspace.record.receipt import Receipt

_TABLE_ROWS, _JSON_ROWS = 20, 1000


@click.command("history")
@click.argument("slug", required=False, shell_complete=completion.slugs)
@click.option(
    "--limit",
    type=click.IntRange(0, 10**9),
    metavar="N",
    help=f"How many; {_TABLE_ROWS}, or {_JSON_ROWS} as JSON. 0 is all.",
)
@click.option("--all", "everything", is_flag=True, help="Also show no-ops and archived runs in the table.")
@click.option("--events", is_flag=True, help="Show the events instead: what fired, what did not, and why.")
@json_option
def history_command(slug: str | None, limit: int | None, everything: bool, events: bool, as_json: bool) -> None:
    """List runs, newest first, with those that were skipped.

    Example: auto history wiki-health --all
    """
    workspace = options.workspace()
    max_rows = (_JSON_ROWS if as_json else _TABLE_ROWS) if limit is None else limit or None
    if events:
        from mdauto.cli.events import show_history

        show_history(slug, max_rows, as_json)
        return
    runs = queries.runs(workspace, slug, max_rows, quiet_ones=everything or as_json)
    if as_json:
        output.print_json([run.to_json() for run in runs])
        return
    runs = [run for run in queries.running(workspace) if slug in (None, run.slug)] + runs
    rows = [
        (
            run.run,
            output.when(run.started),
            run.slug,
            (queries.standing(run), summary.colour(run)),
            _summary_cell(run),
        )
        for run in runs
    ]
    if rows:
        output.table(("Run", "Started", "Automation", "Status", "Summary"), rows)
    shown = {run.run for run in runs}
    if any(run.run not in shown for run in queries.runs(workspace, slug, max_rows)):
        output.say("No-ops are hidden, as are archived runs. `--all` shows them.")
    elif not rows:
        output.say(f"{slug} has not run yet." if slug else "Nothing has run yet. `auto list` shows what can.")
    if limit is None and len(rows) >= _TABLE_ROWS:
        output.say("`--limit 0` shows older runs too.")


def _summary_cell(run: Receipt) -> output.Cell:
    labels = run.labels or {}
    words = [labels.get("title") or run.summary or "", *(f"#{tag}" for tag in labels.get("tags", ()))]
    return " ".join(words), labels.get("colour")


@click.command("show")
@click.argument("run", shell_complete=completion.runs)
@click.option("--steps", is_flag=True, help="Replay what its agent did, and name its transcripts.")
@json_option
def show_command(run: str, steps: bool, as_json: bool) -> None:
    """Show a run's report, its diff and what was refused.

    RUN is a run's id, or the start of one.

    Example: auto show 3f2a
    """
    workspace = options.workspace()
    if held_actions.show(workspace, run, as_json):
        return
    receipt = queries.find(workspace, run)
    found = queries.details(workspace, receipt)
    taken, transcripts = (
        (queries.steps(workspace, receipt), queries.transcripts(workspace, receipt)) if steps else ([], [])
    )
    claims = marks.of_run(workspace, receipt).marks
    if as_json:
        texts = {key: text for key, text in found._asdict().items() if key != "receipt"}
        texts["evidence"] = [claim._asdict() for claim in claims]
        output.print_json(receipt.to_json() | texts | ({"steps": taken, "transcripts": transcripts} if steps else {}))
        return
    summary.headline(receipt)
    output.say(f"{output.when(receipt.started)}. {receipt.because or ''}".rstrip())
    for line in filter(
        None, (receipt.output and f"Output: {receipt.output}", None if found.notes else receipt.summary)
    ):
        output.say(line)
    for text in filter(None, (found.notes, found.report)):
        output.say("")
        output.prose(text)
    for title, diff in (("", found.diff), ("\nRefused, and kept only on this machine:", found.refused_diff)):
        if diff:
            output.say(title, "yellow")
            placed = {} if title else marks.in_diff(workspace, diff, claims)
            output.diff(diff, {index: list(map(_remark, found_there)) for index, found_there in placed.items()})
    if steps:
        output.say("\nSteps:" if taken else "")
        for step in taken:
            output.say(f"  {step['at'][11:19]}  {step['agent']}  {step['kind']:6} {step['text']}")
        output.say("\n  ".join(["Transcripts:", *transcripts]) if transcripts else "No transcript is on this machine.")


def _remark(claim: marks.Mark) -> tuple[str, str]:
    text = markup.one_line(claim.text, 80)
    if claim.source is None:
        return f"? no source: {text}", "yellow"
    return f"= {text} is in {claim.source}: {claim.passage}", "dim"
