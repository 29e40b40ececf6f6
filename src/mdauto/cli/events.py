"""`auto emit`, `backtest`, `senders` and `history --events`, and the hidden `drain` and `fire`."""

import os
import sys
from datetime import timedelta
from typing import Any

import click

from mdauto import markup
from mdauto.cli import completion, options, output
from mdauto.cli.dead_letters import show_actions
from mdauto.cli.options import Duration, json_option


@click.command("emit")
@click.argument("name")
@click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--id", "event_id", help="An event with the same id is taken only once.")
@click.option("--data", help="More fields as a JSON object, or - to read one from stdin.")
@click.option(
    "--lines", is_flag=True, help='Read one event a line from stdin: JSON objects, each with an optional "id".'
)
@json_option
def emit_command(
    name: str, pairs: tuple[str, ...], event_id: str | None, data: str | None, lines: bool, as_json: bool
) -> None:
    """Add an event, for the next tick or `auto watch` to act on.

    Example: auto emit deploy branch=main --id build-412
    """
    from mdauto.run import emit
    from mdauto.workspace.workspace import CONFINED

    if lines and (event_id or data == "-"):
        raise click.UsageError("With --lines, each line has its own id and fields.")
    stdin = markup.decode(sys.stdin.buffer.read()) if lines or data == "-" else ""
    fields = emit.fields_from(pairs, stdin if data == "-" else data)
    each: list[tuple[str | None, dict[str, Any]]] = [(event_id, fields)]
    if lines:
        read = emit.objects_in(stdin.split("\n"))
        each = [(None if line.get("id") is None else str(line["id"]), fields | line) for line in read]
    is_confined = os.environ.get(CONFINED)
    emitted = emit.leave(name, each) if is_confined else emit.emit(options.workspace().real(), name, each)
    if as_json:
        output.print_json(emitted._asdict())
        return
    repeats = f", and left out {markup.counted(emitted.duplicates, 'duplicate')}" if emitted.duplicates else ""
    said = (
        "A dry or test run adds no event."
        if emitted.trial
        else f"Added {markup.counted(emitted.new, 'event')}{repeats}."
    )
    output.say(said, to_stderr=True)  # a script's stdout is its report


@click.command("backtest")
@click.argument("slug", shell_complete=completion.slugs)
@click.option("--period", type=Duration(), default="1d", show_default=True, help="How far back it looks.")
@json_option
def backtest_command(slug: str, period: timedelta, as_json: bool) -> None:
    """Replay stored events against a rule, with no side effect.

    Example: auto backtest ci-failure --period 7d
    """
    from mdauto.events.backtest import backtest

    replayed = backtest(options.workspace(), slug, period)
    if as_json:
        output.print_json(replayed)
        return
    for each in replayed:
        verdict = "would fire" if each["would_fire"] else "would not fire"
        verdict += " if an agent says yes" * bool(each["would_ask"]) + " (already fired)" * each["already_fired"]
        output.say(
            f"{output.when(each['event']['at'])}  {each['what']}: {verdict}", "green" if each["would_fire"] else None
        )
        output.say(f"  {each['why']}")
        show_actions(each["actions"])
    fires = sum(each["would_fire"] for each in replayed)
    output.say(f"{markup.counted(len(replayed), 'event')} concerned it, and {fires:,} would fire it. Nothing was done.")


def show_history(slug: str | None, limit: int | None, as_json: bool) -> None:
    """Print `auto history --events`: each event, with what each rule made of it."""
    from mdauto.events.history import history

    found = history(options.workspace(), slug, limit)
    if as_json:
        output.print_json(found)
        return
    rows: list[list[output.Cell]] = []
    for event in found["events"]:
        nobody = {"slug": "", "verdict": "" if event["routed"] else "queued", "run": None}
        for rule in event["rules"] or [nobody | {"why": "No rule listens for it." if event["routed"] else ""}]:
            verdict = (rule["verdict"], {"fired": "green", "loop": "red", "capped": "red"}.get(rule["verdict"]))
            rows.append(
                [
                    output.when(event["at"]),
                    markup.one_line(event["what"], 60),
                    rule["slug"],
                    verdict,
                    rule["run"] or "",
                    rule["why"],
                ]
            )
    if not rows:
        output.say("There has been no event.")
        return
    output.table(("At", "Event", "Rule", "Verdict", "Run", "Why"), rows)
    output.say("")
    for rule in found["rules"]:
        output.say(f"{rule['slug']}: {', '.join(f'{number:,} {word}' for word, number in rule['counts'].items())}")


@click.command("senders")
@click.option("--revoke", metavar="SENDER", help="Take this one off again.")
@json_option
def senders_command(revoke: str | None, as_json: bool) -> None:
    """List the senders that rules have allowed on this machine.

    The action `allow-sender` adds them.

    Example: auto senders --revoke alerts@example.org
    """
    from mdauto.events import trust

    workspace = options.workspace()
    if revoke:
        trust.revoke(workspace, revoke)
    added = trust.added_senders(workspace)
    if as_json:
        output.print_json([{"channel": channel, "sender": sender} for channel, sender in added])
    elif added:
        output.table(("Channel", "Sender"), added)
    else:
        output.say("No rule has added a sender.")


@click.command("drain", hidden=True)
@click.option("--in-background", is_flag=True)
def drain_command(in_background: bool) -> None:
    """Work off the events. A tick starts this beside its scheduled runs."""
    from mdauto.cli.progress import Logged
    from mdauto.events.drain import drain

    drain(options.workspace(), Logged(), in_background=in_background)


@click.command("fire", hidden=True)
@click.argument("slug", shell_complete=completion.slugs)
@json_option
def fire_command(slug: str, as_json: bool) -> None:
    """Carry out one rule's firings, in a process of their own."""
    from mdauto.cli.progress import Logged
    from mdauto.events.runner import fire

    fire(options.workspace(), slug, Logged())
