"""The earlier runs that count for a new one: the branch's, and those that are on their way to it."""

from dataclasses import replace

from mdauto import files
from mdauto.workspace.db import sync
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.repository import Head
from mdauto.workspace.record import outputs, pruned, renames
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import DecisionRecord, Receipt, Reverted
from mdauto.workspace.scan import records_in
from mdauto.workspace.workspace import Workspace


def with_key(workspace: Workspace, slug: str, key: str) -> list[Receipt]:
    """Return the landed runs that have used a key, newest first. One that the branch has lost has freed it."""
    workspace.history.refresh()
    found = [*reversed(ahead(workspace, slug)), *workspace.history.landed(slug=slug, key=key)]
    renamed = renames.on_disk(workspace.root)
    for run in pruned.keyed_runs(files.read(workspace.root / outputs.PRUNED) or b""):
        found += [replace(run, slug=renames.name_now(renamed, run.slug, run.started_at))] if run.key == key else []
    return [run for run in found if (run.slug, run.key) == (slug, key)]


def pending(workspace: Workspace, slug: str, branch: str | None, own: str | None = None) -> list[Outcome]:
    """Return an automation's finished runs that wait to land where a run on this branch would, oldest first."""
    return [
        outcome
        for outcome in workspace.journal.outcomes(but=own)
        if (outcome.receipt.slug, outcome.stage, outcome.receipt.dry_run) == (slug, "finished", False)
        and (None in (branch, outcome.branch) or outcome.branch == branch)
    ]


def tips_ahead(workspace: Workspace, head: Head) -> list[str]:
    """Return the remote's tip, where this clone may be behind it, and the branch that a detached HEAD has left."""
    branch = head.branch or workspace.repo.branch_left()
    tips = [None if head.branch else branch, remote_tip(workspace, branch)]
    return [tip for tip in tips if tip and tip != head.commit]


def remote_tip(workspace: Workspace, branch: str | None) -> str | None:
    """Return a synced branch's commit on the remote, as last seen."""
    if not (branch and workspace.settings.sync):
        return None
    return sync.TIPS.get(workspace.database, f"{workspace.settings.sync.remote}/{branch.removeprefix('refs/heads/')}")


def _reverted_only_here(workspace: Workspace, head: Head) -> list[Receipt]:
    """Return the pushed runs whose revert is not pushed. A new run lands beside them on the remote."""
    tip = remote_tip(workspace, head.branch)
    if not (tip and head.commit) or tip == head.commit:
        return []
    is_pushed: dict[str, bool] = {}  # only then is its revert the first that the unpushed commits say of it
    for record in records_in(workspace.repo, head.commit, f"^{tip}").records:
        if record.decision is None:
            is_pushed.setdefault(record.run, isinstance(record, Reverted))
    gone = {run for run in is_pushed if is_pushed[run] and not workspace.history.landed(run=run)}
    return workspace.history.anywhere(runs=gone)[::-1] if gone else []


def ahead(workspace: Workspace, slug: str, head: Head | None = None) -> list[Receipt]:
    """Return an automation's runs that HEAD lacks for now, oldest first."""
    repo, head = workspace.repo, head or workspace.repo.head()
    commit, revisions = head.commit, tips_ahead(workspace, head)
    runs: dict[str, Receipt] = {}
    try:
        runs |= {run.run: run for run in _reverted_only_here(workspace, head)}
        for record in records_in(repo, *revisions, f"^{commit}").records if revisions and commit else ():
            if isinstance(record, Receipt):
                runs[record.run] = record
            elif isinstance(record, DecisionRecord):
                for run in [runs[record.run]] if record.run in runs else workspace.history.landed(run=record.run):
                    runs[run.run] = replace(run, decision=record.decision)
            elif record.decision is None:
                runs.pop(record.run, None)
    except GitError:  # the remote's history was rewritten, and its old tip collected
        return []
    return [run for run in runs.values() if run.slug == slug]
