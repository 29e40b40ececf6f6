"""Taking one rule's firings as far as they can go."""

from pathlib import Path

from mdauto import clock, locks
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.events import actions, closing, routing, steps
from mdauto.events.actions import channel_actions
from mdauto.events.pending import READY
from mdauto.integrations.process.signals import Interruption
from mdauto.run.request import Observer
from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.db.firings import Firing
from mdauto.workspace.workspace import Workspace


def lock_file(workspace: Workspace, slug: str) -> Path:
    return workspace.local / "events" / f"firing-{slug}"


def fire(workspace: Workspace, slug: str, observer: Observer) -> None:
    lock = locks.attempt(lock_file(workspace, slug), timeout=0.1)
    if lock is None:
        return
    with lock:
        while not Interruption.signalled and (firing := _next_ready(workspace, slug)):
            # Approval and settings are read afresh, since the last firing may have taken an hour.
            current = Workspace(workspace.root)
            rule = _rule_if_armed(current, slug)
            if rule is None or (firing.state == "open" and not closing.close(current, rule, firing)):
                return
            _advance(current, rule, firing, observer)
            if firing.state == "ready":  # what keeps it waiting would keep the later ones too
                return


def _next_ready(workspace: Workspace, slug: str) -> Firing | None:
    ready = firings.select(workspace.database, f"slug = ? AND {READY}", slug, clock.now().timestamp(), limit=1)
    return ready[0] if ready else None


def _rule_if_armed(workspace: Workspace, slug: str) -> Contract | None:
    """Otherwise its firings are told why they wait, or become dead letters if it is gone."""
    is_gone = slug not in workspace.catalog.slugs()
    try:
        rule = workspace.catalog.contract(slug)
        if not (found := routing.obstacle(workspace, rule)):
            return rule
        why = found.why
    except AutoError as error:
        why = "Its rule no longer exists." if is_gone else error.message
    update = "UPDATE firings SET state = iif(?, 'dead', state), progress = json_set(progress, '$.why', ?)"
    workspace.database.rows(f"{update} WHERE slug = ? AND {READY}", is_gone, why, slug, clock.now().timestamp())
    return None


def _advance(workspace: Workspace, rule: Contract, firing: Firing, observer: Observer) -> None:
    """Take step after step, and save each with what it leaves over, until one halts or none is left."""
    database = workspace.database
    context = actions.ActionContext(workspace, rule, firing, queue.of_firing(database, firing.origin), observer)
    planned = firing.actions or actions.planned(workspace, rule, restricted=firing.restricted)
    firing.actions = channel_actions.for_each_item(planned, context.events)
    firing.chain = firing.chain or [*max((event.chain for event in context.events), key=len), firing.slug]
    firing.state, firing.why = "ready", ""
    firings.save(database, firing)
    while firing.step < len(firing.actions):
        result = steps.take(context, firing.actions[firing.step])
        if isinstance(result, steps.Halt):
            now = clock.now().timestamp()
            firing.state, firing.why = result.state, result.why
            firing.not_before = now + result.seconds if result.seconds else 0
            firing.at = now if result.state == "dead" else firing.at  # a dead letter's month starts now
            firings.save(database, firing)
            return
        firing.step, firing.attempts, firing.sending = firing.step + 1, 0, False
        firings.save(database, firing, *filter(None, [result]))
    firing.state = "done"
    firings.save(database, firing)
