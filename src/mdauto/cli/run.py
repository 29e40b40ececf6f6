"""`auto run`, `stop`, `compare` and `continue`, which start and end runs."""

import sys
from contextlib import nullcontext
from typing import Any

import click

from mdauto import markup
from mdauto.cli import completion, options, output
from mdauto.cli.options import json_option
from mdauto.vocabulary import Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.workspace import Workspace


@click.command("run")
@click.argument("slug", shell_complete=completion.slugs)
@click.option("--agent", help="Use this agent, whatever the contract prefers.")
@click.option("--dry-run", is_flag=True, help="Execute and show the diff, but land nothing.")
@click.option("--test", is_flag=True, help="Land as usual, but serve no slot and leave the state alone.")
@click.option("--key", help="Run at most once for this key, and otherwise return the earlier run.")
@click.option("--due", is_flag=True, help="Run it only if a tick would.")
@click.option(
    "--detach-after",
    type=click.IntRange(0),
    metavar="SECONDS",
    help="With --due, wait no longer than this, and let the run go on in the background.",
)
@click.option("--new-conversation", is_flag=True, help="With `resume`, start the agent's conversation afresh.")
@click.option("--proving", is_flag=True, hidden=True)
@click.option("--claimant", hidden=True)
@click.option("--from-python", is_flag=True, hidden=True)
@json_option
def run_command(
    slug: str,
    due: bool,
    detach_after: int | None,
    proving: bool,
    claimant: str | None,
    from_python: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Run an automation, and land its result as one commit.

    Exits 0 if it promoted, had nothing to change or was skipped, 1 if it failed, 3 if its changes are held, and 75 if
    it waits to land.

    Example: auto run wiki-health --dry-run
    """
    if due and any(choices.values()):
        raise click.UsageError("--due runs exactly what a tick would, so it takes no other option.")
    if detach_after is not None and (as_json or not due):
        raise click.UsageError("--detach-after goes with --due, and not with --json.")
    workspace = options.workspace()
    if detach_after is not None:
        from mdauto.scheduling.detaching import run_if_due_within

        code, printed = run_if_due_within(workspace, slug, detach_after)
        output.say(f"{slug} goes on in the background. See `auto show {slug}`." if code is None else printed.rstrip())
        sys.exit(code or 0)
    with nullcontext() if due else pool.resetting_ahead(workspace.repo):  # git works while the rest is imported
        from mdauto.cli import progress, summary
        from mdauto.run import pipeline
        from mdauto.run.request import RunRequest
        from mdauto.workspace.landing import lander

        request = RunRequest(slug, **choices)
        if proving:
            request = request._replace(test=True, because="Because a script is proved before it is approved.")
        if from_python:
            request = request._replace(because="Because a program started it.")
        with progress.showing_progress() as observer:
            if due:
                from mdauto.scheduling.unattended import run_if_due

                receipt = run_if_due(workspace, slug, observer, claimant)
            else:
                receipt = pipeline.run(workspace, request, observer)
    if as_json or due or proving or from_python:  # the caller is a program, which may well use git next
        lander.wait_until_unlocked()
    summary.show_and_exit(workspace, receipt, as_json)


@click.command("stop")
@click.argument("slug", required=False, shell_complete=completion.slugs)
@click.option("--all", "everything", is_flag=True, help="Stop every run in the workspace.")
@json_option
def stop_command(slug: str | None, everything: bool, as_json: bool) -> None:
    """End a run that is under way. No page changes.

    Example: auto stop release-watch
    """
    from mdauto.cli import summary
    from mdauto.run.stop import stop

    if bool(slug) == everything:
        raise click.UsageError("Name one automation, or pass --all.")
    with options.working() as observer:
        stopped = stop(options.workspace().real(), slug, observer)
    if as_json:
        output.print_json([receipt.to_json() for receipt in stopped])
    for receipt in [] if as_json else stopped:
        summary.headline(receipt)
    if not (stopped or as_json):
        output.say("Nothing is running.")


@click.command("compare")
@click.argument("slug", shell_complete=completion.slugs)
@click.option("--agent", "agents", multiple=True, help="Compare these agents in place of the contract's.")
@json_option
def compare_command(slug: str, agents: tuple[str, ...], as_json: bool) -> None:
    """Run several agents on the same task, and let you pick one.

    Each gets the same snapshot, and its changes are held.

    Example: auto compare release-watch
    """
    from mdauto.run.compare import compare

    workspace = options.workspace()
    with options.working() as observer:
        receipts = compare(workspace, slug, list(agents), observer)

    if as_json:
        output.print_json([receipt.to_json() for receipt in receipts])
    else:
        rows = [_comparison_row(workspace, receipt) for receipt in receipts]
        output.table(("Agent", "Run", "Status", "Time", "Cost", "Tokens", "Changes", "Summary"), rows)
        output.say("\nNext: `auto show RUN` to read one, and `auto accept RUN` to pick it.")
    sys.exit(int(all(receipt.status == Status.FAILED for receipt in receipts)))


def _comparison_row(workspace: Workspace, run: Receipt) -> list[output.Cell]:
    from mdauto.cli import summary
    from mdauto.run.budget import dollars
    from mdauto.run.review import queries

    lines = queries.details(workspace, run).diff.splitlines() if run.status == Status.HELD else []
    pages, added, removed = (sum(line.startswith(start) for line in lines) for start in ("diff ", "+", "-"))
    changes = f"{markup.counted(pages, 'page')}, +{added - pages} -{removed - pages}" if pages else "none"
    cost, tokens = run.cost_usd, sum((run.tokens or {}).values())
    status = (run.verdict, output.COLOURS.get(run.status))
    spent = ["" if cost is None else dollars(cost, run.cost_estimated), f"{tokens:,}" if tokens else ""]
    return [run.agent or "", run.run, status, summary.duration(run), *spent, changes, run.summary or ""]


@click.command("continue")
@click.argument("run", shell_complete=completion.runs)
@click.argument("message", required=False)
@json_option
def continue_command(run: str, message: str | None, as_json: bool) -> None:
    """Follow up in an ended run's conversation with its agent.

    Example: auto continue 3f2a "Add the release dates too."
    """
    from mdauto.cli import summary
    from mdauto.run.continuation import continue_run

    workspace = options.workspace()
    with options.working() as observer:
        receipt = continue_run(workspace, run, message, observer)
    summary.show_and_exit(workspace, receipt, as_json)
