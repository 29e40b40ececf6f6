"""One step of a firing, and what its outcome means for the steps after it."""

from typing import NamedTuple

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.events import actions
from mdauto.events.actions import OUTWARD, ActionContext, channel_actions, kind_of, starting
from mdauto.events.triggers import from_runs
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.vocabulary import TRANSIENT_REASONS, Decision, Reason, Status
from mdauto.workspace.db import firings
from mdauto.workspace.db.firings import Action, Firing
from mdauto.workspace.record.receipt import Receipt

_RETRY_AFTER = (60, 600, 3600)
_BUDGET_RECHECK = 900
_INTERRUPTIONS = 5
_SORTING = ("label", "archive", "allow-sender")


class Halt(NamedTuple):
    """The firing stays at this step, in this state, for at least these seconds."""

    state: str
    why: str
    seconds: float = 0


def take(context: ActionContext, action: Action) -> Halt | Firing | None:
    """Unless it halts, the chain goes on. A firing that is returned holds this action, to retry or as a dead letter."""
    if context.rule.has_task and context.firing.step == 0 and action == {"run": context.rule.slug}:
        return _own_run(context)
    if halt := _awaits_a_decision(context, kind_of(action)):
        return halt
    try:
        if kind_of(action) in ("run", "continue"):
            return _other_run(context, action)
        return _act(channel_actions.about_its_item(context, action), action)
    except AutoError as error:
        return context.firing.split_off("dead", [action], str(error))


def _own_run(context: ActionContext) -> Halt | None:
    """The actions are about its result, so none goes ahead without one."""
    firing = context.firing
    try:
        receipt = starting.run(context, context.rule.slug)
    except AutoError as error:
        return Halt("ready", str(error))
    if halt := _unfinished(firing, receipt):
        return halt
    if _was_turned_away(receipt):
        return Halt("ready", str(receipt.summary))
    firing.results["run"] = from_runs.fields_of(context.workspace, receipt)
    if receipt.status == Status.FAILED:
        return Halt("dead", _failure(receipt))
    if receipt.attempts == 0:
        return Halt("done", "Its sources had not changed, so there was nothing to do.")
    if receipt.status == Status.HELD or receipt.decision:
        firing.results["awaits"] = receipt.run
    return None


def _awaits_a_decision(context: ActionContext, kind: str) -> Halt | None:
    """After a held run of the rule's own, only sorting the message goes ahead. After another's, all but an answer."""
    firing, awaited = context.firing, context.firing.results.get("awaits")
    if awaited is None or kind in _SORTING:
        return None
    context.workspace.history.refresh()
    receipt = context.workspace.history.anywhere(run=awaited)[0]
    if receipt.slug != context.rule.slug and kind not in channel_actions.ANSWERS:
        return None
    if receipt.decision is None:
        return Halt("waiting", f"Its actions follow `auto accept {awaited}`.")
    if receipt.decision != Decision.ACCEPTED:
        return Halt("done", f"The run {awaited} was {receipt.decision}.")
    del firing.results["awaits"]
    firing.results["run"], firing.released = from_runs.fields_of(context.workspace, receipt), True
    return None


def _other_run(context: ActionContext, action: Action) -> Halt | None:
    receipt = (
        starting.run(context, action["run"]) if "run" in action else starting.follow_up(context, action["continue"])
    )
    if halt := _unfinished(context.firing, receipt):
        return halt
    if _was_turned_away(receipt):
        raise AutoError(str(receipt.summary))
    context.firing.results["run"] = from_runs.fields_of(context.workspace, receipt)
    if receipt.status == Status.FAILED:
        raise AutoError(_failure(receipt))
    if receipt.status == Status.HELD:
        context.firing.results["awaits"] = receipt.run
    return None


def _unfinished(firing: Firing, receipt: Receipt) -> Halt | None:
    """Counting an attempt changes the firing's key, so that its events go to a new run."""
    outcome = (receipt.status, receipt.reason)
    if receipt.status == Status.PENDING:
        return Halt("ready", f"The run {receipt.run} of {receipt.slug} has yet to land.")
    if outcome == ("skipped", "already-running"):
        return Halt("ready", f"Another run of {receipt.slug} is under way.")
    if outcome == ("skipped", "budget"):
        return Halt("ready", f"{receipt.slug}: {receipt.summary}", _BUDGET_RECHECK)
    if outcome == ("failed", "interrupted") and firing.attempts < _INTERRUPTIONS:
        firing.attempts += 1
        return Halt("ready", f"The run {receipt.run} was interrupted, so its events go to a new one.")
    if receipt.status == Status.FAILED and receipt.reason in TRANSIENT_REASONS and firing.attempts < len(_RETRY_AFTER):
        firing.attempts += 1
        why = f"The run {receipt.run} failed ({receipt.reason}), and is tried again later."
        return Halt("ready", why, _RETRY_AFTER[firing.attempts - 1])
    return None


def _was_turned_away(receipt: Receipt) -> bool:
    return receipt.status == Status.SKIPPED and receipt.reason != Reason.UNCHANGED


def _failure(receipt: Receipt) -> str:
    return f"The run {receipt.run} of {receipt.slug} failed ({receipt.reason}): {receipt.summary}"


def _act(context: ActionContext, action: Action) -> Halt | Firing | None:
    firing, kind = context.firing, kind_of(action)
    if firing.sending and kind not in channel_actions.REPEATABLE:
        raise AutoError("Its process was killed while sending, so it may have been sent.")
    if channel_actions.is_left_unanswered(context, action):
        return None
    if held := channel_actions.held_for_review(context, action):
        return held
    if kind in (*OUTWARD, *channel_actions.OUTWARD):
        if not firing.released and (place := context.workspace.asks_for_review(context.rule)):
            return Halt("held", f"`approval` is `ask` in {place}.")
        firing.sending = True
        firings.save(context.workspace.database, firing)
    try:
        if kind in channel_actions.KINDS:
            channel_actions.carry_out(context, action)
        else:
            actions.SIMPLE[kind](context, action[kind])
    except channel_actions.TooSoon as wait:
        return _later(firing.split_off("ready", [action], str(wait), firing.attempts), wait.seconds)
    except AutoError as error:
        least = _least_wait(action, error)
        if least is None or firing.attempts >= len(_RETRY_AFTER):
            raise
        again = firing.split_off("ready", [action], str(error), firing.attempts + 1)
        return _later(again, max(least, _RETRY_AFTER[firing.attempts]))
    return None


def _least_wait(action: Action, error: AutoError) -> float | None:
    """None if it is not to be tried again."""
    if isinstance(error, ChannelError):
        return 0 if error.maybe_sent else error.retry_after
    return 0 if "notify" in action and action["notify"]["to"] is not None else None


def _later(firing: Firing, seconds: float) -> Firing:
    firing.not_before = clock.now().timestamp() + seconds
    return firing
