"""The tick that a scheduler calls every minute: it syncs, starts due runs, drains events, repairs and notifies.

One that finds nothing to do is not repeated until something that it read has changed: see `idle`.
"""

from functools import cached_property

from mdauto import clock
from mdauto.builder import repair
from mdauto.contract.model import Contract
from mdauto.detach import always_has_work, hand_over
from mdauto.errors import InvalidFile
from mdauto.events import pending, triggers
from mdauto.events.drain import drain
from mdauto.health import notices
from mdauto.idle import inputs
from mdauto.run import syncing
from mdauto.run.request import Observer, RunRequest
from mdauto.scheduling import children, heartbeat, slot_cache, unattended
from mdauto.scheduling.due import is_kept_waiting
from mdauto.vocabulary import RunTrigger
from mdauto.workspace.db import follow_ups, runs
from mdauto.workspace.db.scheduling import has_passing_hold
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Agenda:
    """The contracts as one tick has read them, and those among them whose newest slot may need a run."""

    def __init__(self, workspace: Workspace, observer: Observer) -> None:
        self._workspace, self._observer = workspace, observer
        found = workspace.catalog.all().values()
        self.invalid = [contract for contract in found if isinstance(contract, InvalidFile)]
        self.contracts = [contract for contract in found if isinstance(contract, Contract)]
        with inputs.foreseen():
            self.unsettled = slot_cache.unsettled(workspace, filter(workspace.may_run, self.contracts), clock.now())

    @property
    def notifies(self) -> bool:
        """Whether anybody has asked to be notified. `Workspace.has_audience` would read the contracts again."""
        return bool(self._workspace.settings.notify) or any(contract.notify for contract in self.contracts)

    @cached_property
    def is_idle(self) -> bool:
        """Whether there is no slot to check, nothing to recover, no conflict to try again and no follow-up."""
        database = self._workspace.database
        return not (
            any(not is_kept_waiting(self._workspace, contract) for contract in self.unsettled)
            or self._may_need_recovery()
            or has_passing_hold(database)
            or follow_ups.has_work_for_a_tick(database)
        )

    def decide_and_record(self) -> tuple[list[RunRequest], list[Receipt]]:
        """Return the runs that should start now, and the skips that were newly recorded. It starts none."""
        return unattended.decide_and_record_all(self._workspace, self.unsettled, self._observer)

    def _may_need_recovery(self) -> bool:
        journal, repo = self._workspace.journal, self._workspace.repo
        files = (repo.landing_intent, repo.unsettled_swaps, repo.index_lock)
        return any(not journal.is_claimed(run) for run in journal.ids()) or any(file.exists() for file in files)


def tick(
    workspace: Workspace,
    observer: Observer,
    *,
    via: str | None = None,
    is_logged: bool = False,
    detach: bool = False,
    in_background: bool = False,
) -> list[Receipt]:
    """Do one tick, and return the runs that it landed, ran or newly skipped.

    `via` names the scheduler that calls. With `detach`, any work goes to a second tick, which runs `in_background`.
    """
    if not detach:
        _sync(workspace, observer)
    workspace.history.follow_renames()
    agenda = Agenda(workspace, observer)
    rules = pending.rules_among(agenda.contracts)
    triggers.collect(workspace, rules)
    has_events = pending.listens(rules) or pending.has_work(workspace)
    if detach and (
        always_has_work(workspace) or has_events or not agenda.is_idle or repair.due(workspace, agenda.contracts)
    ):
        hand_over(workspace, is_logged=is_logged)
        return []
    for invalid in agenda.invalid if not (via or in_background) else ():
        observer.warn(str(invalid))
    if workspace.settings.ping:
        workspace.check_state()  # no ping from a workspace in which nothing can run
        heartbeat.ping(workspace.settings.ping, observer)
    receipts = None
    try:
        if has_events or (rules and not agenda.is_idle):
            receipts = _run_slots_and_events(workspace, agenda, observer, in_background)
        else:
            receipts = _run_slots(workspace, agenda, observer, in_background)
        receipts += _run_repairs(workspace, agenda, in_background)
    finally:  # a tick that fails is the most important thing to hear of
        if agenda.notifies:
            notices.send_notifications(workspace, observer, only_if_due=receipts == [])
    return receipts


def due(workspace: Workspace, observer: Observer) -> list[RunRequest]:
    """Sync, record the skipped slots, and return the runs that a tick would start on this machine."""
    _sync(workspace, observer)
    return Agenda(workspace, observer).decide_and_record()[0]


def _sync(workspace: Workspace, observer: Observer) -> None:
    if workspace.settings.sync:
        syncing.attempt(workspace, observer)


def _run_slots(
    workspace: Workspace, agenda: Agenda, observer: Observer, in_background: bool, alongside: list[str] | None = None
) -> list[Receipt]:
    """Run what is due, while the `auto` command `alongside` runs. If the agenda is idle, neither starts."""
    if agenda.is_idle:
        return []
    inputs.give_up()
    with children.running_alongside(workspace, alongside):
        return unattended.run_all_due(workspace, agenda.unsettled, observer, in_background=in_background)


def _run_slots_and_events(
    workspace: Workspace, agenda: Agenda, observer: Observer, in_background: bool
) -> list[Receipt]:
    """Run what is due and drain the events, so that neither waits for the other. Then drain what the runs caused."""
    inputs.give_up()
    workspace.check_state()
    workspace.history.refresh()
    newest = runs.newest_position(workspace.database)
    command = ["drain", *(["--in-background"] if in_background else [])]
    has_events = pending.listens(agenda.contracts) or pending.has_work(workspace)
    receipts = _run_slots(workspace, agenda, observer, in_background, alongside=command if has_events else None)
    drain(workspace, observer, in_background=in_background, is_collected=agenda.is_idle)
    workspace.history.refresh()
    by_events = workspace.history.landed(after_position=newest, trigger=RunTrigger.EVENT)
    return list({receipt.run: receipt for receipt in (*receipts, *reversed(by_events))}.values())


def _run_repairs(workspace: Workspace, agenda: Agenda, in_background: bool) -> list[Receipt]:
    commands = [["repair", slug, "--auto"] for slug in repair.due(workspace, agenda.contracts)]
    return children.run_in_parallel(workspace, commands, in_background=in_background) if commands else []
