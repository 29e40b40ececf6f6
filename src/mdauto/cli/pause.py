"""`auto pause` and `auto resume`."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import click

from mdauto.cli import completion, options, output
from mdauto.cli.options import Duration, json_option
from mdauto.workspace.workspace import Workspace


def _scope_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--all", "everything", is_flag=True, help="Every automation.")(json_option(command))
    return click.argument("slug", required=False, shell_complete=completion.slugs)(
        click.option("--project", help="A project's automations.")(command)
    )


def _change_pause(
    slug: str | None, project: str | None, everything: bool, as_json: bool, change: Callable[[Workspace, str], None]
) -> None:
    """Apply `change` to the scope that the arguments name, and print how each automation in it now stands."""
    from mdauto.scheduling import pauses

    if [bool(slug), bool(project), everything].count(True) != 1:
        raise click.UsageError("Name one automation, or pass --project or --all.")
    workspace = options.workspace()
    scope = pauses.scope_of(workspace, slug, project)
    change(workspace, scope)
    now = {contract.slug: pauses.pause_of(workspace, contract) for contract in pauses.covered(workspace, scope)}
    if as_json:
        output.print_json([{"slug": name, "paused": pause and pause.why} for name, pause in now.items()])
        return
    if not now:
        output.say("That is noted, though it covers no valid automation for now.")
    for name, pause in now.items():
        output.say(f"{name}: {pause.why} {pause.fix}" if pause else f"{name}: It is not paused.")


@click.command("pause")
@click.option("--for", "length", type=Duration(), help="Resume by itself after this long, such as 2w.")
@click.option("--reason", help="A note to yourself.")
@_scope_options
def pause_command(length: timedelta | None, reason: str | None, **scope: Any) -> None:
    """Keep an automation from running unattended on this machine.

    Example: auto pause release-watch --for 2w --reason "on holiday"
    """
    from mdauto.scheduling import pauses

    _change_pause(**scope, change=lambda workspace, name: pauses.pause(workspace, name, length, reason))


@click.command("resume")
@_scope_options
def resume_command(**scope: Any) -> None:
    """End a pause, also one that failures caused.

    Example: auto resume release-watch
    """
    from mdauto.scheduling import pauses

    _change_pause(**scope, change=pauses.resume)
