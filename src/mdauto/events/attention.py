"""What the rules need a person for."""

from collections.abc import Iterator
from typing import NamedTuple

from mdauto import clock, markup
from mdauto.contract.channel_use import listened_to
from mdauto.errors import AutoError
from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.workspace import Workspace

_TOO_LONG = 3600  # seconds


class Item(NamedTuple):
    slug: str | None
    code: str
    message: str
    fix: str
    id: str | None = None


def items(workspace: Workspace) -> Iterator[Item]:
    database, now = workspace.database, clock.now().timestamp()
    kept = now - queue.KEPT_SECONDS
    if dead := database.rows("SELECT count(*) FROM firings WHERE state = 'dead' AND at >= ?", kept)[0][0]:
        yield Item(
            None, "dead-letters", f"{markup.counted(dead, 'dead letter')} to retry or drop.", "Run `auto dead-letters`."
        )
    polled = {name for rule in workspace.catalog.valid() if rule.enabled for name in listened_to(rule)}
    for name, state in database.facts("channel/").items():
        if state.get("error") and name in polled:
            fix = state["fix"] or "Check the connection, and its settings in auto.yaml. Nothing is lost meanwhile."
            yield Item(None, "channel-failing", f"The channel {name} cannot be polled. {state['error']}", fix)
    for firing in firings.select(database, "state = 'held'"):
        kinds = ", ".join(next(iter(action)) for action in firing.actions[firing.step :])
        fix = f"Read `auto show {firing.id}`, then `auto accept {firing.id}` or `auto reject {firing.id}`."
        yield Item(firing.slug, "held", f"Its actions {firing.id} are held: {kinds}.", fix, firing.id)
    stuck = firings.select(database, "state IN ('open', 'ready') AND at < ?", now - _TOO_LONG)
    for firing in {firing.slug: firing for firing in reversed(stuck) if firing.why}.values():
        message = f"Events have waited for {clock.span(now - firing.at)}. {firing.why}"
        yield Item(firing.slug, "events-waiting", message, f"`auto history --events {firing.slug}` lists them.")
    for note, slug, text in database.rows(
        "SELECT id, slug, text FROM notes WHERE text != '' AND at >= ? ORDER BY at", kept
    ):
        yield Item(slug, "note", text, f"`auto inbox --dismiss {note}` clears it.", note)


def dismiss(workspace: Workspace, prefix: str) -> None:
    """A note's id stays, so that the same note does not come back."""
    where = "text != '' AND (? = 'all' OR substr(id, 1, length(?)) = ?)"
    values = (markup.spelt(prefix).lower(),) * 3
    if prefix != "all" and len(workspace.database.rows(f"SELECT id FROM notes WHERE {where}", *values)) != 1:
        raise AutoError(
            f"{prefix!r} is not the id of one note.", "`auto inbox` shows the ids, and `all` clears every note."
        )
    workspace.database.rows(f"UPDATE notes SET text = '' WHERE {where}", *values)
