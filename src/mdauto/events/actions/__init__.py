"""The table of actions. To add one, write its module, a row here, and its entry in contract/schema.json.

An action that starts an agent must also be known to `Contract.uses_an_agent`, since approval and budgets go by that.
An event's text goes into an action only as text: never as a template, a command or a path.
"""

from typing import Any

from mdauto.contract.model import Contract
from mdauto.events.actions import answers, http, local, notify, on_channel, start_run
from mdauto.events.actions.base import ActionKind, Batching, Safety, fields_for, preview_instruction, preview_text
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.firings import Action, name_of
from mdauto.workspace.workspace import Workspace

KINDS = {
    "run": ActionKind(
        start_run.run,
        preview_text,
        Safety(outward=False, free=False, repeatable=False, answers=False, despite_hold=False, edits_board=False),
        Batching.BURST,
        start_run.PLACEHOLDERS,
    ),
    "continue": ActionKind(
        start_run.continue_run,
        preview_instruction,
        Safety(outward=False, free=False, repeatable=False, answers=False, despite_hold=False, edits_board=False),
        Batching.EACH,
        start_run.PLACEHOLDERS,
    ),
    "organize": ActionKind(
        local.organize,
        local.preview_organize,
        Safety(outward=False, free=False, repeatable=False, answers=False, despite_hold=False, edits_board=False),
        Batching.EACH,
    ),
    "summarize": ActionKind(
        local.summarize,
        preview_instruction,
        Safety(outward=False, free=False, repeatable=False, answers=False, despite_hold=False, edits_board=False),
        Batching.PREFERS_BURST,
        {"summary": "<summary>"},
    ),
    "note": ActionKind(
        local.note,
        preview_text,
        Safety(outward=False, free=True, repeatable=False, answers=False, despite_hold=False, edits_board=False),
    ),
    "notify": ActionKind(
        notify.perform,
        notify.preview,
        Safety(outward=True, free=True, repeatable=False, answers=False, despite_hold=False, edits_board=False),
        split=notify.split,
    ),
    "http": ActionKind(
        http.perform,
        http.preview,
        Safety(outward=True, free=False, repeatable=False, answers=False, despite_hold=False, edits_board=False),
        placeholders=http.PLACEHOLDERS,
    ),
    "reply": ActionKind(
        answers.reply,
        answers.preview,
        Safety(outward=True, free=False, repeatable=False, answers=True, despite_hold=False, edits_board=False),
    ),
    "comment": ActionKind(
        answers.comment,
        answers.preview,
        Safety(outward=True, free=False, repeatable=False, answers=True, despite_hold=False, edits_board=False),
    ),
    "forward": ActionKind(
        on_channel.forward,
        on_channel.preview_forward,
        Safety(outward=True, free=True, repeatable=False, answers=False, despite_hold=False, edits_board=False),
    ),
    "label": ActionKind(
        on_channel.label,
        on_channel.preview_on_item,
        Safety(outward=False, free=True, repeatable=True, answers=False, despite_hold=True, edits_board=False),
    ),
    "archive": ActionKind(
        on_channel.archive,
        on_channel.preview_on_item,
        Safety(outward=False, free=True, repeatable=True, answers=False, despite_hold=True, edits_board=False),
    ),
    "allow-sender": ActionKind(
        on_channel.allow_sender,
        on_channel.preview_on_item,
        Safety(outward=False, free=True, repeatable=False, answers=False, despite_hold=True, edits_board=False),
    ),
    "set-status": ActionKind(
        on_channel.set_status,
        on_channel.preview_on_item,
        Safety(outward=True, free=True, repeatable=True, answers=False, despite_hold=False, edits_board=True),
    ),
    "create-item": ActionKind(
        on_channel.create_item,
        on_channel.preview_create_item,
        Safety(outward=True, free=False, repeatable=False, answers=False, despite_hold=False, edits_board=True),
    ),
}


def kind_of(action: Action) -> ActionKind:
    return KINDS[name_of(action)]


def steps_of(rule: Contract) -> list[Action]:
    """Return what a rule does: the run of its own task, if it has one, and then its actions."""
    return [{"run": rule.slug}] * rule.has_task + list(filter(None, rule.actions))


def kinds_in(rule: Contract) -> list[ActionKind]:
    return list(map(kind_of, steps_of(rule)))


def plan(workspace: Workspace, rule: Contract, *, restricted: bool = False) -> list[Action]:
    """Return the steps of a new firing. A `restricted` one, for a stranger's event, has only the free ones."""
    steps: list[Action] = []
    for action in steps_of(rule):
        name, kind = name_of(action), kind_of(action)
        if kind.safety.free or not restricted:
            steps += [{name: part} for part in kind.split(workspace, rule, action[name])] if kind.split else [action]
    return steps


def takes_bursts(rule: Contract) -> bool:
    """Return whether the events that wait for a rule make one firing, and not one each."""
    wishes = [kind.batching for kind in kinds_in(rule)]
    decisive = next((wish for wish in wishes if wish in (Batching.BURST, Batching.EACH)), None)
    return decisive is Batching.BURST if decisive else Batching.PREFERS_BURST in wishes


def preview(action: Action, events: list[Event], results: dict[str, Any]) -> dict[str, Any]:
    """Return a step as it would be performed, with no secret in it."""
    name, own = name_of(action), on_channel.events_for(action, events)
    return {"action": name, **KINDS[name].preview(action[name], own[0], fields_for(own, results))}
