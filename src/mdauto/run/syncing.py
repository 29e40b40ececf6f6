"""Where a run meets the other machines: a sync before and after it, and a claim on its slot or key."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple, Unpack

from mdauto import clock, locks
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import budget, earlier_runs
from mdauto.run.follow_up import publications
from mdauto.run.land import land_again
from mdauto.run.request import Observer, RunRequest
from mdauto.run.skips import Skip
from mdauto.vocabulary import Reason, RunTrigger
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.db.sync import CLAIM_REFUSED, LAST, LastSync
from mdauto.workspace.git import commits
from mdauto.workspace.git.command import GitError
from mdauto.workspace.landing import restoring
from mdauto.workspace.landing.edits import Busy
from mdauto.workspace.record import renames
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.sync import claims, outbox
from mdauto.workspace.sync.exchange import Exchange, Synced
from mdauto.workspace.sync.remote import TIMEOUT, Offline, Remote
from mdauto.workspace.workspace import Workspace

_TIME_TO_LAND = 300


def last(workspace: Workspace) -> LastSync:
    return LAST.get(workspace.database) or {"number": 0}


def refused_claim(workspace: Workspace) -> str | None:
    """Return why the remote refused the last claim. A sync that goes well says nothing about that."""
    return CLAIM_REFUSED.get(workspace.database)


def is_all_pushed(workspace: Workspace) -> bool:
    """Return whether a commit that lands now would reach the other machines at once, as far as the last sync tells."""
    if not workspace.settings.sync:
        return True
    return not last(workspace).get("error") and _remote(workspace).tip() == workspace.repo.head().commit


def sync(workspace: Workspace, observer: Observer, timeout: float = TIMEOUT) -> Synced:
    """Sync now, or raise AutoError if this clone's runs could not go out."""
    with _sync_lock(workspace):
        return _sync(workspace, observer, timeout)


def attempt(workspace: Workspace, observer: Observer) -> None:
    """Sync, and warn of a failure the first time. After that the audit reports it."""
    before = last(workspace)
    with _sync_lock(workspace):
        # Of runs that wait here together, one syncs for all. The first sync to end may have begun too early.
        if (now := last(workspace))["number"] >= before["number"] + (1 if now.get("offline") else 2):
            workspace.reread()
            workspace.history.refresh()
            return
        with suppress(AutoError, OSError):
            _sync(workspace, observer, TIMEOUT)
    for trouble in ("error", "behind"):
        if (said := last(workspace).get(trouble)) and not now.get(trouble):
            observer.warn(str(said))


class SessionSync(NamedTuple):
    """What a session asks of the remote."""

    workspace: Workspace
    observer: Observer

    def attempt(self) -> None:
        attempt(self.workspace, self.observer)

    def claim(self, contract: Contract, request: RunRequest, undo: ExitStack) -> bool:
        _wait_if_renamed_there(self.workspace, contract)
        return _claim(self.workspace, contract, request, self.observer, undo)

    def as_it_stands(self, receipt: Receipt) -> Receipt:
        if outbox.read(self.workspace, receipt.run):
            self.observer.warn(f"The run {receipt.run} has landed here only. The next tick or `auto sync` pushes it.")
        return next(iter(self.workspace.history.landed(run=receipt.run)), receipt)


def _sync_lock(workspace: Workspace) -> locks.Lock:
    return locks.wait_for(workspace.repo.common_dir / "auto" / "syncing")


def _sync(workspace: Workspace, observer: Observer, timeout: float) -> Synced:
    observer.stage("Syncing")
    try:
        again = partial(land_again.composed, workspace, observer)
        synced = Exchange(workspace, _remote(workspace, timeout), again).execute()
    except (AutoError, OSError) as error:
        _note_failure(workspace, error)
        raise
    _note(workspace, behind=synced.behind)
    for run in synced.landed_again:
        publications.follow_remote(workspace, run)
    for sentence in (*synced.dropped, *restoring.restore(workspace)):
        observer.warn(sentence)
    return synced


def _remote(workspace: Workspace, timeout: float = TIMEOUT) -> Remote:
    if workspace.settings.sync is None:
        raise AutoError("This workspace is not synced.", "Add `sync: {remote: origin}` to auto.yaml.")
    return Remote(workspace, workspace.settings.sync, timeout)


def _note(workspace: Workspace, **facts: Unpack[LastSync]) -> None:
    number = last(workspace)["number"] + 1
    LAST.set(workspace.database, LastSync(number=number, at=clock.stamp(clock.now())) | facts)


def _note_failure(workspace: Workspace, error: Exception) -> None:
    since = last(workspace).get("since") or clock.stamp(clock.now())
    _note(
        workspace,
        error=str(error),
        offline=isinstance(error, Offline),
        passing=isinstance(error, Offline | Busy),
        since=since,
    )


def refuse_unless_free(workspace: Workspace, contract: Contract, request: RunRequest) -> None:
    """Raise Skip if the last sync shows that the slot or key could not be claimed."""
    if error := last(workspace).get("error"):
        _wait_unless_pinned(workspace, contract, error)
    ref = claims.ref_for(workspace, contract.slug, request.slot, request.key)
    if existing := claims.known(workspace, ref).get(ref):
        _skip_if_taken(workspace, existing, request)


def _claim(workspace: Workspace, contract: Contract, request: RunRequest, observer: Observer, undo: ExitStack) -> bool:
    """Claim the slot or key, and return whether a claim was taken.

    Its last holder may just have finished, so the caller must then ask again.
    """
    is_shared = (request.slot or request.key) and request.trigger != RunTrigger.EVENT and not request.dry_run
    if not is_shared or (contract.uses_an_agent and not budget.can_pay(workspace, contract)):
        return False
    refuse_unless_free(workspace, contract, request)
    if last(workspace).get("error"):
        return False
    ref = claims.ref_for(workspace, contract.slug, request.slot, request.key)
    seconds = contract.timeout * (1 + contract.retries) + _TIME_TO_LAND
    with _sync_lock(workspace):
        try:
            remote = _remote(workspace)
            taken = claims.take(workspace, remote, ref, seconds, request.claimant)
        except AutoError as error:
            _note_failure(workspace, error)
            if not isinstance(error, Offline):
                CLAIM_REFUSED.set(workspace.database, error.message)
            _wait_unless_pinned(workspace, contract, str(error))
            return False
    CLAIM_REFUSED.delete(workspace.database)
    _skip_if_taken(workspace, taken, request)
    undo.callback(_quietly, partial(remote.delete, {ref: taken.commit}))
    attempt(workspace, observer)
    refuse_unless_free(workspace, contract, request)
    return True


def _wait_if_renamed_there(workspace: Workspace, contract: Contract) -> None:
    """Raise Skip if the remote has an automation under a later name, as it has until a rename's revert is pushed."""
    repo, head = workspace.repo, workspace.repo.head()
    tip = earlier_runs.remote_tip(workspace, head.branch)
    if tip in (None, head.commit):
        return
    with suppress(GitError):  # the remote's history was rewritten, and its old tip collected
        name = renames.name_now(renames.parsed(commits.files_in(repo, tip, renames.FOLDER).values()), contract.slug)
        if name not in workspace.catalog.slugs() and commits.files_at(repo, tip, [f"{FOLDER}/{name}.md"]):
            summary = f"Other machines run it as {name}. It waits until this branch is pushed, or has their rename."
            raise Skip(Reason.OFFLINE, summary)


def _quietly(step: Callable[[], None]) -> None:
    with suppress(AutoError):  # a later sync gives the claim up, or it expires
        step()


def _wait_unless_pinned(workspace: Workspace, contract: Contract, cause: str) -> None:
    if contract.runtime not in workspace.runtimes:
        raise Skip(Reason.OFFLINE, f"It waits, since another machine may run it. {cause.splitlines()[0]}")


def _skip_if_taken(workspace: Workspace, existing: claims.Claim, request: RunRequest) -> None:
    if existing.keeps_out(workspace, request.claimant):
        summary = f"{existing.host} has claimed it, until {clock.shown(existing.expires, workspace.zone_name)}."
        raise Skip(Reason.ALREADY_RUNNING, summary, recorded=request.trigger == RunTrigger.MANUAL)
