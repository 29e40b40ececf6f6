"""What every command that writes does first: land what is waiting, and record what was killed."""

import os
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from mdauto import clock, damage, files
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run.follow_up import queue
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.journal import load_outcome
from mdauto.workspace.landing import intent_log, lander
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.workspace import Workspace

_STOPPED = "It was stopped with `auto stop`."
_ABANDONED = "It was opened with `auto begin`, and not finished within its timeout."
_BUILDS_ON = "It builds on the run {}, which has not landed yet."


class _Wait(NamedTuple):
    """Why a run has not landed, and where it would."""

    why: str | None
    place: lander.Place

    @classmethod
    def of(cls, outcome: Outcome) -> "_Wait":
        return cls(outcome.waiting, lander.Place(outcome.branch, outcome.base_commit))


class _Stuck:
    """What one recovery has found in the way, so that it tries only the first of the runs that wait for each."""

    def __init__(self) -> None:
        self._waits: set[_Wait] = set()
        self._behind: set[str] = set()

    def add(self, run: Run) -> None:
        self._behind.add(_BUILDS_ON.format(run.id))
        if run.met_busy:
            self._waits.add(_Wait.of(run.outcome))

    def holds_up(self, run: str, wait: _Wait) -> bool:
        """Return whether a run waits for one of these. If so, it is in the way of those that build on it."""
        if is_held_up := wait in self._waits or wait.why in self._behind:
            self._behind.add(_BUILDS_ON.format(run))
        return is_held_up


def recover(workspace: Workspace, observer: Observer, tried: set[str] | None = None) -> list[Receipt]:
    """Finish or record every run that a crash or a busy git left in the journal. Return the runs that landed.

    `tried` collects their ids, and those that it has already are left alone.
    """
    landed = _land_orphans(workspace, observer, set() if tried is None else tried)
    for file in sorted(workspace.journal.file("any").parent.glob(f"*{intent_log.LANDED}")):
        if claim := workspace.journal.claim(file.stem):
            with claim, suppress(AutoError, OSError):  # such as a run on another branch, which waits for that
                if outcome := load_outcome(file, damage.Kind.LANDED):
                    workspace.history.refresh()
                    _enqueue_follow_ups(workspace, outcome, workspace.history.find(file.stem))
    return landed


def _enqueue_follow_ups(workspace: Workspace, outcome: Outcome, receipt: Receipt) -> None:
    """Enqueue a landed run's follow-ups, and only then drop its journal entry, so that a kill loses none of them."""
    queue.enqueue(workspace, outcome, receipt)
    workspace.journal.file(receipt.run).with_suffix(intent_log.LANDED).unlink(missing_ok=True)


def _land_orphans(workspace: Workspace, observer: Observer, tried: set[str]) -> list[Receipt]:
    journal = workspace.journal
    orphans = [run for run in journal.ids() if run not in tried and not journal.is_claimed(run)]
    tried.update(orphans)
    if not orphans and not intent_log.is_unfinished(workspace.repo):
        return []
    from mdauto.integrations.process import reaper

    waiting: dict[str, _Wait] = {}
    for run in orphans:
        if claim := journal.claim(run):  # else another command is landing it, and the processes are that one's
            with claim:
                outcome = journal.read(run)
                if outcome and outcome.waiting and not Contract.from_data(outcome.contract).generates:
                    waiting[run] = _Wait.of(outcome)  # its processes were ended before it was first tried
                else:
                    reaper.end_from_pid_file(journal.folder(run) / "child", run)
    try:
        lander.recover(workspace.repo)
    except (AutoError, OSError) as error:
        observer.warn(f"An unfinished landing is waiting. {error}")
        return []
    landed, stuck = [], _Stuck()
    for run in orphans:
        if run in waiting and stuck.holds_up(run, waiting[run]):
            continue
        claim = journal.claim(run, timeout=0.1)
        if claim is None:
            continue
        with claim:
            outcome = journal.read(run)
            attempt = revived(workspace, outcome, observer) if outcome else None
            receipt = _conclude(workspace, attempt) if attempt else None
        if receipt and receipt.status != Status.PENDING:
            landed.append(receipt)
        elif receipt and workspace.repo.index_lock.exists():
            break  # the rest would each wait for the same lock
        elif receipt and attempt:
            stuck.add(attempt)
    return landed


def revived(workspace: Workspace, outcome: Outcome, observer: Observer) -> Run:
    return Run(workspace, Contract.from_data(outcome.contract), RunRequest(outcome.receipt.slug), outcome, observer)


def _conclude(workspace: Workspace, run: Run) -> Receipt | None:
    outcome = run.outcome
    if outcome.lease:
        stopped = workspace.journal.is_asked_to_stop(run.id)
        if expires := outcome.lease["expires"]:  # else its runner died while opening or finishing it
            timeout = timedelta(seconds=run.contract.timeout)
            if clock.is_ahead(datetime.fromisoformat(expires) - timeout):  # a wrong clock began it, so it begins now
                outcome.lease["expires"] = clock.stamp(clock.now() + timeout)
                workspace.journal.write(outcome)
            if not stopped and clock.now() < datetime.fromisoformat(expires):
                return None
            outcome.fail(*((Reason.STOPPED, _STOPPED) if stopped else (Reason.TIMEOUT, _ABANDONED)))
        end_lease(run)
    for leftover in ("snapshot", "generate", "written"):
        files.remove(run.folder / leftover)
    if run.receipt.dry_run:
        run.record_locally()
        return None
    if damage.listed(workspace.local):  # the record of its landing may be what was lost
        workspace.history.refresh()
        if workspace.history.landed(run=run.id):
            workspace.journal.file(run.id).replace(workspace.journal.file(run.id).with_suffix(intent_log.LANDED))
            return None
    return land_or_keep(run)


def end_lease(run: Run) -> None:
    lease, run.outcome.lease = run.outcome.lease, None
    run.save()
    if lease:
        pool.named(run.workspace.repo, f"open-{run.id}").wipe()
        files.remove(Path(lease["home"]))
        files.remove(run.folder / "snapshot")


def land_or_keep(run: Run) -> Receipt:
    """Land a run, or leave it in the journal with the reason that it waits."""
    from mdauto.run.land import commit

    waiting = run.outcome.waiting
    if earlier := _unlanded_forerunner(run):
        run.outcome.waiting, receipt = _BUILDS_ON.format(earlier), run.outcome.as_pending()
    else:
        receipt = commit.land(run)
    if receipt.status != Status.PENDING:
        with suppress(AutoError, OSError):  # the next command that writes does it
            _enqueue_follow_ups(run.workspace, run.outcome, receipt)
    elif run.outcome.waiting != waiting:
        with suppress(OSError):  # a full disk may be why it waits
            file = run.workspace.journal.file(run.id)
            written = file.stat()
            run.workspace.journal.write(run.outcome)
            os.utime(file, ns=(written.st_atime_ns, written.st_mtime_ns))  # its place in the queue
    return receipt


def _unlanded_forerunner(run: Run) -> str | None:
    """Land the pending runs that this one builds on, and return the first that still waits."""
    journal = run.workspace.journal
    for earlier in run.outcome.builds_on:
        if journal.file(earlier).exists() and (claim := journal.claim(earlier, timeout=10)):
            with claim:
                if outcome := journal.read(earlier):
                    land_or_keep(revived(run.workspace, outcome, Observer()))
        if journal.file(earlier).exists():
            return earlier
    return None
