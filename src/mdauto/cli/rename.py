"""`auto rename` and `auto remove`."""

from typing import TYPE_CHECKING

import click

from mdauto.cli import completion, options, output
from mdauto.cli.options import json_option

if TYPE_CHECKING:
    from mdauto.authoring.renaming import Done


@click.command("rename")
@click.argument("old", shell_complete=completion.slugs)
@click.argument("new")
@json_option
def rename_command(old: str, new: str, as_json: bool) -> None:
    """Rename an automation, which goes on where it was.

    Its history, memory, taken items, held runs, pauses and approval go along, on every machine. Rules that name it are
    changed in the same commit. Its pages and earlier outputs keep their paths.

    Example: auto rename wiki-health link-check
    """
    from mdauto.authoring.renaming import rename

    with options.working() as observer:
        done = rename(options.workspace(), old, new, observer)
    _show(done, f"It is now called {done.slug}.", as_json)


@click.command("remove")
@click.argument("slug", shell_complete=completion.slugs)
@json_option
def remove_command(slug: str, as_json: bool) -> None:
    """Retire an automation, and keep all that it wrote.

    It commits the contract's deletion, and drops its approval and pauses. Its history and held runs stay.

    Example: auto remove wiki-health
    """
    from mdauto.authoring.renaming import remove

    with options.working() as observer:
        done = remove(options.workspace(), slug, observer)
    _show(done, f"{done.slug} is removed. Its pages and its history stay.", as_json)


def _show(done: "Done", headline: str, as_json: bool) -> None:
    if as_json:
        output.print_json(done._asdict())
        return
    output.say(headline, "green")
    for note in done.notes:
        output.say(f"  {note}")
