"""What fired, what did not and why; and what a draft would have done."""

from collections import Counter
from typing import Any

from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.workspace import Workspace


def history(workspace: Workspace, slug: str | None, limit: int | None) -> dict[str, Any]:
    """Newest first. Runs that concerned no rule are left out."""
    database = workspace.database
    concerned = "position IN (SELECT event FROM verdicts WHERE slug = ifnull(?, slug))"
    where = concerned if slug else f"(kind != 'run' OR {concerned})"
    events = queue.select(database, where, slug, order="position DESC", limit=limit or -1)
    lowest = events[-1].position if events else 0
    waiting = {position for (position,) in database.rows("SELECT position FROM events WHERE NOT routed")}
    query = """SELECT event, verdicts.slug, verdict, why, firing, state, json_extract(progress, '$.why'),
        json_extract(progress, '$.results.run.run') FROM verdicts LEFT JOIN firings ON id = firing WHERE event >= ?"""
    left_over = {
        each.origin: f"{'Dead letter' if each.state == 'dead' else 'Still to do'} {each.id}: {each.why}"
        for each in firings.select(database, "state != 'done' AND id != origin")
    }
    verdicts: dict[int, list[dict[str, Any]]] = {}
    for event, rule, verdict, why, firing, state, waits, run in database.rows(query, lowest):
        why = waits or left_over.get(firing, why)
        facts = {"slug": rule, "verdict": verdict, "why": why, "firing": firing, "state": state, "run": run}
        verdicts.setdefault(event, []).extend([facts] if slug in (None, rule) else [])
    counts: dict[str, Counter[str]] = {}
    tally = "SELECT slug, verdict, count(*) FROM verdicts WHERE slug = ifnull(?, slug) GROUP BY 1, 2"
    for rule, verdict, number in database.rows(tally, slug):
        counts.setdefault(rule, Counter())[verdict] = number
    listed = [
        event.to_json()
        | {"what": event.in_words(), "routed": event.position not in waiting, "rules": verdicts.get(event.position, [])}
        for event in events
    ]
    return {"events": listed, "rules": [{"slug": rule, "counts": dict(counts[rule])} for rule in sorted(counts)]}
