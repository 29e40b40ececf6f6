"""Actions on a message or a board's item. In a burst each is done for each event, whose number is the step's `on`."""

import json
from typing import Any

from mdauto import clock, markup
from mdauto.contract import template
from mdauto.contract.agents import SCRIPT_AGENT
from mdauto.contract.channel_use import ACTIONS_BY_KIND, ON_THE_ITEM
from mdauto.errors import AutoError
from mdauto.events import actions, ask_agent, trust
from mdauto.events.actions import ActionContext, kind_of
from mdauto.events.triggers import from_channels
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.integrations.masking import Mask
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.firings import Action, Firing
from mdauto.workspace.workspace import Workspace

KINDS = {*ON_THE_ITEM, "create-item"}
ANSWERS = ("reply", "comment")
OUTWARD = (*ANSWERS, "forward", "set-status", "create-item")
REPEATABLE = ("label", "archive", "set-status")
_FORWARDS_AN_HOUR = 20
_WRITTEN_BY_A_RUN = ("run", "run.summary", "run.report", "run.metrics")


class TooSoon(Exception):
    def __init__(self, why: str, seconds: float) -> None:
        super().__init__(why)
        self.seconds = seconds


def for_each_item(planned: list[Action], events: list[Event]) -> list[Action]:
    steps = []
    for action in planned:
        if kind_of(action) not in ON_THE_ITEM or "on" in action:
            steps.append(action)
            continue
        outside = [(number, event) for number, event in enumerate(events) if trust.is_from_outside(event)]
        able = [n for n, event in outside if kind_of(action) in ACTIONS_BY_KIND[event.fields["source"]["service"]]]
        steps += [action | {"on": number} for number in able]
    return steps


def about_its_item(context: ActionContext, action: Action) -> ActionContext:
    return context._replace(events=[context.events[action["on"]]]) if "on" in action else context


def is_left_unanswered(context: ActionContext, action: Action) -> bool:
    """Answering a machine is how mail loops start. A sender may also have left the allow-list meanwhile."""
    event = context.events[0]
    if kind_of(action) not in ANSWERS:
        return False
    return bool(event.fields["automatic"] or event.fields.get("direction") == "outgoing") or bool(
        trust.distrust(context.workspace, event)
    )


def held_for_review(context: ActionContext, action: Action) -> Firing | None:
    """An answer with an agent's words in it, fixed as the exact text that a person then approves."""
    kind, answer = kind_of(action), action[kind_of(action)]
    if kind not in ANSWERS or (isinstance(answer, dict) and "exact" in answer):
        return None
    if isinstance(answer, dict):
        text = _written_by_an_agent(context, answer["agent"])
    elif _quotes_an_agent(context, answer):
        text = template.render(answer, context.fields)
    else:
        return None
    held = context.firing.split_off(
        "held", [action | {kind: {"exact": text}}], "An agent wrote this, so it waits for you."
    )
    held.released = False
    return held


def _quotes_an_agent(context: ActionContext, answer: str) -> bool:
    """Accepting a run approves its words too."""
    named = {".".join(name.split(".")[:2]) for name in template.fields_in(answer)}
    is_unread = context.firing.results.get("run", {}).get("agent") != SCRIPT_AGENT and not context.firing.released
    return "summary" in named or (is_unread and bool(named.intersection(_WRITTEN_BY_A_RUN)))


def _written_by_an_agent(context: ActionContext, instruction: str) -> str:
    task = "Write the answer to its sender, in plain text, and give that alone. "
    task += actions.for_an_agent(instruction, context.fields)
    shown = {"event": context.events[0].to_json(), "run": context.firing.results.get("run")}
    try:
        return ask_agent.answer_to(
            context.workspace, context.rule, "Because an answer was asked for.", task, shown, context.observer
        )
    except ask_agent.NoAnswer as trouble:
        raise AutoError(f"No answer was written: {trouble}.") from None


def _arguments(action: Action, fields: dict[str, Any]) -> dict[str, Any]:
    kind, value = kind_of(action), action[kind_of(action)]
    if kind in ANSWERS:
        if isinstance(value, str):
            return {"text": template.render(value, fields)}
        return {"text": value["exact"] if "exact" in value else f"<what an agent writes: {value['agent']}>"}
    if kind == "forward":
        asked = value if isinstance(value, dict) else {"to": value}
        return {"to": asked["to"], "text": template.render(asked.get("text", ""), fields)}
    if kind == "create-item":
        title, body = (template.render(value.get(key, ""), fields) for key in ("title", "body"))
        return {"title": markup.one_line(title), "body": body, "labels": list(value.get("labels", ()))}
    return {"label": {"name": value}, "set-status": {"status": value}}.get(kind, {})


def described(action: Action, events: list[Event], results: dict[str, Any]) -> dict[str, Any]:
    """Any action as it would be carried out."""
    kind, own = kind_of(action), [events[action["on"]]] if "on" in action else events
    fields = actions.fields_for(own, results)
    if kind not in KINDS:
        return actions.described(action, fields)
    arguments = _arguments(action, fields)
    if kind == "create-item":
        return {"action": kind, "to": action[kind]["channel"], "text": f"{arguments['title']}\n{arguments['body']}"}
    to = arguments.pop("to", None) or f"{own[0].fields['sender']} on {own[0].name}"
    return {"action": kind, "to": to, "text": " ".join(arguments.values())}


def carry_out(context: ActionContext, action: Action) -> None:
    kind, event, mask = kind_of(action), context.events[0], Mask()
    if kind == "allow-sender":
        trust.allow(context.workspace, event)
        return
    if kind == "forward":
        _count_a_forward(context.workspace, event.name)
    name, ref = (
        (action[kind]["channel"], None) if kind == "create-item" else (event.name, event.fields["source"]["ref"])
    )
    try:
        from_channels.opened(context.workspace, name, mask).act(kind, ref, _arguments(action, context.fields))
    except ChannelError as error:
        if error.maybe_sent and kind not in REPEATABLE:
            raise AutoError(f"{mask.text(error.message)} It may have been sent.", error.fix) from None
        raise


def _count_a_forward(workspace: Workspace, channel: str) -> None:
    now, name = clock.now().timestamp(), f"forwards/{channel}"
    with workspace.database.transaction() as connection:
        stored = connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        recent = [at for at in json.loads(stored[0] if stored else "[]") if abs(now - at) < 3600]
        if len(recent) >= _FORWARDS_AN_HOUR:
            raise TooSoon(f"{channel} has forwarded {_FORWARDS_AN_HOUR} mails in an hour.", min(recent) + 3600 - now)
        connection.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps([*recent, now])))
