"""The actions on a message or a board's item. In a burst each is done for each event, at the step's index `on`."""

from typing import Any

from mdauto import clock, markup
from mdauto.contract import template
from mdauto.contract.channels import ACTIONS_BY_KIND, ON_THE_ITEM
from mdauto.events import channels, trust
from mdauto.events.actions.base import ActionContext, Fields, Preview, TooSoon, TryAgain
from mdauto.integrations import secrets
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.firings import Action, name_of
from mdauto.workspace.db.rules import FORWARD_TIMES

_MAX_FORWARDS_AN_HOUR = 20


def for_each_item(planned: list[Action], events: list[Event]) -> list[Action]:
    """Return the steps, with each action on an item repeated for every event whose channel can do it."""
    steps = []
    for action in planned:
        if name_of(action) not in ON_THE_ITEM or "on" in action:
            steps.append(action)
            continue
        outside = [(index, event) for index, event in enumerate(events) if trust.is_from_outside(event)]
        able = [n for n, event in outside if name_of(action) in ACTIONS_BY_KIND[event.fields["source"]["service"]]]
        steps += [action | {"on": index} for index in able]
    return steps


def events_for(action: Action, events: list[Event]) -> list[Event]:
    """Return those of a firing's events that a step is about."""
    return [events[action["on"]]] if "on" in action else events


def act_on_item(context: ActionContext, action: str, arguments: dict[str, Any]) -> None:
    """Have the event's channel do an action to the message or item."""
    event = context.events[0]
    _act(context, event.name, action, event.fields["source"]["ref"], arguments)


def preview_on_item(value: str | bool, event: Event, _: Fields) -> Preview:
    return {"to": f"{event.fields['sender']} on {event.name}", "text": value if isinstance(value, str) else ""}


def _act(
    context: ActionContext, channel: str, action: str, ref: dict[str, Any] | None, arguments: dict[str, Any]
) -> None:
    mask = secrets.mask_of(context.rule.secrets)
    try:
        opened = channels.open_by_name(context.workspace, channel, mask)
        words = {key: mask.text(arguments[key]) for key in ("text", "title", "body") if key in arguments}
        opened.act(action, ref, arguments | words)
    except ChannelError as error:
        if error.maybe_sent:
            raise TryAgain(mask.text(error.message), error.fix, maybe_sent=True) from None
        if error.retry_after is not None:
            raise TryAgain(mask.text(error.message), error.fix, seconds=error.retry_after) from None
        raise


def label(context: ActionContext, name: str) -> None:
    act_on_item(context, "label", {"name": name})


def archive(context: ActionContext, _: bool) -> None:
    act_on_item(context, "archive", {})


def set_status(context: ActionContext, status: str) -> None:
    act_on_item(context, "set-status", {"status": status})


def allow_sender(context: ActionContext, _: bool) -> None:
    trust.allow(context.workspace, context.events[0])


def forward(context: ActionContext, value: str | dict[str, str]) -> None:
    _count_forward(context.workspace.database, context.events[0].name)
    act_on_item(context, "forward", _forward_arguments(value, context.fields))


def preview_forward(value: str | dict[str, str], _: Event, fields: Fields) -> Preview:
    arguments = _forward_arguments(value, fields)
    return {"to": arguments["to"], "text": arguments["text"]}


def _forward_arguments(value: str | dict[str, str], fields: Fields) -> dict[str, str]:
    asked = value if isinstance(value, dict) else {"to": value}
    return {"to": asked["to"], "text": template.render(asked.get("text", ""), fields)}


def _count_forward(database: Database, channel: str) -> None:
    """Record a forward, or raise TooSoon if the channel has had its share for this hour."""
    now = clock.now().timestamp()
    with database.transaction():
        recent = [at for at in FORWARD_TIMES.get(database, channel) or () if abs(now - at) < 3600]
        if len(recent) >= _MAX_FORWARDS_AN_HOUR:
            why = f"{channel} has forwarded {_MAX_FORWARDS_AN_HOUR} mails in an hour."
            raise TooSoon(why, min(recent) + 3600 - now)
        FORWARD_TIMES.set(database, [*recent, now], channel)


def create_item(context: ActionContext, asked: dict[str, Any]) -> None:
    _act(context, asked["channel"], "create-item", None, _new_item(asked, context.fields))


def preview_create_item(asked: dict[str, Any], _: Event, fields: Fields) -> Preview:
    item = _new_item(asked, fields)
    return {"to": asked["channel"], "text": f"{item['title']}\n{item['body']}"}


def _new_item(asked: dict[str, Any], fields: Fields) -> dict[str, Any]:
    title, body = (template.render(asked.get(key, ""), fields) for key in ("title", "body"))
    return {"title": markup.one_line(title), "body": body, "labels": list(asked.get("labels", ()))}
