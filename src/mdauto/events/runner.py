"""Running one rule's firings: close each to further events, then take its steps until one halts or none is left."""

from pathlib import Path
from typing import NamedTuple

from mdauto import clock, limits, locks, markup
from mdauto.backoff import Backoff
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.events import actions
from mdauto.events.actions import answers, on_channel, start_run
from mdauto.events.actions.base import ActionContext, Safety, TooSoon, TryAgain
from mdauto.events.obstacles import why_it_cannot_act
from mdauto.events.triggers import from_runs
from mdauto.integrations.process.signals import Interruption
from mdauto.run.receipts import zone_name
from mdauto.run.request import Observer
from mdauto.vocabulary import TRANSIENT_REASONS, Decision, Reason, Status
from mdauto.workspace.db import events, firings, notes, verdicts
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.firings import Action, Firing, FiringState, name_of
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_BACKOFF = Backoff(first=60, factor=10, longest=3600)
MAX_RETRIES = 3
_MAX_INTERRUPTIONS = 5
_BUDGET_RECHECK_SECONDS = 900
_EVENT_OVERHEAD = 200  # bytes beside an event's fields


class Halt(NamedTuple):
    """A step's outcome that keeps the firing at that step, in this state, for at least these seconds."""

    state: FiringState
    why: str
    seconds: float = 0


def fire(workspace: Workspace, slug: str, observer: Observer, *, timeout: float = 0.1) -> None:
    """Take a rule's ready firings as far as they go, unless another process is still doing so after `timeout`."""
    lock = locks.attempt(_lock_file(workspace, slug), timeout)
    if lock is None:
        return
    with lock:
        while not Interruption.signalled and (firing := firings.next_ready(workspace.database, slug)):
            # Approval and settings are read afresh, since the last firing may have taken an hour.
            current = Workspace(workspace.root)
            rule = _rule_or_block(current, slug)
            if rule is None or (firing.state == FiringState.OPEN and not _close(current, rule, firing)):
                return
            _advance(current, rule, firing, observer)
            if firing.state == FiringState.READY:  # what keeps it waiting would keep the later ones too
                return


def is_firing(workspace: Workspace, slug: str) -> bool:
    return locks.is_held(_lock_file(workspace, slug))


def _lock_file(workspace: Workspace, slug: str) -> Path:
    return workspace.local / "events" / f"firing-{slug}"


def _rule_or_block(workspace: Workspace, slug: str) -> Contract | None:
    """Return the rule if it may act. Otherwise record why its firings wait; if it is gone, they are dead letters."""
    why = why_it_cannot_act(workspace, slug)
    if why is None:
        return workspace.catalog.contract(slug)
    firings.block_ready(workspace.database, slug, why, as_dead_letters=slug not in workspace.catalog.slugs())
    return None


def _close(workspace: Workspace, rule: Contract, firing: Firing) -> bool:
    """Close a firing to further events and count it against the daily cap. Return whether it may go ahead."""
    database, now = workspace.database, clock.now().astimezone(clock.zone(zone_name(workspace, rule)))
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    planned = actions.plan(workspace, rule, restricted=firing.restricted)
    with database.transaction():
        # Strangers have a cap of their own, so that a flood of them cannot use up the rule's.
        if firings.count_fired(database, rule.slug, midnight, restricted=firing.restricted) >= rule.max_per_day:
            _apply_cap(database, rule, firing, midnight)
            return False
        firing.state, firing.at, firing.actions = FiringState.READY, now.timestamp(), planned
        firings.save(database, firing)
        _split_large_burst(database, firing)
    return True


def _apply_cap(database: Database, rule: Contract, firing: Firing, midnight: float) -> None:
    """Postpone a burst until tomorrow, when it costs one run. Drop single events, which would come as a flood."""
    why = f"It has fired {markup.counted(rule.max_per_day, 'time')} today, which is its `max_per_day`."
    if actions.takes_bursts(rule) and not firing.restricted:
        # Looked at again each hour, in case the cap is raised.
        firing.not_before, firing.why = min(midnight + 86400, clock.now().timestamp() + 3600), why
        firings.save(database, firing)
        fate = "wait for tomorrow"
    else:
        dropped = firings.open_ids(database, rule.slug, restricted=firing.restricted)
        verdicts.mark_capped(database, dropped, why)
        firings.delete(database, dropped)
        fate = "are not acted on"
    notes.add(database, f"{rule.slug} capped {midnight}", rule.slug, f"{why} Further events {fate}.")


def _split_large_burst(database: Database, firing: Firing) -> None:
    """Move the events that do not fit one run's context to a new firing."""
    room = limits.BURST_BYTES
    for event, size in verdicts.event_sizes(database, firing.id):
        room -= size + _EVENT_OVERHEAD
        if room < 0:
            rest = Firing(slug=firing.slug, state=FiringState.OPEN)
            firings.save(database, rest)
            verdicts.move_events(database, firing.id, rest.id, event)
            return


def _advance(workspace: Workspace, rule: Contract, firing: Firing, observer: Observer) -> None:
    """Take step after step, and save each with what it leaves over, until one halts or none is left."""
    database = workspace.database
    context = ActionContext(workspace, rule, firing, events.of_firing(database, firing.origin), observer)
    planned = firing.actions or actions.plan(workspace, rule, restricted=firing.restricted)
    firing.actions = on_channel.for_each_item(planned, context.events)
    firing.chain = firing.chain or [*max((event.chain for event in context.events), key=len), firing.slug]
    firing.state, firing.why = FiringState.READY, ""
    firings.save(database, firing)
    while firing.step < len(firing.actions):
        result = _take_step(context, firing.actions[firing.step])
        if isinstance(result, Halt):
            now = clock.now().timestamp()
            firing.state, firing.why = result.state, result.why
            firing.not_before = now + result.seconds if result.seconds else 0
            firing.at = now if result.state == FiringState.DEAD else firing.at  # a dead letter's month starts now
            firings.save(database, firing)
            return
        firing.step, firing.attempts, firing.sending = firing.step + 1, 0, False
        firings.save(database, firing, *filter(None, [result]))
    firing.state = FiringState.DONE
    firings.save(database, firing)


def _take_step(context: ActionContext, action: Action) -> Halt | Firing | None:
    """Take one step. The next follows unless it halts. A returned firing has the action to retry, review or give up."""
    if context.rule.has_task and context.firing.step == 0 and action == {"run": context.rule.slug}:
        return _run_own_task(context)
    if halt := _await_decision(context, actions.kind_of(action).safety):
        return halt
    try:
        return _perform(context._replace(events=on_channel.events_for(action, context.events)), action)
    except AutoError as error:
        return context.firing.split_off(FiringState.DEAD, [action], str(error))


def _run_own_task(context: ActionContext) -> Halt | None:
    """Run the rule's own task. Its actions are about the result, so none goes ahead without one."""
    firing = context.firing
    try:
        receipt = start_run.run(context, context.rule.slug)
    except AutoError as error:
        return Halt(FiringState.READY, str(error))
    if halt := _halt_if_unfinished(firing, receipt):
        return halt
    if _was_refused(receipt):
        return Halt(FiringState.READY, str(receipt.summary))
    firing.results["run"] = from_runs.fields_for_actions(context.workspace, receipt)
    if receipt.status == Status.FAILED or receipt.is_blocked:
        return Halt(FiringState.DEAD, _describe_failure(receipt))
    if receipt.attempts == 0:
        return Halt(FiringState.DONE, "Its sources had not changed, so there was nothing to do.")
    if receipt.status == Status.HELD or receipt.decision:
        firing.results["awaits"] = receipt.run
    return None


def _await_decision(context: ActionContext, safety: Safety) -> Halt | None:
    """Halt a step that depends on a held run.

    After a held run of the rule's own, only sorting the message goes ahead. After another's, all but an answer.
    """
    firing, awaited = context.firing, context.firing.results.get("awaits")
    if awaited is None or safety.despite_hold:
        return None
    context.workspace.history.refresh()
    receipt = context.workspace.history.anywhere(run=awaited)[0]
    if receipt.slug != context.rule.slug and not safety.answers:
        return None
    if receipt.decision is None and receipt.superseded_by:
        why = f"The run {awaited} was superseded by {receipt.superseded_by}, so the actions after it are not done."
        notes.add(context.workspace.database, f"{firing.id} superseded", firing.slug, why)
        return Halt(FiringState.DONE, why)
    if receipt.decision is None:
        return Halt(FiringState.WAITING, f"Its actions follow `auto accept {awaited}`.")
    if receipt.decision != Decision.ACCEPTED:
        return Halt(FiringState.DONE, f"The run {awaited} was {receipt.decision}.")
    del firing.results["awaits"]
    firing.results["run"], firing.released = from_runs.fields_for_actions(context.workspace, receipt), True
    return None


def _perform(context: ActionContext, action: Action) -> Halt | Firing | None:
    """Perform an action if its safety flags allow. Raises AutoError to make it a dead letter."""
    firing, kind = context.firing, actions.kind_of(action)
    if firing.sending and not kind.safety.repeatable:
        raise AutoError("Its process was killed while sending, so it may have been sent.")
    if kind.safety.answers:
        if not answers.may_answer(context):
            return None
        if held := answers.hold_for_review(context, action):
            return held
    if kind.safety.outward:
        if not firing.released and (place := context.workspace.asks_for_review(context.rule)):
            return Halt(FiringState.HELD, f"`approval` is `ask` in {place}.")
        firing.sending = True
        firings.save(context.workspace.database, firing)
    try:
        receipt = kind.perform(context, action[name_of(action)])
    except TooSoon as wait:
        return _retry_later(firing, action, str(wait), firing.attempts, wait.seconds)
    except TryAgain as error:
        if error.maybe_sent and not kind.safety.repeatable:
            raise AutoError(f"{error.message} It may have been sent.", error.fix) from None
        if firing.attempts >= MAX_RETRIES:
            raise
        attempts = firing.attempts + 1
        return _retry_later(firing, action, str(error), attempts, max(error.seconds, _BACKOFF.wait(attempts)))
    return None if receipt is None else _record_started_run(context, receipt)


def _retry_later(firing: Firing, action: Action, why: str, attempts: int, seconds: float) -> Firing:
    retry = firing.split_off(FiringState.READY, [action], why, attempts)
    retry.not_before = clock.now().timestamp() + seconds
    return retry


def _record_started_run(context: ActionContext, receipt: Receipt) -> Halt | None:
    """Give later steps the run that an action started. Raises AutoError if it was refused or failed."""
    if halt := _halt_if_unfinished(context.firing, receipt):
        return halt
    if _was_refused(receipt):
        raise AutoError(str(receipt.summary))
    context.firing.results["run"] = from_runs.fields_for_actions(context.workspace, receipt)
    if receipt.status == Status.FAILED or receipt.is_blocked:
        raise AutoError(_describe_failure(receipt))
    if receipt.status == Status.HELD:
        context.firing.results["awaits"] = receipt.run
    return None


def _halt_if_unfinished(firing: Firing, receipt: Receipt) -> Halt | None:
    """Halt if a run is to be awaited or retried. Counting an attempt changes the firing's key, and so starts anew."""
    outcome = (receipt.status, receipt.reason)
    if receipt.status == Status.PENDING:
        return Halt(FiringState.READY, f"The run {receipt.run} of {receipt.slug} has yet to land.")
    if outcome == (Status.SKIPPED, Reason.ALREADY_RUNNING):
        return Halt(FiringState.READY, f"Another run of {receipt.slug} is under way.")
    if outcome == (Status.SKIPPED, Reason.BUDGET):
        return Halt(FiringState.READY, f"{receipt.slug}: {receipt.summary}", _BUDGET_RECHECK_SECONDS)
    if outcome == (Status.FAILED, Reason.INTERRUPTED) and firing.attempts < _MAX_INTERRUPTIONS:
        firing.attempts += 1
        return Halt(FiringState.READY, f"The run {receipt.run} was interrupted, so its events go to a new one.")
    if receipt.status == Status.FAILED and receipt.reason in TRANSIENT_REASONS and firing.attempts < MAX_RETRIES:
        firing.attempts += 1
        why = f"The run {receipt.run} failed ({receipt.reason}), and is tried again later."
        return Halt(FiringState.READY, why, _BACKOFF.wait(firing.attempts))
    return None


def _was_refused(receipt: Receipt) -> bool:
    return receipt.status == Status.SKIPPED and receipt.reason != Reason.UNCHANGED


def _describe_failure(receipt: Receipt) -> str:
    ending = "was blocked" if receipt.is_blocked else f"failed ({receipt.reason})"
    return f"The run {receipt.run} of {receipt.slug} {ending}: {receipt.summary}"
