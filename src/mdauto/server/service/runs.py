"""Reading and stopping runs. `run` is an id, or a unique start of one."""

import posixpath
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.run import marks, report
from mdauto.run.review import blame, printed, queries
from mdauto.server.service import jobs, private_runs, tickets
from mdauto.server.service.caller import Caller, require_admin, require_automation, require_change, sees, visible_slugs
from mdauto.server.service.errors import Conflict, NotFound
from mdauto.vocabulary import Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git import commits
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

MAX_PAGE_SIZE = 500
_STOP_TIMEOUT = 30.0


@dataclass
class RunPage:
    """One page of the runs that have ended, newest first. Pass `next` as `before` for the following page."""

    runs: list[Receipt]
    next: str | None
    under_way: list[Receipt]  # running, or waiting to land


@dataclass(kw_only=True, repr=False)
class RunDetails(Receipt):
    """A run's receipt with its texts, as `auto show --json` gives it, and the names of its `attachments`."""

    notes: str
    report: str
    diff: str
    refused_diff: str
    attachments: list[str]


def get_run(workspace: Workspace, caller: Caller, run: str) -> Receipt:
    """Return a run's receipt so far. The status is `running` from the moment that it is started."""
    receipt = tickets.find(workspace, run) if re.fullmatch("[0-9a-f]{1,64}", run) else None
    if receipt is None or not sees(workspace, caller, receipt.slug):
        raise NotFound(f"There is no run {run[:64]!r}.")
    return private_runs.as_seen_by(workspace, caller, receipt)


def find_run(workspace: Workspace, caller: Caller, name: str) -> Receipt:
    """Return the run that `name` stands for: its id, a slug for that automation's latest report, or a commit's id."""
    if name in workspace.catalog.slugs():
        return latest_run(workspace, caller, name)
    with suppress(NotFound):
        return get_run(workspace, caller, name)
    with suppress(AutoError):  # its words may name runs that the caller must not see
        if re.fullmatch("[0-9a-f]{7,64}", name) and (found := queries.of_commit(workspace, name)):
            return get_run(workspace, caller, found.run)
    raise NotFound(f"There is no run {name[:64]!r}.")


def latest_run(workspace: Workspace, caller: Caller, slug: str) -> Receipt:
    """Return an automation's newest run that did any work, no-op or not."""
    require_automation(workspace, caller, slug)
    try:
        return private_runs.as_seen_by(workspace, caller, queries.latest(workspace, slug))
    except AutoError as none:
        raise NotFound(none.message) from None


def get_details(workspace: Workspace, caller: Caller, run: str) -> queries.Details:
    """Return a run's receipt with the report and the diff, which are untrusted text."""
    receipt = get_run(workspace, caller, run)
    return (
        queries.Details(receipt, "", "", "", "")
        if receipt.status == Status.RUNNING
        else private_runs.details(workspace, caller, receipt)
    )


def describe_run(workspace: Workspace, caller: Caller, run: str) -> RunDetails:
    """Return a run's details and the names of its attachments, as REST and MCP give them."""
    texts = get_details(workspace, caller, run)._asdict()
    receipt: Receipt = texts.pop("receipt")
    return RunDetails(**vars(receipt), **texts, attachments=list(_attachments(workspace, caller, receipt)))


def get_marks(workspace: Workspace, caller: Caller, details: queries.Details) -> dict[int, list[marks.Mark]]:
    """Return a run's claims by their line in its diff. Only an admin gets the passages, which may be private."""
    found = marks.of_run(workspace, details.receipt).marks
    return marks.in_diff(workspace, details.diff, [each for each in found if caller.sees_private or not each.source])


def blame_page(workspace: Workspace, caller: Caller, page: str) -> list[blame.Line]:
    """Return who wrote each line of a page."""
    require_admin(caller, "read pages")
    return blame.blame(workspace, page)


def get_steps(workspace: Workspace, caller: Caller, run: str) -> list[dict[str, Any]]:
    """Return the steps that a run's agent has taken so far."""
    return private_runs.steps(workspace, caller, get_run(workspace, caller, run))


def get_printed(workspace: Workspace, caller: Caller, run: Receipt) -> printed.Printed:
    """Return the end of what a running script has printed, which is untrusted text."""
    is_shown = run.status == Status.RUNNING and not private_runs.is_hidden(workspace, caller, run)
    return printed.so_far(workspace, run.run) if is_shown else printed.Printed()


def wait_for_run(workspace: Workspace, caller: Caller, run: str, seconds: float) -> Receipt:
    """Return a run's receipt as soon as it is no longer running, or as it stands after `seconds`."""
    deadline = time.monotonic() + seconds
    while (receipt := get_run(workspace, caller, run)).status == Status.RUNNING and time.monotonic() < deadline:
        time.sleep(0.1)
    return receipt


def under_way(workspace: Workspace, caller: Caller, slug: str | None = None) -> list[Receipt]:
    """Return the runs that are starting, running or waiting to land."""
    found = tickets.outstanding(workspace) + queries.running(workspace) + queries.pending(workspace)
    going = {
        run.run: run for run in found if run.status in (Status.RUNNING, Status.PENDING) and slug in (None, run.slug)
    }
    return [
        private_runs.as_seen_by(workspace, caller, run) for run in going.values() if sees(workspace, caller, run.slug)
    ]


def list_runs(
    workspace: Workspace,
    caller: Caller,
    slug: str | None = None,
    *,
    standing: str | None = None,
    until: datetime | None = None,
    limit: int = 50,
    before: str | None = None,
    grep: str | None = None,
) -> RunPage:
    """Return a page of runs, with skips and without dry runs. `before` is the last page's `next`.

    `grep` is a phrase to find in their reports, summaries and changed paths.
    """
    going, visible = under_way(workspace, caller, slug), visible_slugs(workspace, caller)
    limit = max(1, min(limit, MAX_PAGE_SIZE))
    kinds, text = private_runs.searching(workspace, caller, grep)
    found = workspace.history.anywhere(
        Kind.LISTED,
        *kinds,
        slug=slug and markup.spelt(slug),
        slugs=visible,
        text=text,
        standing=standing,
        started_until=until,
        started_before=before and markup.spelt(before),
        limit=limit + 1,
    )
    runs = [private_runs.as_seen_by(workspace, caller, run) for run in found[:limit]]
    return RunPage(runs, found[limit - 1].run if len(found) > limit else None, going)


def stop_run(workspace: Workspace, caller: Caller, run: str) -> Receipt:
    """Stop a run, wait for it to end, and return its receipt. No page changes."""
    require_change(caller)
    receipt = get_run(workspace, caller, run)
    if receipt.status != Status.RUNNING:
        raise Conflict(f"The run {receipt.run} is not running: it is {queries.standing(receipt)}.")
    return _stop(workspace, caller, receipt.run)


def stop_automation(workspace: Workspace, caller: Caller, slug: str) -> list[Receipt]:
    """Stop each run of an automation that is running, and return their receipts."""
    require_change(caller)
    require_automation(workspace, caller, slug)
    return [
        _stop(workspace, caller, run.run) for run in under_way(workspace, caller, slug) if run.status == Status.RUNNING
    ]


def _stop(workspace: Workspace, caller: Caller, run: str) -> Receipt:
    workspace.journal.folder(run).mkdir(parents=True, exist_ok=True)  # one that is starting has none yet
    workspace.journal.ask_to_stop(run)
    if (outcome := workspace.journal.read(run)) and outcome.lease:  # it has no runner that would notice
        jobs.call(workspace, caller, jobs.Task.RECOVER)
    return wait_for_run(workspace, caller, run, _STOP_TIMEOUT)


def list_attachments(workspace: Workspace, caller: Caller, run: str) -> list[str]:
    """Return the names of the files that landed beside a run's output."""
    return list(_attachments(workspace, caller, get_run(workspace, caller, run)))


def read_attachment(workspace: Workspace, caller: Caller, run: str, name: str) -> bytes:
    """Return an attachment's untrusted bytes. Only a name that the run has is looked up, so none leads elsewhere."""
    receipt = get_run(workspace, caller, run)
    if caller.sees_private and (local := report.local_attachments(workspace, receipt).get(name)):
        return local.read_bytes()
    path = _attachments(workspace, caller, receipt).get(name)
    content = commits.files_at(workspace.repo, receipt.commit, [path]).get(path) if path else None
    if content is None:
        raise NotFound(f"The run {receipt.run} has no attachment {name[:100]!r}.")
    return content


def _attachments(workspace: Workspace, caller: Caller, receipt: Receipt) -> dict[str, str]:
    """Return the workspace path of each attachment, by its name."""
    if not (receipt.commit and receipt.output) or private_runs.is_hidden(workspace, caller, receipt):
        return {}
    if receipt.bare:
        return {name: str(file) for name, file in report.local_attachments(workspace, receipt).items()}
    repo, folder = workspace.repo, posixpath.dirname(receipt.output)
    flags = ("--root", "-r", "-z", "--name-only", "--no-commit-id", "--diff-filter=A")
    added = repo.git.run("diff-tree", *flags, receipt.commit, "--", repo.full(folder)).decode(errors="replace")
    paths = [repo.relative(full) for full in added.split("\0") if full]
    own = re.compile(re.escape(receipt.output.removesuffix(".md")) + r"\.(md|\d+\.base)")
    return {path.removeprefix(f"{folder}/"): path for path in paths if not own.fullmatch(path)}
