"""Working off the queue: collect, route and fire, again and again, until a chain of rules has run its course."""

from mdauto import clock, locks
from mdauto.events import pending, routing
from mdauto.events.runner import fire, lock_file
from mdauto.events.triggers import from_channels
from mdauto.integrations.process.signals import Interruption
from mdauto.run.request import Observer
from mdauto.scheduling import children
from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.db.firings import Firing
from mdauto.workspace.workspace import Workspace

_MOST_ROUNDS = 50


def drain(workspace: Workspace, observer: Observer, *, in_background: bool = False) -> None:
    database, before = workspace.database, None
    if pending.listens(workspace.catalog.valid()):
        from_channels.poll(workspace, workspace.catalog.valid())
    for _ in range(_MOST_ROUNDS):
        if Interruption.signalled:
            return
        rules = pending.rules_among(workspace.catalog.valid())
        pending.collect(workspace, rules)
        if queue.unrouted(database, 1):
            routing.route(workspace, rules, observer)
        ready = database.rows(f"SELECT slug, id, progress FROM firings WHERE {pending.READY}", clock.now().timestamp())
        slugs = [slug for slug in dict.fromkeys(row[0] for row in ready) if not is_firing(workspace, slug)]
        if not slugs or ready == before:  # what did not move is another process's, or waits for a seat
            break
        before = ready
        children.side_by_side(workspace, [["fire", slug] for slug in slugs], in_background=in_background)
    queue.forget_old(database)


def is_firing(workspace: Workspace, slug: str) -> bool:
    return locks.is_held(lock_file(workspace, slug))


def see_through(workspace: Workspace, ready: list[Firing], observer: Observer) -> list[Firing]:
    """Carry these firings out now. Returns what is left of them."""
    for slug in dict.fromkeys(firing.slug for firing in ready):
        fire(workspace, slug, observer)
    newer = "origin = ? AND state != 'done' AND rowid >= (SELECT rowid FROM firings WHERE id = ?)"
    left = [found for firing in ready for found in firings.select(workspace.database, newer, firing.origin, firing.id)]
    return list({firing.id: firing for firing in left}.values())
