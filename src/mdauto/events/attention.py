"""The items that rules add to the audit and the inbox."""

from collections.abc import Iterator
from typing import NamedTuple

from mdauto import clock, markup
from mdauto.contract.channels import listened_to
from mdauto.errors import AutoError
from mdauto.workspace.db import firings, notes
from mdauto.workspace.db.firings import name_of
from mdauto.workspace.db.rules import POLLS
from mdauto.workspace.workspace import Workspace

_MAX_WAIT_SECONDS = 3600


class Item(NamedTuple):
    slug: str | None
    code: str
    message: str
    fix: str
    id: str | None = None


def items(workspace: Workspace) -> Iterator[Item]:
    """Yield dead letters, failing channels, held actions, events that have waited long, and notes."""
    database, now = workspace.database, clock.now().timestamp()
    if dead := firings.count_dead(database):
        yield Item(
            None, "dead-letters", f"{markup.counted(dead, 'dead letter')} to retry or drop.", "Run `auto dead-letters`."
        )
    polled = {name for rule in workspace.catalog.valid() if rule.enabled for name in listened_to(rule)}
    for name, state in POLLS.all(database).items():
        if state.get("error") and name in polled:
            fix = state["fix"] or "Check the connection, and its settings in auto.yaml. Nothing is lost meanwhile."
            yield Item(None, "channel-failing", f"The channel {name} cannot be polled. {state['error']}", fix)
    for firing in firings.held(database):
        kinds = ", ".join(map(name_of, firing.remaining))
        fix = f"Read `auto show {firing.id}`, then `auto accept {firing.id}` or `auto reject {firing.id}`."
        yield Item(firing.slug, "held", f"Its actions {firing.id} are held: {kinds}.", fix, firing.id)
    stuck = firings.stalled(database, now - _MAX_WAIT_SECONDS)
    for firing in {firing.slug: firing for firing in reversed(stuck) if firing.why}.values():
        message = f"Events have waited for {clock.span(now - firing.at)}. {firing.why}"
        yield Item(firing.slug, "events-waiting", message, f"`auto history --events {firing.slug}` lists them.")
    for note, slug, text in notes.current(database):
        yield Item(slug, "note", text, f"`auto inbox --dismiss {note}` clears it.", note)


def dismiss(workspace: Workspace, prefix: str) -> None:
    """Clear the one note whose id starts so, or every note for `all`."""
    start = "" if prefix == "all" else markup.spelt(prefix).lower()
    if prefix != "all" and notes.count(workspace.database, start) != 1:
        raise AutoError(
            f"{prefix!r} is not the id of one note.", "`auto inbox` shows the ids, and `all` clears every note."
        )
    notes.dismiss(workspace.database, start)
