"""`auto index`, `rebuild` and `prune`, which keep a workspace in order."""

from datetime import timedelta

import click

from mdauto import markup
from mdauto.cli import options, output
from mdauto.cli.options import Duration, json_option


@click.command("index")
@json_option
def index_command(as_json: bool) -> None:
    """Refresh the wiki's index, and the automations in AGENTS.md.

    Like every command that writes, it first lands the runs that are waiting.

    Example: auto index
    """
    from mdauto.run.maintenance.index import refresh

    workspace = options.workspace()
    with options.working() as observer:
        done = refresh(workspace, observer)
    if as_json:
        output.print_json(done._asdict())
    else:
        output.say(f"Refreshed {markup.some(done.changed)}." if done.changed else "The index is up to date.")


@click.command("rebuild")
@json_option
def rebuild_command(as_json: bool) -> None:
    """Derive the state, log and index from the receipts again.

    It mends a damaged state.json, and conflict markers in all three.

    Example: auto rebuild
    """
    from mdauto.run.maintenance.rebuild import rebuild

    with options.working() as observer:
        done = rebuild(options.workspace(), observer)
    if as_json:
        output.print_json(done._asdict())
        return
    mended = f"Mended {markup.some(done.changed)}" if done.changed else "Nothing needed mending"
    output.say(f"{mended}, going by {markup.counted(done.runs, 'receipt')}.")
    if done.kept_aside:
        output.say(f"The damaged state is kept as {done.kept_aside}.")
    if done.uncommitted_because and done.changed:
        output.say(f"Nothing was committed, since {done.uncommitted_because}. Next: git add {' '.join(done.changed)}")


@click.command("prune")
@click.option("--older-than", "age", type=Duration(), required=True, help="Such as 90d.")
@click.option("--dry-run", is_flag=True, help="Only count what would go.")
@json_option
def prune_command(age: timedelta, dry_run: bool, as_json: bool) -> None:
    """Remove old outputs, log entries and transcripts.

    Git's history keeps what was committed, so `auto history`, `auto show` and spending totals stay whole.

    Example: auto prune --older-than 90d
    """
    from mdauto.run.maintenance.prune import prune

    with options.working() as observer:
        done = prune(options.workspace(), age, observer, dry_run=dry_run)
    if as_json:
        output.print_json(done._asdict())
        return
    entries = f"{done.log_entries:,} of the log's entries"
    counts = (
        f"{markup.counted(done.files, 'output file')}, {entries} and {markup.counted(done.transcripts, 'transcript')}"
    )
    output.say(f"{'Would remove' if dry_run else 'Removed'} {counts}.")
