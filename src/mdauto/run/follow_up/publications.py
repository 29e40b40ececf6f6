"""The pull requests that landed runs have yet to open in other repositories."""

from mdauto import files, locks, markup
from mdauto.errors import AutoError
from mdauto.integrations import secrets
from mdauto.run.request import Observer
from mdauto.vocabulary import Decision, Status
from mdauto.workspace.db.follow_ups import PUBLICATIONS, PublishJob
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import KEPT_LOCAL, Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.sync import outbox
from mdauto.workspace.workspace import Workspace


def enqueue(workspace: Workspace, outcome: Outcome, *, released: bool) -> None:
    """Enqueue a landed run's pull requests. Those that are not `released` wait for a decision or a sync."""
    if not outcome.publications:
        return
    from mdauto.run.repos import other_repos

    receipt, withheld = outcome.receipt, outcome.withheld
    # Accepting a message's run publishes its report. Nothing publishes any other private one.
    is_public = not outcome.is_bare or bool(withheld and withheld["only_message"] and receipt.status == Status.HELD)
    summary, report = (receipt.summary, outcome.report) if is_public else (None, KEPT_LOCAL)
    for number, publication in enumerate(outcome.publications):
        patch = workspace.journal.folder(receipt.run) / f"publication-{number}.patch"
        unmasked = files.read(other_repos.unmasked_patch(patch.parent, publication["patch"]))
        files.replace(patch, unmasked or outcome.attachments[publication["patch"]])
        job = PublishJob(
            repo=publication["repo"],
            base=publication["base"],
            patch=patch.name,
            run=receipt.run,
            branch=other_repos.branch_of(outcome),
            title=markup.one_line(summary or outcome.contract["title"], 72),
            body=f"{report[:30_000]}\n\nFrom the run `{receipt.run}` of `{receipt.slug}`.",
            token=other_repos.token_name(outcome.contract["secrets"]),
            timeout=outcome.contract["timeout"],
            released=released,
        )
        PUBLICATIONS.enqueue(workspace.database, f"{receipt.run}/{number}", job)


def _jobs_of(workspace: Workspace, run: str) -> dict[str, PublishJob]:
    return {key: each.job for key, each in PUBLICATIONS.all(workspace.database).items() if each.job["run"] == run}


def release(workspace: Workspace, run: str) -> None:
    for key, job in _jobs_of(workspace, run).items():
        PUBLICATIONS.update(workspace.database, key, job | {"released": True})


def cancel(workspace: Workspace, run: str) -> bool:
    """Drop a run's pull requests, and return whether it had any."""
    jobs = _jobs_of(workspace, run)
    for key in jobs:
        PUBLICATIONS.remove(workspace.database, key)
    return bool(jobs)


def follow_remote(workspace: Workspace, landed_again: Receipt) -> None:
    """Take over how a run stands on the remote, which the branch here may not show for a while."""
    if landed_again.status == Status.HELD:
        for key, job in _jobs_of(workspace, landed_again.run).items():
            PUBLICATIONS.update(workspace.database, key, job | {"held": True})
    elif landed_again.duplicate_of:
        cancel(workspace, landed_again.run)


def publish_due(workspace: Workspace, observer: Observer) -> None:
    """Open each pull request that is released and due."""
    database = workspace.database
    if not PUBLICATIONS.all(database):
        return
    with locks.wait_for(workspace.local / "publishing"):
        if workspace.settings.sync:
            _follow_history(workspace)
        for key, each in PUBLICATIONS.all(database).items():
            if not (each.job["released"] and each.is_due):
                continue
            observer.stage(f"Pushing {each.job['branch']}")
            try:
                result = _publish(workspace, each.job)
            except AutoError as error:
                observer.warn(f"{each.job['branch']} is not published yet, and will be tried again later. {error}")
                PUBLICATIONS.postpone(database, key, str(error))
            else:
                PUBLICATIONS.remove(database, key)
                observer.tell(f"Pull request: {result}" if result.startswith(("https://", "http://")) else result)


def _follow_history(workspace: Workspace) -> None:
    """Release a pull request once the remote has its run, and follow a decision that any machine made."""
    workspace.history.refresh()
    for key, (job, *_) in PUBLICATIONS.all(workspace.database).items():
        for run in workspace.history.landed(run=job["run"]):
            is_held = run.status == Status.HELD or job.get("held")
            released = run.decision == Decision.ACCEPTED or not (is_held or run.run in outbox.runs(workspace))
            is_partial = any(each.remarks.partial for each in workspace.history.decision_records(run.run))
            if run.decision == Decision.REJECTED or is_partial or (run.duplicate_of and not is_held):
                PUBLICATIONS.remove(workspace.database, key)
            elif released != job["released"]:
                PUBLICATIONS.update(workspace.database, key, job | {"released": released})


def _publish(workspace: Workspace, job: PublishJob) -> str:
    from mdauto.run import repos

    return repos.publish(
        repos.Repo(*job["repo"]),
        workspace=workspace.root,
        cache=pool.repos_cache(),
        patch=(workspace.journal.folder(job["run"]) / job["patch"]).read_bytes(),
        token=secrets.resolve([job["token"]])[job["token"]] if job["token"] else None,
        base=job["base"],
        branch=job["branch"],
        title=job["title"],
        body=job["body"],
        timeout=job["timeout"],
    )
