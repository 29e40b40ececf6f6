"""Dead letters: the firings whose actions failed, which a person may retry or drop."""

from datetime import UTC, datetime
from typing import Any

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.events import actions, triggers
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.workspace.db import events, firings
from mdauto.workspace.db.firings import Firing, FiringState
from mdauto.workspace.workspace import Workspace


def describe(workspace: Workspace, firing: Firing, *, with_events: bool = False) -> dict[str, Any]:
    """Return a dead or held firing as JSON, with a preview of each action that is left."""
    its_events = events.of_firing(workspace.database, firing.origin)
    return {
        "id": firing.id,
        "slug": firing.slug,
        "at": clock.stamp(datetime.fromtimestamp(firing.at, UTC).astimezone(clock.zone(workspace.settings.timezone))),
        "why": firing.why,
        "event": triggers.describe_event(its_events[0]),
        "actions": [actions.preview(action, its_events, firing.results) for action in firing.remaining],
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


def retry(workspace: Workspace, letters: list[Firing]) -> list[Firing]:
    """Replace dead letters by ready firings, and return those. They are new, so that their runs have new keys."""
    refuse_inside_a_run("dead-letters retry")
    again = [letter.split_off(FiringState.READY, letter.remaining, "") for letter in letters]
    for letter in letters:
        letter.state = FiringState.DONE
    firings.save(workspace.database, *letters, *again)
    return again


def drop(workspace: Workspace, letters: list[Firing]) -> None:
    for letter in letters:
        letter.state = FiringState.DONE
    firings.save(workspace.database, *letters)
