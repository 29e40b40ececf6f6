"""`auto accept`, `reject` and `undo`, for deciding on runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from mdauto import markup
from mdauto.cli import completion, held_actions, options, output
from mdauto.cli.options import json_option
from mdauto.vocabulary import Decision

if TYPE_CHECKING:
    from mdauto.run.request import Observer
    from mdauto.run.review.decide import Decided
    from mdauto.workspace.workspace import Workspace


def _decide(action: "Callable[[Workspace, str, Observer], Decided]", run: str, as_json: bool) -> None:
    with options.working() as observer:
        decided = action(options.workspace(), run, observer)
    if as_json:
        output.print_json(decided._asdict())
        return
    output.say(f"{decided.slug}: {decided.decision} {decided.run}", "green")
    output.say(f"  Changed: {markup.some(decided.changed)}" if decided.changed else "  No page changed.")
    if decided.decision == Decision.ACCEPTED and decided.changed:
        output.say(f"  `auto undo {decided.run}` takes it back.")


@click.command("accept")
@click.argument("run", shell_complete=completion.held_runs)
@json_option
def accept_command(run: str, as_json: bool) -> None:
    """Land a held run's changes, or send a rule's held actions.

    Example: auto accept 3f2a
    """
    from mdauto.run.review.decide import accept

    if not held_actions.decide(run, Decision.ACCEPTED, as_json):
        _decide(accept, run, as_json)


@click.command("reject")
@click.argument("run", shell_complete=completion.held_runs)
@json_option
def reject_command(run: str, as_json: bool) -> None:
    """Turn down a held run's changes, or a rule's held actions.

    Example: auto reject 3f2a
    """
    from mdauto.run.review.decide import reject

    if not held_actions.decide(run, Decision.REJECTED, as_json):
        _decide(reject, run, as_json)


@click.command("undo")
@click.argument("run", shell_complete=completion.runs)
@json_option
def undo_command(run: str, as_json: bool) -> None:
    """Take back a run's changes to pages, and keep later edits.

    Example: auto undo 3f2a
    """
    from mdauto.run.review.undo import undo

    _decide(undo, run, as_json)
