"""Commands that decide what may run unattended, and say when it will."""

import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import click

from mdauto import clock
from mdauto.cli import completion, options, output
from mdauto.cli.options import Duration, json_option
from mdauto.errors import AutoError


@click.command("next")
@click.argument("slug", shell_complete=completion.slugs)
@click.option("--count", type=click.IntRange(1, 10_000), default=5, metavar="N", help="How many times; 5 by default.")
@json_option
def next_command(slug: str, count: int, as_json: bool) -> None:
    """Say a schedule back in English, with its next times.

    Example: auto next wiki-health --count 3
    """
    from mdauto.cli import reports
    from mdauto.scheduling import approval, pauses
    from mdauto.scheduling.timetables import next_slots, timetable_of

    workspace = options.workspace()
    contract = workspace.catalog.contract(slug)
    slots = next_slots(workspace, contract, count)
    if as_json:
        output.print_json([clock.stamp(slot) for slot in slots])
        return
    timetable = timetable_of(workspace, contract)
    output.say(f"{contract.slug}: {timetable.english}")
    for slot in slots:
        output.say(reports.upcoming(slot))
    if timetable.by_clock and not slots:
        output.say("Its schedule has no time left in the future.")
    elif slots and (pause := pauses.pause_of(workspace, contract)):
        output.say(f"{pause.why} {pause.fix}", "yellow")
    elif slots and not (standing := approval.status_of(workspace, contract)).allows:
        output.say(f"{approval.why_not(standing)} Run `auto approve {contract.slug}`.", "yellow")


@click.command("approve")
@click.argument("slug", shell_complete=completion.slugs)
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def approve_command(slug: str, yes: bool, as_json: bool) -> None:
    """Allow an automation, as it is now, to run unattended.

    A script first gets a test run in the scheduler's environment, and is approved only if that completes.

    Example: auto approve wiki-health
    """
    from mdauto.builder import proof as proofs
    from mdauto.cli import reports, summary
    from mdauto.scheduling import approve

    workspace = options.workspace()
    asked = approve.request(workspace, slug)
    tested = proofs.of(workspace, asked.slug)
    if not (as_json and yes):
        reports.approval_request(asked, to_stderr=as_json)
        if tested:
            reports.proof(tested, to_stderr=as_json)
    if not yes and asked.state != "approved":
        if not sys.stdin.isatty():
            raise AutoError(f"{asked.slug} is not approved, since there is no terminal to ask on.", "Pass --yes.")
        click.confirm("Approve it?", abort=True, err=True)
    with options.working() as observer:
        approved, proof = approve.grant(workspace, asked, observer)
    if as_json:
        shown = {key: value for key, value in asked._asdict().items() if key not in ("subject", "state")}
        output.print_json(
            shown | {"approved": approved, "proof": tested, "proving_run": proof.to_json() if proof else None}
        )
    else:
        if proof:
            summary.show(workspace, proof)
        verdict = "is approved." if approved else "is not approved, since its proving run did not complete."
        output.say(f"{asked.slug} {verdict}", "green" if approved else "red")
    sys.exit(0 if approved else 1)


def _scope_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--all", "everything", is_flag=True, help="Every automation.")(json_option(command))
    return click.argument("slug", required=False, shell_complete=completion.slugs)(
        click.option("--project", help="A project's automations.")(command)
    )


def _change_pause(slug: str | None, project: str | None, everything: bool, as_json: bool, change: Any) -> None:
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
