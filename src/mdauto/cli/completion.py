"""`auto completion`, and what the shell offers at a Tab. Outside a workspace it offers nothing, without an error."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Offers = Iterable[tuple[str, str | None]]  # a word, and what it stands for
Completer = Callable[[click.Context, click.Parameter, str], list["CompletionItem"]]
_MAX_RUNS = 30


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion_command(shell: str) -> None:
    """Print a script that completes commands, slugs and run ids.

    Put the example in ~/.bashrc (bash 4.4 or newer) or, with zsh, in ~/.zshrc after compinit. For fish, save the script
    as ~/.config/fish/completions/auto.fish.

    Example: eval "$(auto completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(click.get_current_context().find_root().command, {}, "auto", "_AUTO_COMPLETE", f"{shell}_source")


def _completer(offers: Callable[[Workspace, str], Offers]) -> Completer:
    """Turn a function that lists a workspace's offers into a `shell_complete` callback."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        try:
            found = list(offers(Workspace.find(Path(context.find_root().params["folder"] or ".").expanduser()), typed))
        except (AutoError, OSError):
            return []
        # The shell is handed these as lines, and a file's name or a summary may hold anything.
        plain = ((word, note) for word, note in found if word.isascii() and word.replace("-", "").isalnum())
        return [
            CompletionItem(word, help=note and markup.one_line(note, 70))
            for word, note in plain
            if word.startswith(typed)
        ]

    return complete


def _described(runs: Iterable[Receipt]) -> Offers:
    return ((run.run, f"{run.slug}, {run.verdict}: {run.summary or ''}") for run in runs)


@_completer
def slugs(workspace: Workspace, _: str) -> Offers:
    return ((slug, None) for slug in workspace.catalog.slugs())


@_completer
def runs(workspace: Workspace, typed: str) -> Offers:
    from mdauto.run.review import queries

    recorded = workspace.history.runs(Kind.STARTED, run_prefix=markup.spelt(typed), limit=_MAX_RUNS)
    return _described([*queries.running(workspace), *recorded])


def runs_and_slugs(context: click.Context, parameter: click.Parameter, typed: str) -> list["CompletionItem"]:
    return [*slugs(context, parameter, typed), *runs(context, parameter, typed)]


@_completer
def held_runs(workspace: Workspace, _: str) -> Offers:
    from mdauto.run.review import queries
    from mdauto.workspace.db import firings

    actions = [(each.id, f"{each.slug}, held actions") for each in firings.held(workspace.database)]
    return [*_described(queries.awaiting_decision(workspace)), *actions]


@_completer
def dead_letters(workspace: Workspace, _: str) -> Offers:
    from mdauto.events import dead_letters

    return ((letter.id, letter.slug) for letter in dead_letters.dead(workspace))


def templates(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from mdauto.authoring.templates import catalogue

    return [name for name in catalogue.names() if name.startswith(typed)]
