"""`auto accept`, `reject` and `undo`, for deciding on runs."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mdauto import files, markup
from mdauto.cli import completion, held_actions, options, output
from mdauto.cli.options import json_option
from mdauto.errors import AutoError
from mdauto.run.request import Observer
from mdauto.vocabulary import Decision
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mdauto.run.review.decide import Decided

_reason_option = click.option("--reason", metavar="TEXT", help="Why. It is logged, and the next runs are told.")


def _decide(action: "Callable[[Workspace, str, Observer], Decided]", run: str, as_json: bool) -> None:
    with options.working() as observer:
        decided = action(options.workspace(), run, observer)
    if as_json:
        output.print_json(decided._asdict())
        return
    output.say(f"{decided.slug}: {decided.decision} {decided.run}", "green")
    output.say(f"  Changed: {markup.some(decided.changed)}" if decided.changed else "  No page changed.")
    for name, paths in (("Edited", decided.edited), ("Turned down", decided.turned_down)):
        if paths:
            output.say(f"  {name}: {markup.some(paths)}")
    if decided.decision == Decision.ACCEPTED and decided.changed:
        output.say(f"  `auto undo {decided.run}` takes it back.")


@click.command("accept")
@click.argument("run", shell_complete=completion.held_runs)
@click.option(
    "--only",
    metavar="PATH",
    multiple=True,
    type=click.Path(readable=False),
    help="Land this page or folder, and turn down the rest. Repeatable.",
)
@click.option("--edit", is_flag=True, help="Open the proposed pages in $EDITOR, and land them as saved.")
@click.option("--edits-in", type=click.Path(path_type=Path), hidden=True)  # from the Python API
@_reason_option
@json_option
def accept_command(
    run: str, only: tuple[str, ...], edit: bool, edits_in: Path | None, reason: str | None, as_json: bool
) -> None:
    """Land a held run's changes, or send a rule's held actions.

    Example: auto accept 3f2a --only wiki/ferry.md --reason "Only this."
    """
    from mdauto.run.review import decide, editing

    held_actions.decide(run, Decision.ACCEPTED, as_json, reason=reason, in_part=bool(only or edit or edits_in))
    workspace = options.workspace()
    paths = [_from_here(workspace, path) for path in only] or None
    accept = partial(decide.accept, only=paths, reason=reason)
    if not edit:
        edits = [PageChange(*each) for each in files.from_json(edits_in.read_bytes())] if edits_in else None
        _decide(partial(accept, edits=edits), run, as_json)
        return
    decide.reason_of(workspace, "accept", reason)  # before the person has done any work
    run, offers = decide.to_edit(workspace, run, paths)
    pages = [PageChange(offer.path, offer.base, offer.text) for offer in offers]
    if clashing := [markup.spelt(offer.path) for offer in offers if offer.clashes]:
        both = f"Others have changed the same lines, so both versions stand in {markup.some(clashing)}."
        output.say(both, "yellow", to_stderr=True)
    opened = editing.keep(workspace, run, pages)
    try:
        _open_editor(opened, as_json)
        _decide(partial(accept, edits=list(editing.kept(workspace, run, pages).values())), run, as_json)
    except AutoError as error:
        kept = f"What you saved is kept in {editing.folder(workspace, run)}, and `--edit` opens it again."
        raise AutoError(error.message, f"{error.fix} {kept}".strip()) from None


def _from_here(workspace: Workspace, path: str) -> str:
    """Return a path that may have been typed in a subfolder. One that leads nowhere from here is left as it is."""
    here = options.folder().resolve() / path
    is_meant = here.exists() or path.startswith(("./", "../"))
    return os.path.relpath(here, workspace.root) if path and is_meant and not os.path.isabs(path) else path


def _open_editor(paths: Sequence[Path], as_json: bool) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # The editor is a command line, as for git. The names are arguments, since a run has chosen them.
    command = ["sh", "-c", f'{editor} "$@"', editor, *map(str, paths)]
    if code := subprocess.run(command, stdout=sys.stderr if as_json else None).returncode:
        fix = "Set EDITOR to a program that is installed." if code in (126, 127) else ""
        raise AutoError(f"The editor `{markup.one_line(editor)}` exited with {code}, so nothing was accepted.", fix)


@click.command("reject")
@click.argument("run", shell_complete=completion.held_runs)
@_reason_option
@json_option
def reject_command(run: str, reason: str | None, as_json: bool) -> None:
    """Turn down a held run's changes, or a rule's held actions.

    Example: auto reject 3f2a --reason "No rumours, please."
    """
    from mdauto.run.review.decide import reject

    held_actions.decide(run, Decision.REJECTED, as_json, reason=reason)
    _decide(partial(reject, reason=reason), run, as_json)


@click.command("undo")
@click.argument("run", shell_complete=completion.runs)
@_reason_option
@json_option
def undo_command(run: str, reason: str | None, as_json: bool) -> None:
    """Take back a run's changes to pages, and keep later edits.

    Example: auto undo 3f2a
    """
    from mdauto.run.review.undo import undo

    _decide(partial(undo, reason=reason), run, as_json)
