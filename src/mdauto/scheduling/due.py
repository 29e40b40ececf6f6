"""Deciding from an automation's receipts whether its newest slot should run now."""

from collections import deque
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import NamedTuple

from mdauto import clock, markup
from mdauto.backoff import Backoff
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.errors import AutoError
from mdauto.idle import inputs
from mdauto.run import syncing
from mdauto.run.request import RunRequest
from mdauto.run.skips import Skip, skipped
from mdauto.scheduling import approval, pauses, slot_cache, waking
from mdauto.scheduling.approval import ApprovalState, ApprovalStatus
from mdauto.scheduling.timetables import timetable_of
from mdauto.vocabulary import SLEPT, TRANSIENT_REASONS, Reason, RunTrigger, Status
from mdauto.workspace.db.runs import Kind, Order
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_MIN_CATCH_UP = timedelta(minutes=2)  # a tick is never exactly on time
_LATE = timedelta(minutes=5)
_BACKOFF = Backoff(first=5 * 60, longest=6 * 3600)
_MAX_MISSED = 1000


class Verdict(NamedTuple):
    """The request to run a slot, or else the skip that says why not, with the skips that were newly recorded."""

    request: RunRequest | None
    skip: Skip | None
    recorded: list[Receipt]


def decide_and_record(
    workspace: Workspace, contract: Contract, claimant: str | None = None, status: ApprovalStatus | None = None
) -> Verdict:
    """Decide whether the newest slot runs now. Record a skip for each slot that does not, and update the slot cache."""
    if not workspace.may_run(contract):
        return Verdict(None, _not_due(f"It is left to the machines of the runtime {contract.runtime}."), [])
    timetable, now = timetable_of(workspace, contract), clock.now()
    slot = timetable.latest_slot(now)
    if slot is None:
        return Verdict(None, _not_due("No slot of its schedule has come."), [])
    status = status or approval.status_of(workspace, contract)
    if status.since and slot < status.since:
        slot_cache.mark_settled(workspace, contract, slot)
        return Verdict(None, _not_due("No slot has come since it was approved."), [])
    is_new = status.state == ApprovalState.NEVER
    unlanded = _unlanded(workspace, contract)
    skips = (
        []
        if is_new
        else _missed_before(workspace, contract, timetable, slot, status.since, [each.receipt for each in unlanded])
    )
    request = skip = None
    try:
        wanted = _request_or_skip(workspace, contract, timetable, slot, status, unlanded)._replace(claimant=claimant)
        _skip_if_claimed(workspace, contract, wanted)
        request = wanted
    except Skip as raised:
        skip = raised
        if skip.recorded:
            skips.append(skipped(workspace, contract, _slot_request(contract, slot), skip.reason, skip.summary))
    recorded = workspace.history.add_skips(skips) if skips else []
    if isinstance(skip, _Settled):
        slot_cache.mark_settled(workspace, contract, slot)
    return Verdict(request, skip, recorded)


def is_kept_waiting(workspace: Workspace, contract: Contract) -> bool:
    """Return whether the newest slot has its skip already, and still waits for an approval or for a pause to end."""
    with inputs.foreseen(), suppress(AutoError, OSError):  # deciding on the slot reports the fault
        slot = timetable_of(workspace, contract).latest_slot(clock.now())
        if slot and workspace.history.anywhere(Kind.SKIP, slug=contract.slug, slot=slot, limit=1):
            inputs.wake_at(*pauses.ends(workspace))
            if pause := pauses.pause_of(workspace, contract):
                return not pause.is_lasting  # which settles the slot
            return not approval.status_of(workspace, contract).allows
    return False


def _skip_if_claimed(workspace: Workspace, contract: Contract, request: RunRequest) -> None:
    if workspace.settings.sync:
        syncing.refuse_unless_free(workspace, contract, request)


def record_refusal(workspace: Workspace, contract: Contract, cause: str) -> None:
    """Record a skip for a due slot whose run was not admitted, so that the history has its reason too."""
    if request := decide_and_record(workspace, contract).request:
        workspace.history.add_skips([skipped(workspace, contract, request, Reason.CONFIG, markup.one_line(cause, 500))])


class _Settled(Skip):
    """A skip that is final for its slot, unless the contract is edited or a command says otherwise."""


def _not_due(summary: str) -> Skip:
    return Skip(Reason.NOT_DUE, summary, recorded=False)


def _slot_request(contract: Contract, slot: datetime, again: str = "") -> RunRequest:
    because = f"Because it was scheduled for {slot:%Y-%m-%d %H:%M}{again}."
    return RunRequest(contract.slug, trigger=RunTrigger.SCHEDULE, because=because, slot=clock.stamp(slot))


def _request_or_skip(
    workspace: Workspace,
    contract: Contract,
    timetable: Timetable,
    slot: datetime,
    status: ApprovalStatus,
    unlanded: list[Outcome],
) -> RunRequest:
    """Return the request to run this slot, or raise the Skip that says why it does not run now."""
    now = clock.now()
    for outcome in unlanded:
        if _is_for_slot(outcome.receipt, timetable, slot, now):
            raise _not_due(f"The run {outcome.receipt.run} has this slot, and has not landed yet.")
        if outcome.stage == "finished" and _serves_by_hand(outcome.receipt, slot, now):
            raise _not_due(f"The run {outcome.receipt.run} serves this slot, and has not landed yet.")
    tries = _tries(workspace, contract, timetable, slot, now)
    if any(run.status != Status.FAILED for run in tries) or _manual_runs_since(workspace, contract, slot, now):
        raise _Settled(Reason.NOT_DUE, f"Its slot at {slot:%Y-%m-%d %H:%M} is served.", recorded=False)
    window = catch_up_window(contract)
    is_too_late = window is not None and now - slot > window
    again = _retry_clause(workspace, tries, now, is_too_late) if tries else ""
    if pause := pauses.pause_of(workspace, contract):
        raise (_Settled if pause.is_lasting else Skip)(Reason.PAUSED, pause.why, recorded=not tries)
    if not status.allows:
        summary = f"{approval.why_not(status)} Run `auto approve {contract.slug}`."
        raise Skip(Reason.UNAPPROVED, summary, recorded=not tries)
    if is_too_late and not tries:
        if why := pauses.why_paused_at(workspace, contract, [slot])[0]:
            raise _Settled(Reason.PAUSED, why)
        raise _Settled(Reason.MISSED, f"No tick came within `catch_up` ({clock.span(contract.catch_up or 0)}).")
    if any(outcome.stage == "running" for outcome in unlanded):
        raise Skip(Reason.ALREADY_RUNNING, "An earlier run of it was still under way.", recorded=not tries)
    late = f", which was {clock.span((now - slot).total_seconds())} ago" if now - slot > _LATE else ""
    return _slot_request(contract, slot, again or late)


def catch_up_window(contract: Contract) -> timedelta | None:
    """Return how late a slot may start, or None if it may until the next."""
    return None if contract.catch_up is None else max(timedelta(seconds=contract.catch_up), _MIN_CATCH_UP)


def lapsed_slot(workspace: Workspace, contract: Contract, timetable: Timetable) -> datetime | None:
    """Return the last slot that `catch_up` ran out on while it was the newest, unless a run has made up for it."""
    window, now = catch_up_window(contract), clock.now()
    slot = None if window is None else timetable.latest_slot(now - window)
    if window is None or slot is None or timetable.latest_slot(slot + window) != slot:
        return None
    unlanded = [outcome.receipt for outcome in _unlanded(workspace, contract)]
    if any(_is_for_slot(run, timetable, slot, now) or _serves_by_hand(run, slot, now) for run in unlanded):
        return None
    tries = _tries(workspace, contract, timetable, slot, now)
    if any(run.completed or run.reason == Reason.UNCHANGED or run.slot == clock.stamp(slot) for run in tries):
        return None
    newest = workspace.history.runs(Kind.FRESHENS, slug=contract.slug, started_until=now + clock.SLACK, limit=1)
    if any(run.finished_at >= slot for run in newest):
        return None
    if skips := workspace.history.anywhere(Kind.SKIP, slug=contract.slug, slot=slot):
        return None if skips[0].reason == Reason.PAUSED else slot
    approved = approval.schedule_since(workspace, contract)  # no tick has come to record it
    return slot if approved and approved <= slot and not pauses.why_paused_at(workspace, contract, [slot])[0] else None


def _unlanded(workspace: Workspace, contract: Contract) -> list[Outcome]:
    """Return the runs that are under way or pending. One that lands meanwhile is in the history afterwards."""
    found = workspace.journal.outcomes_of(contract.slug)
    workspace.history.refresh()
    return found


def _is_for_slot(run: Receipt, timetable: Timetable, slot: datetime, now: datetime) -> bool:
    """Return whether the run was for this slot.

    A later slot counts too, as after an edit of the schedule. So does the same local time in another zone.
    """
    if run.slot is None or run.dry_run:
        return False
    its = datetime.fromisoformat(run.slot)
    same_wall_time = its.replace(tzinfo=None) == slot.replace(tzinfo=None) and timetable.is_fixed_time(slot)
    return its == slot or ((slot < its <= now or same_wall_time) and run.started_at <= now + clock.SLACK)


def _tries(
    workspace: Workspace, contract: Contract, timetable: Timetable, slot: datetime, now: datetime
) -> list[Receipt]:
    """Return the runs that have tried this slot, newest first."""
    reach = timedelta(hours=26 if timetable.is_fixed_time(slot) else 0)
    nearby = workspace.history.anywhere(Kind.ATTEMPTED, slug=contract.slug, slot_from=slot - reach)
    return [run for run in nearby if _is_for_slot(run, timetable, slot, now)]


def _serves_by_hand(run: Receipt, slot: datetime, now: datetime) -> bool:
    """Return whether the run is a manual one that completed after the slot came, and so serves it."""
    is_plain = run.trigger == RunTrigger.MANUAL and run.completed and not (run.test or run.dry_run)
    return is_plain and run.finished_at >= slot and run.started_at <= now + clock.SLACK


def _manual_runs_since(workspace: Workspace, contract: Contract, slot: datetime, now: datetime) -> list[Receipt]:
    earliest = slot - timedelta(days=1, seconds=contract.timeout)
    runs = workspace.history.anywhere(
        Kind.HAS_NO_SLOT, Kind.COMMITTED, Kind.COMPLETED, slug=contract.slug, started_from=earliest
    )
    return [run for run in runs if _serves_by_hand(run, slot, now)]


def _retry_clause(workspace: Workspace, tries: list[Receipt], now: datetime, is_too_late: bool) -> str:
    """Return the words that say why a failed slot is tried again, or raise Skip if it is not tried now."""
    last = tries[0]
    if (last.reason, last.summary) == (Reason.INTERRUPTED, SLEPT):
        if rest := waking.time_left(workspace, last).total_seconds():
            raise _not_due(f"The machine slept during its last try, and must stay awake for {clock.span(rest)} more.")
        return ", and the machine slept during its last try"
    tries = [run for run in tries if (run.reason, run.summary) != (Reason.INTERRUPTED, SLEPT)]
    if last.reason == Reason.INTERRUPTED and sum(run.reason == Reason.INTERRUPTED for run in tries) == 1:
        return ", and its first try was interrupted"
    if last.reason not in TRANSIENT_REASONS or is_too_late:
        raise _Settled(Reason.NOT_DUE, f"Its slot was served by the run {last.run}, which failed.", recorded=False)
    wait = timedelta(seconds=_BACKOFF.wait(len(tries)))
    if now < last.finished_at + wait and not clock.is_ahead(last.finished_at):
        left = clock.span((last.finished_at + wait - now).total_seconds())
        raise _not_due(f"Its last try failed ({last.reason}), and the next is in {left}.")
    return f", and its last try failed ({last.reason})"


def _missed_before(
    workspace: Workspace,
    contract: Contract,
    timetable: Timetable,
    slot: datetime,
    since: datetime | None,
    unlanded: list[Receipt],
) -> list[Receipt]:
    """Return a `missed` or `paused` skip for each slot between the last one that is accounted for and this one."""
    now = clock.now()
    last = workspace.history.anywhere(slug=contract.slug, slot_until=now, limit=1, by=Order.SLOT)
    known = [datetime.fromisoformat(run.slot) for run in last if run.slot]
    approved = approval.schedule_since(workspace, contract)
    floors = list(
        filter(None, [approved and approved - timedelta(seconds=1), slot_cache.settled_until(workspace, contract, now)])
    )
    # An edited schedule has missed none of its own slots. A trusted clone has only the receipts to go by.
    if not (floors or (known and since is None and not slot_cache.has_entry(workspace, contract.slug))):
        return []
    start = max(known + floors)
    passed = deque(takewhile(lambda each: each <= slot, timetable.slots_after(start)), maxlen=_MAX_MISSED + 2)
    finishes = (
        [run.finished_at for run in _manual_runs_since(workspace, contract, start, now)] if len(passed) > 1 else []
    )
    finishes += [run.finished_at for run in unlanded if _serves_by_hand(run, start, now)]
    taken = {datetime.fromisoformat(run.slot).timestamp() for run in unlanded if run.slot and not run.dry_run}
    missed: list[Receipt] = []
    unserved = "No tick could start it before its next slot."
    if contract.when and workspace.settings.sync:  # a skip is known only to the machine that made it
        unserved = "No tick on this machine could start it. Another may have found nothing to do."
    paused = pauses.why_paused_at(workspace, contract, list(passed)[:-1]) if len(passed) > 1 else []
    for (each, following), why in zip(pairwise(passed), paused, strict=True):
        if (
            each.timestamp() in taken
            or any(each <= finish < following for finish in finishes)
            or any(_is_for_slot(run, timetable, each, now) for run in last)
        ):
            continue
        is_cut = len(passed) > _MAX_MISSED + 1 and not missed
        earlier = f" Nor any since {start:%Y-%m-%d %H:%M}." if is_cut else ""
        reason, summary = (Reason.PAUSED, why) if why else (Reason.MISSED, unserved)
        missed.append(skipped(workspace, contract, _slot_request(contract, each), reason, summary + earlier))
        missed[-1].started = missed[-1].finished = clock.stamp(each)
    return missed
