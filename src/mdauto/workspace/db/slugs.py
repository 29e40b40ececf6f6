"""What the database keeps under an automation's slug, and so must follow a rename."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from mdauto.workspace.db import conversations, proofs, rules, scheduling
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.facts import Facts
from mdauto.workspace.record.renames import Rename

_BY_TRIGGER: Sequence[Facts[Any]] = (rules.WRITTEN_AT, rules.FIRED_AT, rules.ARRIVED)
_BY_SLUG: Sequence[Facts[Any]] = (
    *(scheduling.APPROVALS, scheduling.PAUSES, scheduling.PAST_PAUSES, scheduling.RESUMED, scheduling.SETTLED_SLOTS),
    *(conversations.SESSIONS, conversations.STANDING, proofs.PROOFS, rules.REMINDED),
)


def move(database: Database, old: str, new: str, triggers: Mapping[str, str]) -> None:
    """Give all that this machine keeps for an automation, but for its runs, to another slug."""
    for facts in _BY_SLUG:
        facts.move(database, old, new)
    for before, after in triggers.items():
        for facts in _BY_TRIGGER:
            facts.move(database, before, after)
        database.execute("UPDATE events SET rule = ? WHERE rule = ?", after, before)
    for table in ("firings", "verdicts", "notes"):
        database.execute(f"UPDATE OR REPLACE {table} SET slug = ? WHERE slug = ?", new, old)
    steps = (json.dumps({"run": slug}) for slug in (old, new))
    database.execute("UPDATE firings SET progress = replace(progress, ?, ?) WHERE state != 'done'", *steps)


def forget(database: Database, slug: str) -> None:
    """Delete an automation's approval, pauses and conversations, so that none passes to another of its name."""
    for facts in (*_BY_SLUG, *_BY_TRIGGER):
        facts.move(database, slug, None)


def last_used(database: Database) -> dict[str, float]:
    """Return when a run on the branch last started under each name, as its receipt has it."""
    own = "json_extract(receipt, '$.slug')"
    return dict(database.query(f"SELECT {own}, max(started) FROM runs WHERE position IS NOT NULL GROUP BY 1"))


def assign_runs(database: Database, renames: Sequence[Rename]) -> None:
    """Index each run under the name that its automation has now. Its stored receipt keeps the one that it had."""
    own = "json_extract(receipt, '$.slug')"
    database.execute(f"UPDATE runs SET slug = {own} WHERE slug != {own}")
    for rename in renames:
        until = datetime.fromisoformat(rename.until).timestamp()
        database.execute("UPDATE runs SET slug = ? WHERE slug = ? AND started <= ?", rename.new, rename.old, until)
