"""The two hidden commands that the GitHub workflow calls. They print GitHub's workflow commands."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import click

from mdauto import markup
from mdauto.cli import options, output
from mdauto.vocabulary import Reason, Status


@click.command("github-due", hidden=True)
@click.argument("outputs", type=click.File("a"))
@click.argument("jobs", nargs=-1)
def list_due(outputs: TextIO, jobs: tuple[str, ...]) -> None:
    """Give each of the workflow's jobs its matrix."""
    from mdauto.run import syncing
    from mdauto.scheduling.backends.github.needs import matrices
    from mdauto.tick import Agenda

    workspace = options.workspace()
    with options.working() as observer:
        syncing.sync(workspace, observer)  # a failure must not pass for a day with nothing due
        tick = Agenda(workspace, observer)
        slugs = [request.slug for request in tick.decide_and_record()[0]]
    for invalid in tick.invalid:
        _annotate("warning", str(invalid))
    for job, matrix in matrices(workspace, slugs, jobs, lambda text: _annotate("warning", text)).items():
        output.say(f"{job}: {', '.join(each['slug'] for each in matrix)}")
        outputs.write(f"{job}={json.dumps(matrix)}\n")


@click.command("github-run", hidden=True)
@click.argument("slug")
@click.argument("workflow_run")
def run_due(slug: str, workflow_run: str) -> None:
    """As `auto run SLUG --due`, but it fails only if the job should be red."""
    from mdauto.cli import summary
    from mdauto.health.run_notice import notify_of_run
    from mdauto.run import held
    from mdauto.scheduling.unattended import run_if_due
    from mdauto.workspace.db.follow_ups import PUBLICATIONS

    workspace = options.workspace()
    with _as_plain_text():
        with options.working() as observer:
            receipt = run_if_due(workspace, slug, observer, f"github-{workflow_run}", notify=False)
            notify_of_run(workspace, receipt, observer)
        summary.show(workspace, receipt)
    unpublished = list(PUBLICATIONS.all(workspace.database).values())  # no later command will try them: the runner goes
    for each in unpublished:
        why = each.error or f"Apply the patch that is attached to the run: auto show {each.job['run']}"
        level = "warning" if receipt.status == Status.HELD else "error"
        _annotate(level, f"{slug}: the pull request was not opened, and this runner cannot open it later. {why}")
    if receipt.status == Status.HELD and held.local_file(workspace, receipt.run).exists():
        _annotate("warning", f"{slug} is held, and its patch is lost with this runner: it may not be pushed.")
    elif receipt.status == Status.HELD:
        _annotate("notice", f"{slug} is held for review: auto show {receipt.run}")
    elif receipt.is_blocked:
        _annotate("warning", f"{slug} was blocked. {receipt.summary}")
    elif receipt.status in (Status.FAILED, Status.PENDING) or receipt.reason == Reason.OFFLINE:
        _annotate("error", f"{slug}: {receipt.verdict}. {receipt.summary or ''}")
        sys.exit(1)
    if unpublished and receipt.status != Status.HELD:
        sys.exit(1)


def _annotate(level: str, text: str) -> None:
    """Print an annotation, which GitHub shows in the workflow run's summary."""
    output.say(f"::{level}::{markup.one_line(text, 600).replace('%', '%25')}")


@contextmanager
def _as_plain_text() -> Iterator[None]:
    """Turn workflow commands off meanwhile, so that a run cannot print lines such as `::error::`."""
    resume = os.urandom(16).hex()
    output.say(f"::stop-commands::{resume}")
    try:
        yield
    finally:
        output.say(f"::{resume}::")
