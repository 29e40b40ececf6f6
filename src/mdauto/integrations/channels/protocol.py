"""The interface between the event engine and a channel's adapter."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from mdauto.contract.channels import KINDS, ChannelTrigger
from mdauto.errors import AutoError

MAX_ITEMS = 200  # the most items in one poll


class Change(StrEnum):
    """A message's direction, or what happened to a board's item."""

    INCOMING = "incoming"
    OUTGOING = "outgoing"
    CREATED = "created"
    MOVED = "moved"
    ASSIGNED = "assigned"
    OVERDUE = "overdue"


class Item(NamedTuple):
    """A message, or a change on a board."""

    id: str  # the same whenever it is seen, also after a cursor is reset
    kind: ChannelTrigger
    change: Change
    sender: str  # the address, number or account id that the service vouches for, never a display name
    subject: str
    body: str
    at: str
    ref: dict[str, Any]  # what `act` needs to find it again, as JSON
    authentic: bool  # whether the sender is proved to be who it says
    automatic: bool  # our own, a bounce, an auto-reply or a bot's: never to be answered
    more: dict[str, Any]  # further fields for conditions and templates


class Polled(NamedTuple):
    """The items of one poll, and the cursor for the next."""

    items: Sequence[Item]
    cursor: dict[str, Any]  # as JSON; stored together with the items
    has_more: bool = False


class ChannelError(AutoError):
    """A channel's failure, which says whether to try again. Its text never holds a credential."""

    def __init__(
        self, message: str, fix: str = "", *, retry_after: float | None = None, maybe_sent: bool = False
    ) -> None:
        super().__init__(message, fix)
        self.retry_after = retry_after  # seconds; None if trying again will not help
        self.maybe_sent = maybe_sent  # the service may have carried the action out


class Channel(Protocol):
    """The adapter for one configured channel."""

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        """Return what is new since the cursor, oldest first. With no cursor, nothing is: the past is not replayed.

        The same cursor gives the same items again, so a crash before they are stored loses none.
        """

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        """Perform an action on the item that `ref` names, or raise ChannelError, also for one that this kind lacks.

        The actions, with their arguments, are reply and comment (text), forward (to, text), label (name), archive,
        set-status (status) and create-item (title, body, labels).
        """


def require_action(action: str, kind: str) -> None:
    """Raise ChannelError unless the table of kinds gives this kind of channel the action."""
    row = KINDS[kind]
    if action not in row.actions:
        raise ChannelError(f"A {row.service} channel cannot `{action}`.", f"Use one of: {', '.join(row.actions)}.")


def require_item(action: str, ref: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Return the reference to the item that an action is for, or raise ChannelError if there is none."""
    if not ref:
        fix = "Use it in a rule with a `message` or `board` trigger."
        raise ChannelError(f"`{action}` has no message or item to act on.", fix)
    return ref
