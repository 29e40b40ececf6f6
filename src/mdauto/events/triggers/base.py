"""What a kind of trigger consists of."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mdauto import markup
from mdauto.contract.model import Contract
from mdauto.contract.triggers import Trigger
from mdauto.workspace.db.events import Event
from mdauto.workspace.workspace import Workspace

ReadReport = Callable[[], str]  # gives the whole report of the run that an event is about


class Watch(NamedTuple):
    """A rule's trigger, and the time from which things count for it."""

    rule: Contract
    trigger: Trigger
    since: float


class TriggerKind(NamedTuple):
    """One row of the table of triggers. No field has a default, so that none can be forgotten."""

    events: Mapping[str, Callable[[Event], str]]  # the kinds of event that it waits for, each with its wording
    matches: Callable[[Trigger, Event, ReadReport], bool] | None  # None if each event is made for one trigger
    collect: Callable[[Workspace, Sequence[Watch]], None] | None  # called by each tick, once for all that share it
    from_outside: bool  # anyone can write its events, so their senders must be trusted
    about_a_run: bool  # its events come from the history, and their field `run` can be acted on


def shown_name(event: Event) -> str:
    return markup.one_line(event.name, 100)
