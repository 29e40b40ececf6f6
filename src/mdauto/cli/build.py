"""`auto build` and `auto repair`, in which an agent writes or mends an automation."""

import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from mdauto import markup
from mdauto.cli import completion, options, output
from mdauto.cli.options import json_option
from mdauto.errors import AutoError, InvalidFile
from mdauto.workspace.build_state import CONSENTS, Build, BuildStatus, ConsentKind
from mdauto.workspace.db.proofs import Point
from mdauto.workspace.workspace import Workspace

_EXIT_CODES = {BuildStatus.DONE: 0, BuildStatus.WAITING: 3, BuildStatus.STALLED: 75, BuildStatus.STOPPED: 75}
_agent = click.option("--agent", help="Use this agent.")
_model = click.option("--model", help="Use this model.")
_network = click.option(
    "--allow-network/--no-network", "network", default=None, help="Whether drafted code may use the network."
)
_unsandboxed = click.option(
    "--allow-unsandboxed", "unsandboxed", is_flag=True, help="Run drafted code even where no sandbox works."
)


@click.command("build")
@click.argument("words", nargs=-1, metavar="SENTENCE")
@click.option("--resume", is_flag=True, help="Go on with the build whose id is given, or the newest unfinished one.")
@click.option("--answer", "answers", multiple=True, help="With --resume: one for each question, in order.")
@click.option("--stop", is_flag=True, help="Stop the build whose id is given, or the newest that is running.")
@click.option("--discard", metavar="ID", help="Stop a build, and delete its record and its draft.")
@click.option("--list", "listing", is_flag=True, help="List the builds on this machine.")
@_agent
@_model
@_network
@_unsandboxed
@json_option
def build_command(
    words: tuple[str, ...],
    resume: bool,
    answers: tuple[str, ...],
    stop: bool,
    discard: str | None,
    listing: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Have an agent turn a sentence into a tested automation.

    It does not run unattended until you approve it.

    Exits 0 when it is built, 1 if it failed or is a duplicate, 3 if it waits for you, and 75 if it stalled or
    was stopped.

    Example: auto build "keep a page of our competitors' prices"
    """
    from mdauto.builder import builds, steps

    workspace, text = options.workspace(), " ".join(words)
    if listing:
        _show_builds(builds.listed(workspace), as_json)
        return
    if [resume, stop, discard is not None].count(True) > 1:
        raise click.UsageError("Give only one of --resume, --stop and --discard.")
    if stop or discard is not None:
        ended = builds.stop(workspace, text or None) if discard is None else builds.discard(workspace, discard)
        if as_json:
            output.print_json(ended.view())
        else:
            output.say(f"Build {ended.id}: {f'{ended.status}. Next: {ended.next_step}' if stop else 'discarded.'}")
        return
    if answers and not resume:
        raise click.UsageError("--answer goes with --resume.")
    if resume:
        build = builds.amend(workspace, text or None, answers=answers, **choices)
    else:
        build = builds.create(workspace, text, **choices)
    while True:
        with options.working() as observer:
            build = steps.advance(workspace, build.id, observer)
        if build.status != BuildStatus.WAITING or not sys.stdin.isatty() or not (replies := _ask(build)):
            _show_and_exit(build, as_json)
        builds.amend(workspace, build.id, **replies)


def _ask(build: Build) -> dict[str, Any]:
    """Ask what a build waits for, and return the replies, or nothing if the person would rather not go on."""
    if build.consent is None:
        return {"answers": [click.prompt(question, err=True) for question in build.questions]}
    agreed = click.confirm(f"{build.message} {CONSENTS[build.consent]}", err=True)
    return {build.consent: agreed} if agreed or build.consent == ConsentKind.NETWORK else {}


def _show_builds(listed: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        output.print_json(listed)
    elif listed:
        rows = [[each["id"], output.when(each["started"]), each["status"], each["request"]] for each in listed]
        output.table(("Build", "Started", "Status", "Request"), rows)
    else:
        output.say("There has been no build on this machine.")


def _show_and_exit(build: Build, as_json: bool) -> NoReturn:
    if as_json:
        output.print_json(build.view())
    else:
        colour = {BuildStatus.DONE: "green", BuildStatus.FAILED: "red"}.get(build.status, "yellow")
        output.say(f"Build {build.id}: {build.status}. {build.message}", colour)
        for line in [*build.questions, *(build.faults if build.status == BuildStatus.FAILED else ())]:
            output.say(f"  - {markup.one_line(line, 400)}")
        if build.status == BuildStatus.DONE:
            show_quality(build.quality)
        output.say(f"Next: {build.next_step}")
    sys.exit(_EXIT_CODES.get(build.status, 1))


@click.command("repair")
@click.argument("slug", shell_complete=completion.slugs)
@_agent
@_model
@_network
@_unsandboxed
@click.option("--auto", "automatic", is_flag=True, hidden=True)
@json_option
def repair_command(
    slug: str, network: bool | None, unsandboxed: bool, automatic: bool, as_json: bool, **choices: Any
) -> None:
    """Have an agent mend an automation, and hold the tested fix.

    Exits 3 with a fix for you to accept or reject, and 1 without one.

    Example: auto repair release-watch
    """
    from mdauto.builder import repair
    from mdauto.cli import summary

    if automatic and (network or unsandboxed):
        raise click.UsageError("A repair that starts by itself takes no consent.")
    workspace, given = options.workspace(), {"network": network, "unsandboxed": unsandboxed or None}
    if sys.stdin.isatty() and not automatic:
        for consent in repair.consents_wanted(workspace, slug):
            if given[consent] is None:
                given[consent] = click.confirm(CONSENTS[consent], err=True)
    wishes = repair.RepairOptions(network=bool(given["network"]), unsandboxed=bool(given["unsandboxed"]), **choices)
    with options.working() as observer:
        receipt = repair.repair(workspace, slug, wishes, observer, automatic=automatic)
    summary.show_and_exit(workspace, receipt, as_json)


def validate_quality(workspace: Workspace, slugs: Sequence[str], as_json: bool) -> NoReturn:
    """Run `auto validate --quality`. It exits 0 only if every point passed, and 2 for an invalid file."""
    from mdauto.builder import assessing, quality
    from mdauto.run.validate import validate

    found = validate(workspace, slugs)
    if found.problems:
        raise InvalidFile(found.problems)
    if not found.checked:
        raise AutoError(output.NO_AUTOMATIONS)
    with options.working() as observer:
        marks = {slug: assessing.assess(workspace, slug, observer) for slug in found.checked}
    listed = [{"slug": slug, "ok": quality.is_met(points), "points": points} for slug, points in marks.items()]
    ok = all(each["ok"] for each in listed)
    if as_json:
        output.print_json({"ok": ok, "automations": listed})
    for slug, points in {} if as_json else marks.items():
        output.say(f"{slug}:")
        show_quality(points)
    sys.exit(0 if ok else 1)


def show_quality(points: Sequence[Point], *, to_stderr: bool = False) -> None:
    """Print one line for each point of the quality bar."""
    for point in points:
        word, colour = {True: ("pass", "green"), False: ("FAIL", "red"), None: ("open", "yellow")}[point["passed"]]
        by = {"code": "code-checked", "model": "model-judged", None: "not judged"}[point["by"]]
        output.say(f"  {word}  {point['title']} ({by}). {point['why']}".rstrip(), colour, to_stderr=to_stderr)
