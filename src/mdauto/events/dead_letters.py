"""Firings that need a person: dead letters, and outward actions that are held."""

from datetime import UTC, datetime
from typing import Any

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.events.actions import channel_actions
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.db.firings import Firing
from mdauto.workspace.workspace import Workspace


def describe(workspace: Workspace, firing: Firing, *, with_events: bool = False) -> dict[str, Any]:
    events = queue.of_firing(workspace.database, firing.origin)
    return {
        "id": firing.id,
        "slug": firing.slug,
        "at": clock.stamp(datetime.fromtimestamp(firing.at, UTC).astimezone(clock.zone(workspace.settings.timezone))),
        "why": firing.why,
        "event": events[0].in_words(),
        "actions": [
            channel_actions.described(action, events, firing.results) for action in firing.actions[firing.step :]
        ],
        **({"events": [event.to_json() for event in events]} if with_events else {}),
    }


def dead(workspace: Workspace) -> list[Firing]:
    return firings.select(
        workspace.database, "state = 'dead' AND at >= ?", clock.now().timestamp() - queue.KEPT_SECONDS
    )


def chosen(workspace: Workspace, prefix: str | None) -> list[Firing]:
    """One dead letter, or all."""
    if prefix is None:
        return dead(workspace)
    if found := firings.find(workspace.database, prefix, "dead"):
        return [found]
    raise AutoError(f"There is no dead letter {prefix!r}.", "`auto dead-letters list` shows them.")


def retry(workspace: Workspace, letters: list[Firing]) -> list[Firing]:
    """The firings that take their place. New ones, so that their runs have new keys."""
    refuse_inside_a_run("dead-letters retry")
    again = [letter.split_off("ready", letter.actions[letter.step :], "") for letter in letters]
    for letter in letters:
        letter.state = "done"
    firings.save(workspace.database, *letters, *again)
    return again


def drop(workspace: Workspace, letters: list[Firing]) -> None:
    for letter in letters:
        letter.state = "done"
    firings.save(workspace.database, *letters)
