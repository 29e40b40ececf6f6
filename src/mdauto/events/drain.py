"""Working off the queue: collect, route and fire, again and again, until a chain of rules has run its course."""

from mdauto.events import channels, pending, routing, triggers
from mdauto.events.runner import fire, is_firing
from mdauto.integrations.process.signals import Interruption
from mdauto.run.request import Observer
from mdauto.scheduling import children
from mdauto.workspace.db import events, firings
from mdauto.workspace.db.firings import Firing
from mdauto.workspace.workspace import Workspace

_MAX_ROUNDS = 50
_WAIT_SECONDS = 60  # for a watcher that took a firing first, whose result is then ours


def drain(workspace: Workspace, observer: Observer, *, in_background: bool = False, is_collected: bool = False) -> None:
    """Poll the channels, then route and fire until nothing moves. Each rule fires in a process of its own."""
    database, before = workspace.database, None
    if pending.listens(workspace.catalog.valid()):
        channels.poll(workspace, workspace.catalog.valid())
    for number in range(_MAX_ROUNDS):
        if Interruption.signalled:
            return
        rules = pending.rules_among(workspace.catalog.valid())
        if number or not is_collected:  # a look at a large folder is dear
            triggers.collect(workspace, rules)
        if events.to_route(database, 1):
            routing.route(workspace, rules, observer)
        ready = firings.ready_progress(database)
        slugs = [slug for slug in dict.fromkeys(slug for slug, *_ in ready) if not is_firing(workspace, slug)]
        if not slugs or ready == before:  # what did not move is another process's, or waits for a worker slot
            break
        before = ready
        children.run_in_parallel(workspace, [["fire", slug] for slug in slugs], in_background=in_background)
    events.delete_expired(database)


def see_through(workspace: Workspace, ready: list[Firing], observer: Observer) -> list[Firing]:
    """Run these firings now, in this process, and return what is left of them."""
    for slug in dict.fromkeys(firing.slug for firing in ready):
        fire(workspace, slug, observer, timeout=_WAIT_SECONDS)
    left = [found for firing in ready for found in firings.left_of(workspace.database, firing)]
    return list({firing.id: firing for firing in left}.values())
