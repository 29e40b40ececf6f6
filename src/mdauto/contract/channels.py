"""The table of channel kinds, and the channels that a rule depends on.

To add a kind, write its adapter as `integrations/channels/KIND.py`, add its row to `KINDS`, and give it settings in
`schema.json`. The table lies here so that a rule can be checked without loading an adapter or its library.
"""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from mdauto.contract.model import Contract


class ChannelTrigger(StrEnum):
    """The trigger with which a rule listens to a channel, which is also the kind of its events."""

    MESSAGE = "message"
    BOARD = "board"
    EVENT = "event"


LISTENING = (ChannelTrigger.MESSAGE, ChannelTrigger.BOARD)  # their senders must be on the channel's allow-list


class ChannelKind(NamedTuple):
    """What one kind of channel is and can do. No field has a default, so that a new kind must decide each."""

    service: str  # its name in messages
    trigger: ChannelTrigger  # with EVENT, no allow-list applies
    actions: tuple[str, ...]  # those that its adapter performs
    identity: tuple[str, ...]  # the settings that say which mailbox, chat or board a cursor belongs to

    @property
    def is_polled(self) -> bool:
        """Whether it has an adapter and an extra. Otherwise its events are pushed to the server."""
        return self.trigger in LISTENING


KINDS = {
    "mail": ChannelKind(
        service="mail",
        trigger=ChannelTrigger.MESSAGE,
        actions=("reply", "forward", "label", "archive"),
        identity=("address", "imap", "user", "folder"),
    ),
    "slack": ChannelKind(
        service="Slack", trigger=ChannelTrigger.MESSAGE, actions=("reply", "label"), identity=("channel", "api_url")
    ),
    "telegram": ChannelKind(
        service="Telegram", trigger=ChannelTrigger.MESSAGE, actions=("reply",), identity=("chat", "api_url")
    ),
    "sms": ChannelKind(
        service="Twilio", trigger=ChannelTrigger.MESSAGE, actions=("reply",), identity=("account", "number", "api_url")
    ),
    "github": ChannelKind(
        service="GitHub",
        trigger=ChannelTrigger.BOARD,
        actions=("comment", "label", "set-status", "create-item"),
        identity=("repo", "api_url"),
    ),
    "webhook": ChannelKind(service="webhook", trigger=ChannelTrigger.EVENT, actions=(), identity=()),
}

# What a rule may ask for: `allow-sender` needs nothing of the adapter.
ACTIONS_BY_KIND = {name: (*kind.actions, "allow-sender") if kind.is_polled else () for name, kind in KINDS.items()}
ON_THE_ITEM = {action for actions in ACTIONS_BY_KIND.values() for action in actions} - {"create-item"}

# Every stored identity starts with these. Changing them would reset each cursor, and skip the messages that wait.
_STORED_IDENTITY = ("address", "imap", "user", "folder", "channel", "chat", "account", "number", "repo", "api_url")


def kind_of(channel: dict[str, Any]) -> str:
    """Return the key in `KINDS` for a channel's entry in auto.yaml."""
    return next(kind for kind in KINDS if kind in channel)


def identity_of(channel: dict[str, Any]) -> list[Any]:
    """Return what is stored with a channel's cursor. When this changes, the cursor means nothing any more."""
    kind = kind_of(channel)
    own = {key: channel[kind].get(key) for key in KINDS[kind].identity}
    return [kind, *(dict.fromkeys(_STORED_IDENTITY) | own).values()]


def listened_to(rule: Contract) -> list[str]:
    """Return the channels that a rule's `message` and `board` triggers name."""
    return list(dict.fromkeys(name for _, name in _channel_triggers(rule)))


def written_to(rule: Contract) -> list[str]:
    """Return the channels that `create-item` names. The other actions go to the channel that their event came from."""
    return [action["create-item"]["channel"] for action in rule.actions if "create-item" in action]


def channels_of(rule: Contract) -> list[str]:
    """Return every channel that a rule listens or writes to."""
    return list(dict.fromkeys((*listened_to(rule), *written_to(rule))))


def faults(rule: Contract, channels: Mapping[str, dict[str, Any]]) -> Iterator[tuple[str, str, str]]:
    """Yield the key, the fault and the fix, wherever a rule asks of a channel what it cannot do."""
    for name in channels_of(rule):
        if name not in channels:
            yield "triggers", f"there is no channel {name!r}", "Describe it under `channels` in auto.yaml."
            return
    kinds = {name: kind_of(channels[name]) for name in channels_of(rule)}
    for trigger, name in _channel_triggers(rule):
        if trigger != (fitting := KINDS[kinds[name]].trigger):
            yield "triggers", f"{name} is a {kinds[name]} channel", f"Use `{fitting}: {name}`."
    for action in sorted(ON_THE_ITEM.intersection(kind for each in rule.actions for kind in each)):
        able = _kinds_with(action)
        if not any(kinds[name] in able for name in listened_to(rule)):
            yield "actions", f"none of its triggers' channels has `{action}`", f"It works on {', '.join(able)}."
    boards = _kinds_with("create-item")
    for name in written_to(rule):
        if kinds[name] not in boards:
            yield "actions", f"{name} is not a board", f"Name a {' or '.join(boards)} channel in `create-item`."


def _channel_triggers(rule: Contract) -> list[tuple[ChannelTrigger, str]]:
    return [(kind, each[kind]["channel"]) for each in rule.triggers for kind in LISTENING if kind in each]


def _kinds_with(action: str) -> list[str]:
    return [kind for kind, actions in ACTIONS_BY_KIND.items() if action in actions]
