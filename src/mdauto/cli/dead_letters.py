"""`auto dead-letters`, and how a rule's actions are shown."""

import sys
from typing import Any

import click

from mdauto import markup
from mdauto.cli import completion, options, output
from mdauto.cli.options import json_option


def show_actions(described: list[dict[str, Any]]) -> None:
    """Print a rule's actions as they would be sent."""
    for action in described:
        to = f" ({action['to']})" if "to" in action else ""
        output.say(f"  - {action['action']}{to}: " + "\n      ".join(action["text"].splitlines()))
        for name, value in action.get("headers", {}).items():
            output.say(f"      {name}: {value}")


@click.group("dead-letters", invoke_without_command=True)
@json_option
@click.pass_context
def dead_letters_command(context: click.Context, as_json: bool) -> None:
    """Retry or drop the actions that could not be carried out.

    They are kept for 30 days. By itself, it lists them.

    Example: auto dead-letters retry 3f2a
    """
    if context.invoked_subcommand is None:
        context.invoke(list_letters, as_json=as_json)


@dead_letters_command.command("list")
@json_option
def list_letters(as_json: bool) -> None:
    """List the dead letters.

    Example: auto dead-letters list
    """
    from mdauto.events import dead_letters

    workspace = options.workspace()
    listed = [dead_letters.describe(workspace, letter) for letter in dead_letters.dead(workspace)]
    if as_json:
        output.print_json(listed)
    elif listed:
        rows = [
            (
                each["id"],
                output.when(each["at"]),
                each["slug"],
                ", ".join(a["action"] for a in each["actions"]),
                each["why"],
            )
            for each in listed
        ]
        output.table(("Id", "At", "Rule", "Actions", "Why"), rows)
    else:
        output.say("There is no dead letter.")


@dead_letters_command.command("show")
@click.argument("letter", shell_complete=completion.dead_letters)
@json_option
def show_letter(letter: str, as_json: bool) -> None:
    """Show one, with its actions as they would be sent.

    Example: auto dead-letters show 3f2a
    """
    from mdauto.events import dead_letters

    workspace = options.workspace()
    show_firing(dead_letters.describe(workspace, dead_letters.chosen(workspace, letter)[0], with_events=True), as_json)


def show_firing(found: dict[str, Any], as_json: bool) -> None:
    """Print a dead letter, or a rule's held actions."""
    if as_json:
        output.print_json(found)
        return
    output.say(f"{found['slug']}: {found['id']}, when {found['event']}.\n{found['why']}")
    if found["edited"]:
        output.say("Its rule has been edited since. A retry does this:")
    show_actions(found["actions"])
    if found["obstacle"]:
        output.say(f"It cannot go now. {found['obstacle']}", "yellow")


def show_left(left: list[dict[str, Any]]) -> None:
    """Print what did not get through, and what becomes of it."""
    for each in left:
        fate = {"dead": "kept as the dead letter", "held": "held as"}.get(each["state"], "waits to go by itself as")
        output.say(f"  Not through, and {fate} {each['id']}: {each['obstacle'] or each['why']}", "red")


def _one_or_all(letter: str | None, everything: bool) -> str | None:
    if bool(letter) == everything:
        raise click.UsageError("Name one dead letter, or pass --all.")
    return letter


@dead_letters_command.command("retry")
@click.argument("letter", required=False, shell_complete=completion.dead_letters)
@click.option("--all", "everything", is_flag=True, help="Every dead letter.")
@json_option
def retry_letters(letter: str | None, everything: bool, as_json: bool) -> None:
    """Try again now, as the rule stands. Exits 1 if any is still not through.

    Example: auto dead-letters retry --all
    """
    from mdauto.events import dead_letters, drain

    workspace = options.workspace()
    with options.working() as observer:
        again, kept = dead_letters.retry(workspace, dead_letters.chosen(workspace, _one_or_all(letter, everything)))
        left = [dead_letters.describe(workspace, each) for each in kept + drain.see_through(workspace, again, observer)]
    if as_json:
        output.print_json({"retried": len(again), "not_through": left})
    else:
        output.say(f"Tried {markup.counted(len(again), 'dead letter')} again.")
        show_left(left)
    sys.exit(int(bool(left)))


@dead_letters_command.command("drop")
@click.argument("letter", required=False, shell_complete=completion.dead_letters)
@click.option("--all", "everything", is_flag=True, help="Every dead letter.")
@json_option
def drop_letters(letter: str | None, everything: bool, as_json: bool) -> None:
    """Give up on one.

    Example: auto dead-letters drop 3f2a
    """
    from mdauto.events import dead_letters

    workspace = options.workspace()
    chosen = dead_letters.chosen(workspace, _one_or_all(letter, everything))
    dead_letters.drop(workspace, chosen)
    if as_json:
        output.print_json({"dropped": [each.id for each in chosen]})
    else:
        output.say(f"Dropped {markup.counted(len(chosen), 'dead letter')}.")
