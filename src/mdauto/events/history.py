"""`auto history --events`: what fired, what did not, and why."""

from typing import Any

from mdauto.events import triggers
from mdauto.workspace.db import events, firings, verdicts
from mdauto.workspace.db.firings import FiringState
from mdauto.workspace.workspace import Workspace


def history(workspace: Workspace, slug: str | None, limit: int | None) -> dict[str, Any]:
    """Return the newest events with their verdicts, and each rule's counts. Runs that concerned none are left out."""
    database = workspace.database
    newest, unrouted = events.newest(database, slug, limit), events.unrouted_positions(database)
    left_over: dict[str | None, str] = {
        each.origin: f"{'Dead letter' if each.state == FiringState.DEAD else 'Still to do'} {each.id}: {each.why}"
        for each in firings.unfinished_split_offs(database)
    }
    by_event: dict[int, list[dict[str, Any]]] = {}
    for row in verdicts.from_position(database, newest[-1].position if newest else 0):
        if slug in (None, row.slug):
            why = row.waits_because or left_over.get(row.firing, row.why)
            firing = {"firing": row.firing, "state": row.state, "run": row.run}
            by_event.setdefault(row.event, []).append({"slug": row.slug, "verdict": row.verdict, "why": why, **firing})
    listed = [
        {
            **event.to_json(),
            "what": triggers.describe_event(event),
            "routed": event.position not in unrouted,
            "rules": by_event.get(event.position, []),
        }
        for event in newest
    ]
    counts = verdicts.counts(database, slug)
    return {"events": listed, "rules": [{"slug": rule, "counts": counts[rule]} for rule in sorted(counts)]}
