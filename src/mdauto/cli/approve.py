"""`auto approve` and `auto next`: what may run unattended, and when it will."""

import sys
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from mdauto import clock, markup
from mdauto.cli import completion, options, output
from mdauto.cli.build import show_quality
from mdauto.cli.options import json_option
from mdauto.errors import AutoError
from mdauto.scheduling import approval, pauses
from mdauto.scheduling.approval import ApprovalState
from mdauto.scheduling.timetables import next_slots, timetable_of
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mdauto.scheduling.approval_request import Request


@click.command("next")
@click.argument("slug", shell_complete=completion.slugs)
@click.option("--count", type=click.IntRange(1, 10_000), default=5, metavar="N", help="How many times; 5 by default.")
@json_option
def next_command(slug: str, count: int, as_json: bool) -> None:
    """Say a schedule back in English, with its next times.

    Example: auto next wiki-health --count 3
    """
    workspace = options.workspace()
    contract = workspace.catalog.contract(slug)
    slots = next_slots(workspace, contract, count)
    if as_json:
        output.print_json([clock.stamp(slot) for slot in slots])
        return
    timetable = timetable_of(workspace, contract)
    output.say(f"{contract.slug}: {timetable.english}")
    for slot in slots:
        output.say(_slot_line(slot))
    if timetable.by_clock and not slots:
        output.say("Its schedule has no time left in the future.")
    elif slots and (pause := pauses.pause_of(workspace, contract)):
        output.say(f"{pause.why} {pause.fix}", "yellow")
    elif slots and not (status := approval.status_of(workspace, contract)).allows:
        output.say(f"{approval.why_not(status)} Run `auto approve {contract.slug}`.", "yellow")


@click.command("approve")
@click.argument("slug", required=False, shell_complete=completion.slugs)
@click.option("--all", "everything", is_flag=True, help="Go through all that wait for an approval.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--from-now", is_flag=True, help="Mark what is in its sources as seen, so that only later items count.")
@json_option
def approve_command(slug: str | None, everything: bool, yes: bool, from_now: bool, as_json: bool) -> None:
    """Allow an automation, as it is now, to run unattended.

    A script first gets a test run in the scheduler's environment, and is approved only if that completes.

    Example: auto approve wiki-health
    """
    from mdauto.scheduling import approval_request

    if everything == (slug is not None) or (everything and from_now):
        raise click.UsageError("Name an automation, or pass --all. --from-now is for one at a time.")
    workspace = options.workspace()
    if slug is not None:
        answer = _approve(workspace, approval_request.request(workspace, slug), yes, from_now, as_json)
        if answer is None:
            raise click.Abort
        if as_json:
            output.print_json(answer)
        sys.exit(0 if answer["approved"] else 1)
    answers: list[dict[str, Any]] = []
    for number, each in enumerate(waiting := approval_request.waiting(workspace), 1):
        output.say("\n" * (number > 1) + f"{number} of {len(waiting)}: {each}", to_stderr=as_json)
        try:
            asked = approval_request.request(workspace, each)
        except AutoError as error:  # one that is invalid must not keep the others waiting
            output.say(str(error), "red", to_stderr=True)
            answers.append({"slug": each, "approved": False, **error.to_json()})
        else:
            answers += filter(None, [_approve(workspace, asked, yes, False, as_json)])
    if as_json:
        output.print_json(answers)
    elif waiting:
        output.say(f"\nApproved {sum(each['approved'] for each in answers)} of {len(waiting)}.")
    else:
        output.say("Nothing waits for an approval.")
    sys.exit(0 if all(each["approved"] for each in answers) else 1)


def _approve(workspace: Workspace, asked: "Request", yes: bool, from_now: bool, as_json: bool) -> dict[str, Any] | None:
    """Show a request, ask, and grant it. Return what `--json` prints, or None if the person says no."""
    from mdauto.builder import proof as proofs
    from mdauto.cli import summary
    from mdauto.scheduling import approval_request

    tested = proofs.of(workspace, asked.slug)
    asked = asked._replace(notes=[note for note in asked.notes if not (from_now and "--from-now" in note)])
    if not (as_json and yes):
        _show_request(asked, to_stderr=as_json)
        if tested:
            _show_proof(tested, to_stderr=as_json)
    if not yes and (from_now or asked.state != ApprovalState.APPROVED):
        if not sys.stdin.isatty():
            raise AutoError(f"{asked.slug} is not approved, since there is no terminal to ask on.", "Pass --yes.")
        if not click.confirm("Approve it?", err=True):
            return None
    with options.working() as observer:
        approved, proof = approval_request.grant(workspace, asked, observer, skip_backlog=from_now)
    if not as_json:
        if proof:
            summary.show(workspace, proof)
        verdict = "is approved." if approved else "is not approved, since its proving run did not complete."
        output.say(f"{asked.slug} {verdict}", "green" if approved else "red")
    shown = {key: value for key, value in asked._asdict().items() if key not in ("subject", "state")}
    return shown | {"approved": approved, "proof": tested, "proving_run": proof.to_json() if proof else None}


def _slot_line(slot: datetime) -> str:
    """Return the line for a future slot. It is in the schedule's own zone, so that it reads as the schedule does."""
    return f"  {slot:%a %Y-%m-%d %H:%M %z}  in {clock.span((slot - clock.now()).total_seconds())}"


def _show_request(asked: "Request", *, to_stderr: bool) -> None:
    say = partial(output.say, to_stderr=to_stderr)
    phrases = {
        ApprovalState.NEVER: "has not been approved before",
        ApprovalState.CHANGED: "has changed since it was approved",
    }
    say(f"{asked.title} ({asked.slug}) {phrases.get(asked.state, 'is as you approved it')}.\n")
    for line in asked.diff.splitlines():
        say(line, output.DIFF_COLOURS.get(line[:1]))
    say("\n" * bool(asked.diff) + ("It may:" if "change" in asked.may else "It changes no page. It may:"))
    for what, things in asked.may.items():
        say(f"  {what}: {'; '.join(things)}")
    say(f"It runs {asked.in_english}{', next on:' if asked.next else '.'}")
    for slot in asked.next:
        say(_slot_line(datetime.fromisoformat(slot)))
    for note in asked.notes:
        say(note)
    for warning in asked.warnings:
        say(f"Warning: {warning}", "yellow")


def _show_proof(found: dict[str, Any], *, to_stderr: bool) -> None:
    say = partial(output.say, to_stderr=to_stderr)
    origin = f"The proof of the {found['by']} {found['id']}, from {output.when(found['at'])},"
    if not found["current"]:
        say(f"\n{origin} is out of date: {markup.some(found['changed'])} changed since.", "yellow")
        return
    say(f"\n{origin} is of these very files. They passed in round {len(found['mended']) + 1}:")
    for trial in found["trials"]:
        how = ["sandboxed" if trial["sandboxed"] else "not sandboxed", *(["with the network"] * trial["network"])]
        say(f"  {trial['kind']} ({trial['name']}): {', then '.join(trial['results'])}; {', '.join(how)}")
    show_quality(found["quality"], to_stderr=to_stderr)
