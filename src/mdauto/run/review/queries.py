"""Finding runs, and all that is known about one."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from mdauto import clock, files, markup
from mdauto.errors import AutoError
from mdauto.run import held, report
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git import patch
from mdauto.workspace.journal import REFUSED_PATCH, STEPS
from mdauto.workspace.record import trailers
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Details(NamedTuple):
    receipt: Receipt
    notes: str
    report: str
    diff: str
    refused_diff: str


def known_slug(workspace: Workspace, typed: str) -> str:
    """Return the slug that was meant, of an automation that has a contract or has had a run. Raises AutoError."""
    slug = markup.spelt(typed)  # SQLite takes no stray bytes
    if workspace.history.anywhere(slug=slug, limit=1) or any(run.slug == slug for run in pending(workspace)):
        return slug
    return workspace.catalog.known(slug)


def pending(workspace: Workspace) -> list[Receipt]:
    unlanded = (_unlanded(workspace, outcome) for outcome in workspace.journal.outcomes())
    return [receipt for receipt in unlanded if receipt.status == Status.PENDING and not receipt.dry_run]


def running(workspace: Workspace) -> list[Receipt]:
    unlanded = (_unlanded(workspace, outcome) for outcome in workspace.journal.outcomes())
    return [receipt for receipt in unlanded if receipt.status == Status.RUNNING]


def _unlanded(workspace: Workspace, outcome: Outcome) -> Receipt:
    if outcome.lease or workspace.journal.is_claimed(outcome.receipt.run):
        return replace(outcome.receipt, status=Status.RUNNING, reason=None, summary=None, finished=None)
    return outcome.as_pending()


def find(workspace: Workspace, prefix: str) -> Receipt:
    """Return the run whose id starts so, landed or not."""
    prefix = markup.spelt(prefix).strip().lower()
    if not re.fullmatch("[0-9a-f]+", prefix) and prefix in workspace.catalog.slugs():
        raise AutoError(
            f"{prefix} is an automation, not a run.", f"`auto history {prefix}` lists its runs and their ids."
        )
    run = workspace.journal.find(prefix)
    outcome = workspace.journal.read(run) if run else None
    return _unlanded(workspace, outcome) if outcome else report.in_full(workspace, workspace.history.find(prefix))


def latest(workspace: Workspace, slug: str) -> Receipt:
    """Return an automation's newest run that did any work, no-op or not. Raises AutoError if it has had none."""
    history, now = workspace.history, clock.now() + clock.SLACK
    waiting = [run for run in reversed(pending(workspace)) if run.slug == slug]
    found = (
        waiting
        or history.landed(Kind.MAY_COST, slug=slug, started_until=now, limit=1)
        or history.landed(slug=slug, limit=1)
        or [run for run in running(workspace) if run.slug == slug]
    )
    if not found:
        raise AutoError(f"{slug} has not run yet, so it has no report.", f"`auto run {slug}` runs it.")
    return report.in_full(workspace, found[0])


def resolve(workspace: Workspace, name: str) -> Receipt:
    """Return the run that a person means: an automation's latest, the one whose id starts so, or a commit's."""
    name = markup.spelt(name).strip()
    try:
        slug = known_slug(workspace, name)
    except AutoError as unknown:
        no_slug = unknown
    else:
        return latest(workspace, slug)
    is_id = bool(re.fullmatch("[0-9a-f]*", name.lower()))
    if is_id and (workspace.journal.find(name.lower()) or workspace.history.anywhere(run_prefix=name.lower(), limit=1)):
        return find(workspace, name)
    if found := of_commit(workspace, name):
        return found
    if is_id:
        return find(workspace, name)
    raise AutoError(f"There is no run, automation or commit {markup.one_line(name, 100)!r}.", no_slug.fix)


def of_commit(workspace: Workspace, revision: str) -> Receipt | None:
    """Return the run that a commit holds or decides on, or None if this names no commit. Raises AutoError."""
    git = workspace.repo.git
    asked = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    commit = git.line(*asked, ok=(0, 1, 128)) if revision.isprintable() else ""
    if not re.fullmatch("[0-9a-f]+", commit):
        return None
    runs = [run.run for run in workspace.history.anywhere(commit=commit)]
    if not runs:  # a rebase or a sync has given the run another commit
        keys = f"key={trailers.RUN},key={trailers.DECISION}"
        runs = git.line("log", "-1", f"--format=%(trailers:{keys},valueonly)", commit, "--").split()
    if not runs:
        raise AutoError(f"The commit {commit[:12]} holds no run.", f"`git show {commit[:12]}` shows it.")
    if len(runs) > 1:
        raise AutoError(f"The commit {commit[:12]} holds several runs: {markup.some(runs, 20)}.", "Name one of them.")
    return find(workspace, runs[0])


def status_word(receipt: Receipt) -> str:
    """Return a run's verdict as a list of runs gives it."""
    if (receipt.status, receipt.reason) == (Status.SKIPPED, Reason.PAUSED):
        return "paused"
    return "report" if receipt.is_report else receipt.verdict


def standing(receipt: Receipt, *, in_a_list: bool = False) -> str:
    marks = (
        receipt.decision or (receipt.superseded_by and f"superseded by {receipt.superseded_by}"),
        "duplicate" if receipt.duplicate_of else "test run" if receipt.test else None,
        "dry run" if receipt.dry_run else None,
    )
    return ", ".join([status_word(receipt) if in_a_list else receipt.verdict, *filter(None, marks)])


def awaiting_decision(workspace: Workspace) -> list[Receipt]:
    """Return held runs, newest first, less those that are superseded or whose comparison is decided."""
    found = workspace.history.landed(Kind.AWAITS_DECISION)
    if not any(run.comparison for run in found):
        return found
    accepted = workspace.history.landed(Kind.ACCEPTED)
    picked = {run.comparison for run in accepted if run.comparison}
    return [run for run in found if run.comparison not in picked]


def details(workspace: Workspace, receipt: Receipt) -> Details:
    """Return a run's notes, report and diffs."""
    outcome = None if receipt.commit else workspace.journal.read(receipt.run)
    if outcome:
        notes, text = "\n\n".join(filter(None, [outcome.waiting, *outcome.notes])), outcome.report
    else:
        notes, text = report.split(report.body_of(workspace, receipt, private_too=True))
    if receipt.status == Status.HELD and (receipt.decision or receipt.dry_run or receipt.superseded_by):
        notes = notes.partition("\n\n")[2]  # its headline asks for a decision
    if receipt.superseded_by and not receipt.decision:
        notes = f"**Superseded** by the run {receipt.superseded_by}, which covers its changes.\n\n{notes}"
    try:
        diff = _diff(workspace, receipt, outcome)
    except AutoError as error:
        diff, notes = b"", f"{notes}\n\n{error}"
    refused = files.read(workspace.journal.folder(receipt.run) / REFUSED_PATCH) or b""
    return Details(receipt, notes.strip(), text, markup.decode(diff), markup.decode(refused))


def _diff(workspace: Workspace, receipt: Receipt, outcome: Outcome | None) -> bytes:
    if outcome:
        return patch.make(workspace.repo, outcome.proposed)
    if receipt.dry_run:
        return files.read(held.local_file(workspace, receipt.run)) or b""
    if receipt.status == Status.PROMOTED:
        from mdauto.run.review.landed import landed_changes  # it needs GitPython

        return patch.make(workspace.repo, landed_changes(workspace, receipt).pages)
    return held.patch_of(workspace, receipt)


def steps(workspace: Workspace, receipt: Receipt) -> list[dict[str, Any]]:
    """Return an agent's recorded steps, less a line that a killed runner left half written."""
    lines = (files.read(workspace.journal.folder(receipt.run) / STEPS) or b"").split(b"\n")[:-1]
    found = []
    for line in lines:
        with suppress(ValueError, TypeError):  # a damaged line hides no other
            found.append({**json.loads(line)})
    return found


def transcripts(workspace: Workspace, receipt: Receipt) -> list[str]:
    folder = workspace.journal.folder(receipt.run)
    return [str(file) for file in sorted(folder.glob("[0-9]*")) if file.stat().st_size]
