"""`auto history` and `show`, for looking at runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from mdauto import markup
from mdauto.cli import completion, held_actions, options, output, summary
from mdauto.cli.options import json_option
from mdauto.run import marks
from mdauto.run.review import queries

if TYPE_CHECKING:
    from mdauto.run.review.listing import Stretch

_TABLE_ROWS, _JSON_ROWS = 20, 1000


@click.command("history")
@click.argument("slug", required=False, shell_complete=completion.slugs)
@click.option(
    "--limit",
    type=click.IntRange(0, 10**9),
    metavar="N",
    help=f"How many; {_TABLE_ROWS}, or {_JSON_ROWS} as JSON. 0 is all.",
)
@click.option("--all", "everything", is_flag=True, help="Also show no-ops, archived runs and each skip.")
@click.option("--grep", metavar="TEXT", help="Only runs with this in their report, summary or changed paths.")
@click.option("--events", is_flag=True, help="Show the events instead: what fired, what did not, and why.")
@json_option
def history_command(
    slug: str | None, limit: int | None, everything: bool, grep: str | None, events: bool, as_json: bool
) -> None:
    """List runs, newest first, with those that were skipped.

    Example: auto history wiki-health --grep "broken link"
    """
    from mdauto.run.review import listing

    workspace = options.workspace()
    if events and grep is not None:
        raise click.UsageError("--grep searches runs, so it does not go with --events.")
    max_rows = (_JSON_ROWS if as_json else _TABLE_ROWS) if limit is None else limit or None
    if events:
        from mdauto.cli.events import show_history

        show_history(slug, max_rows, as_json)
        return
    if as_json:
        output.print_json([run.to_json() for run in listing.runs(workspace, slug, max_rows, grep=grep)])
        return
    slug = slug and queries.known_slug(workspace, slug)
    newest = listing.runs(workspace, slug, max_rows, grep=grep)
    is_whole = everything or grep is not None
    single = [run for run in queries.running(workspace) if slug in (None, run.slug) and grep is None]
    rows = [listing.Stretch(run, run) for run in (*single, *(newest if is_whole else ()))]
    rows += [] if is_whole else listing.stretches(workspace, slug, max_rows)
    if rows:
        output.table(("Run", "Started", "Automation", "Status", "Summary"), map(_row, rows))
    if not is_whole and (quiet := next((run for run in newest if run.is_quiet), None)):
        output.say("No-ops are hidden, as are archived runs. `--all` shows them.")
        if quiet.attempts:
            output.say(f"`auto show {quiet.slug}` prints its latest report, no-op or not.")
    elif not rows and grep is not None:
        output.say(f"No report, summary or changed path has {markup.one_line(grep)!r}.")
    elif not rows:
        output.say(f"{slug} has not run yet." if slug else "Nothing has run yet. `auto list` shows what can.")
    if limit is None and len(rows) >= _TABLE_ROWS:
        output.say("`--limit 0` shows older runs too.")


def _row(stretch: "Stretch") -> Sequence[output.Cell]:
    run, labels = stretch.newest, stretch.newest.labels or {}
    words = [labels.get("title") or run.summary or "", *(f"#{tag}" for tag in labels.get("tags", ()))]
    if stretch.length > 1:
        words.insert(0, f"{stretch.length:,} times since {output.when(stretch.oldest.started)}.")
    status = queries.standing(run, in_a_list=True), summary.colour(run)
    return run.run, output.when(run.started), run.slug, status, (" ".join(words), labels.get("colour"))


@click.command("show")
@click.argument("run", shell_complete=completion.runs_and_slugs)
@click.option("--steps", is_flag=True, help="Replay what its agent did, and name its transcripts.")
@json_option
def show_command(run: str, steps: bool, as_json: bool) -> None:
    """Show a run's report, its diff and what was refused.

    RUN is a run's id or the start of one, an automation for its latest report, or a commit.

    Example: auto show wiki-health
    """
    workspace = options.workspace()
    if run not in workspace.catalog.slugs() and held_actions.show(workspace, run, as_json):
        return
    receipt = queries.resolve(workspace, run)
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
    for name, said in (
        ("Reason", receipt.decision_reason),
        ("Edited", markup.some(receipt.edited)),
        ("Turned down", markup.some(receipt.turned_down)),
    ):
        if said:
            output.say(f"{name}: {said}")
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
            output.say(f"  {output.when(step['at'], '%H:%M:%S')}  {step['agent']}  {step['kind']:6} {step['text']}")
        output.say("\n  ".join(["Transcripts:", *transcripts]) if transcripts else "No transcript is on this machine.")


def _remark(claim: marks.Mark) -> tuple[str, str]:
    text = markup.one_line(claim.text, 80)
    if claim.source is None:
        return f"? no source: {text}", "yellow"
    return f"= {text} is in {claim.source}: {claim.passage}", "dim"
