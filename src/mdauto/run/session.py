"""The life cycle that every command shares when it starts a run or lands a commit."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import TracebackType
from typing import TYPE_CHECKING, Self

from mdauto import files, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, RunFailure
from mdauto.integrations.process.supervise import keeping_awake
from mdauto.run import admit, report, subcommand
from mdauto.run.follow_up import queue
from mdauto.run.land import recover
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.skips import Skip
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mdauto.run.syncing import SessionSync

# Asked once no other process can start the automation. It returns the request to carry out, or raises Skip.
Gate = Callable[[Contract], RunRequest]


class Session:
    """Recovers and syncs on entry. On exit it lets go of its locks, syncs, runs the follow-ups and notifies.

    In between, each run is admitted with `admit`, and worked and landed with `complete`. A `dry_run` session lands
    nothing, so it does none of the rest either.
    """

    def __init__(
        self,
        workspace: Workspace,
        observer: Observer,
        *,
        dry_run: bool = False,
        notify: bool = True,
        has_synced: bool = False,
    ) -> None:
        self.workspace, self.observer = workspace, observer
        self.held = ExitStack()  # locks, signal handlers and snapshots, kept until the session's work is over
        self.recovered: list[Receipt] = []
        self._dry_run, self._notify, self._has_synced = dry_run, notify, has_synced
        self._runs: list[Run] = []
        self._locked: set[str] = set()
        self._tried: set[str] = set()
        self._was_turned_away = False

    def __enter__(self) -> Self:
        self.recover()
        if not (self._dry_run or self._has_synced):
            self._sync()
        if not self._dry_run:
            self._complete_reverts()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.held.close()
        if error or self._dry_run:
            return
        if not any(run.interruption.by_signal for run in self._runs):
            if self._runs or self.recovered or not self._was_turned_away:
                self._sync()
            queue.run_follow_ups(self.workspace, self.observer)
        if self._notify:
            self._send_notifications()

    def _complete_reverts(self) -> None:
        """Commit what a person's `git revert` of a rename, or of an accepted run, has left missing from the record."""
        workspace = self.workspace
        with workspace.database.connected():
            unrecorded, reverted = workspace.history.unrecorded_renames(), workspace.history.accepted_and_reverted()
        if unrecorded or reverted:
            from mdauto.workspace.landing import renaming, restoring  # most workspaces never need them

            for sentence in restoring.restore(workspace):
                self.observer.warn(sentence)
            try:
                if unrecorded:
                    renaming.record(workspace, unrecorded)
            except AutoError as error:
                self.observer.warn(f"The name {unrecorded[-1].new} has yet to get its memory back. {error}")

    def recover(self) -> None:
        """Land the runs that were left in the journal since this was last done."""
        if not self._dry_run:
            self.recovered += recover.recover(self.workspace, self.observer, self._tried)

    def admit(self, contract: Contract, request: RunRequest, gate: Gate | None = None) -> Run | Receipt:
        """Return the run, open and journaled. A receipt is a skip's, or that of the earlier run with this key."""
        try:
            admitted: Run | Receipt | None = self._take_locks(contract, request)
            if admitted is None:
                request = gate(contract) if gate else request
                admitted = self._open(contract, request, gate)
        except Skip as skip:
            admitted = admit.record_skip(self.workspace, contract, request, skip)
        if isinstance(admitted, Run):
            self._runs.append(admitted)
        else:
            self._was_turned_away = True
        return admitted

    def take_over(self, run: Run) -> None:
        """Go on with a run that another process admitted. The caller has its claim."""
        self.held.enter_context(run.interruption.catching_signals())
        admit.take_slug(self.workspace, run.contract.slug, self.held, wait=True)
        self._runs.append(run)

    def complete(self, run: Run, work: Callable[[Run], None]) -> Receipt:
        """Do a run's work, and land its outcome, whatever that is."""
        with keeping_awake():
            with failing_the_run(run):
                work(run)
            return conclude(run)

    def run(
        self, contract: Contract, request: RunRequest, work: Callable[[Run], None], gate: Gate | None = None
    ) -> Receipt:
        """Admit a run and complete it."""
        admitted = self.admit(contract, request, gate)
        return self.complete(admitted, work) if isinstance(admitted, Run) else admitted

    def final(self, receipt: Receipt) -> Receipt:
        """Return a receipt as it stands after the session, whose last sync may have landed the run again."""
        if receipt.commit and (remote := self._remote):
            receipt = remote.as_it_stands(receipt)
        return report.in_full(self.workspace, receipt)

    def _take_locks(self, contract: Contract, request: RunRequest) -> Receipt | None:
        """Become the one process that runs this automation. Return the earlier run if the request's key has had one."""
        workspace, key = self.workspace, None if request.dry_run else request.key
        if request.auxiliary or contract.slug in self._locked:
            return None
        if key:
            admit.take_key(workspace, contract, key, self.held)
        is_ours = admit.take_slug(workspace, contract.slug, self.held, wait=request.follows is not None)
        self.recover()  # the last holder of a lock may have died
        if key and (earlier := admit.earlier_with_key(workspace, contract, key)):
            return earlier
        if not is_ours:
            is_by_hand = request.trigger == RunTrigger.MANUAL
            raise Skip(Reason.ALREADY_RUNNING, "Another run of it is under way.", recorded=is_by_hand)
        admit.refuse_if_leased(workspace, contract)
        self._locked.add(contract.slug)
        return None

    def _open(self, contract: Contract, request: RunRequest, gate: Gate | None) -> Run | Receipt:
        """Claim the slot or key among machines, and journal the run."""
        workspace = self.workspace
        with ExitStack() as unless_opened:
            if (remote := self._remote) and remote.claim(contract, request, unless_opened):
                workspace.history.refresh()
                if request.key and (earlier := admit.earlier_with_key(workspace, contract, request.key)):
                    return earlier
                if gate and request.slot and gate(contract).slot != request.slot:
                    raise Skip(Reason.NOT_DUE, "Its next slot came while this one was being claimed.", recorded=False)
            run = admit.open_run(workspace, contract, request, self.observer, self.held)
            unless_opened.pop_all()
        return run

    @property
    def _remote(self) -> "SessionSync | None":
        if not self.workspace.settings.sync:
            return None
        from mdauto.run.syncing import SessionSync  # a workspace on one machine does without it

        return SessionSync(self.workspace, self.observer)

    def _sync(self) -> None:
        if remote := self._remote:
            remote.attempt()

    def _send_notifications(self) -> None:
        """Have `auto notify` send what is new. The news comes from the audit, which is built on this package."""
        with suppress(AutoError, OSError, ValueError):  # the next tick sends it, or says why it cannot
            if self.workspace.has_audience:
                child = subcommand.start(self.workspace.root, ["notify"], stdout=subprocess.PIPE)
                for warning in json.loads(child.communicate()[0]):
                    self.observer.warn(warning)


@contextmanager
def failing_the_run(run: Run) -> Iterator[None]:
    """Turn an error inside into the run's failure, since from admission on every ending is recorded."""
    try:
        yield
    except (AutoError, OSError) as error:
        if run.receipt.completed:
            run.observer.warn(f"The scratch checkout could not be tidied: {error}")
        elif reason := run.interruption.reason():
            run.outcome.fail(reason, run.interruption.cause)
        elif isinstance(error, AutoError):
            run.outcome.fail(RunFailure.of(error).reason, markup.one_line(run.mask.text(error.message), 500))
            if error.fix:
                run.note(f"Fix: {error.fix}")
        else:
            reason = Reason.CONFIG if isinstance(error, FileNotFoundError | PermissionError) else Reason.INTERRUPTED
            run.outcome.fail(reason, markup.one_line(run.mask.text(str(error)), 500))


def conclude(run: Run) -> Receipt:
    """Land a run whose work is over, or record it on this machine if it makes no commit."""
    if run.receipt.status == Status.SKIPPED:
        run.record_locally()
        files.remove(run.folder)
        return run.receipt
    run.outcome.stage = "finished"
    try:
        run.save()
    except OSError as error:  # the entry from admission still stands, and landing may yet find room
        run.observer.warn(f"The run's result could not be journaled: {error}")
    if run.receipt.dry_run:
        from mdauto.run.land import dry_run

        return dry_run.conclude(run)
    return recover.land_or_keep(run)
