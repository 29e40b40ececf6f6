"""Dead letters: the firings whose actions failed, which a person may retry or drop."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.events import actions, replanning, triggers
from mdauto.events.actions import on_channel
from mdauto.events.obstacles import why_it_cannot_act
from mdauto.events.runner import MAX_RETRIES
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.workspace.db import events, firings
from mdauto.workspace.db.firings import Action, Firing, FiringState
from mdauto.workspace.workspace import Workspace


class Outlook(NamedTuple):
    """What a retry or an acceptance would do now, or why neither is possible."""

    actions: list[Action]
    obstacle: str | None


def _outlook(workspace: Workspace, firing: Firing) -> Outlook:
    obstacle = why_it_cannot_act(workspace, firing.slug)
    if obstacle or firing.state != FiringState.DEAD:
        return Outlook(firing.remaining, obstacle)
    if now := replanning.actions_now(workspace, workspace.catalog.contract(firing.slug), firing):
        return Outlook(on_channel.for_each_item(now, events.of_firing(workspace.database, firing.origin)), None)
    return Outlook(firing.remaining, "Its rule no longer has this action.")


def describe(workspace: Workspace, firing: Firing, *, with_events: bool = False) -> dict[str, Any]:
    """Return a firing as JSON, with a preview of each action that is left, as it would be sent now."""
    its_events, outlook = events.of_firing(workspace.database, firing.origin), _outlook(workspace, firing)
    return {
        "id": firing.id,
        "slug": firing.slug,
        "at": clock.stamp(datetime.fromtimestamp(firing.at, UTC).astimezone(clock.zone(workspace.settings.timezone))),
        "state": firing.state,
        "why": firing.why,
        "event": triggers.describe_event(its_events[0]),
        "actions": [actions.preview(action, its_events, firing.results) for action in outlook.actions],
        "edited": outlook.actions != firing.remaining,
        "obstacle": outlook.obstacle,
        **({"events": [event.to_json() for event in its_events]} if with_events else {}),
    }


def dead(workspace: Workspace) -> list[Firing]:
    return firings.dead(workspace.database)


def chosen(workspace: Workspace, prefix: str | None) -> list[Firing]:
    """Return the one dead letter whose id starts so, or all for None."""
    if prefix is None:
        return dead(workspace)
    if found := firings.find(workspace.database, prefix, FiringState.DEAD):
        return [found]
    raise AutoError(f"There is no dead letter {prefix!r}.", "`auto dead-letters list` shows them.")


def retry(workspace: Workspace, letters: list[Firing]) -> tuple[list[Firing], list[Firing]]:
    """Replace dead letters by ready firings. Return those, and the letters that an obstacle keeps as they are."""
    refuse_inside_a_run("dead-letters retry")
    database, again, kept = workspace.database, [], []
    for letter in letters:
        outlook = _outlook(workspace, letter)
        if outlook.obstacle:
            kept.append(letter)
            continue
        # It is new, so that its runs have new keys. It has no retries left, so that it is never sent unannounced.
        firing = letter.split_off(FiringState.READY, outlook.actions, "", attempts=MAX_RETRIES)
        firing.planned = actions.plan(workspace, workspace.catalog.contract(letter.slug), restricted=letter.restricted)
        firing.released &= outlook.actions == letter.remaining  # a person let go what they saw then
        with database.transaction():
            if firings.find(database, letter.id, FiringState.DEAD):  # or another process was quicker
                letter.state = FiringState.DONE
                firings.save(database, letter, firing)
                again.append(firing)
    return again, kept


def drop(workspace: Workspace, letters: list[Firing]) -> None:
    for letter in letters:
        letter.state = FiringState.DONE
    firings.save(workspace.database, *letters)
