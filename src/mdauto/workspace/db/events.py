"""The queue of events. Each is stored once, and kept for a month."""

import json
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mdauto import clock
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.facts import Facts

_KEPT_SECONDS = 30 * 86400
_COLUMNS = "id, kind, name, at, chain, rule, fields, position, attempts"
# No wait is longer than a day, so one that seems to be was set under a wrong clock.
_WAIT_IS_OVER = "not_before - ? NOT BETWEEN 1e-9 AND 86400"
_TO_ROUTE = f"NOT routed AND {_WAIT_IS_OVER}"
FIRING_IS_READY = f"""state IN ('open', 'ready', 'waiting') AND {_WAIT_IS_OVER}
    AND (state != 'waiting' OR json_extract(progress, '$.results.awaits') IN (
        SELECT run FROM decisions UNION ALL SELECT supersessions.run FROM supersessions
        JOIN runs ON runs.run = supersessions.later WHERE position IS NOT NULL))"""

DELIVERED = Facts[bool]("delivered/")  # by event id: the webhook deliveries that outlive their events


class Event(NamedTuple):
    """Something that happened, to which rules may react."""

    id: str
    kind: str  # the table in `events.triggers` lists them
    name: str
    at: float
    chain: list[str]  # the automations that led to it, the direct cause last
    rule: str | None  # the id of the one trigger that it was made for
    fields: dict[str, Any]
    position: int = 0
    attempts: int = 0

    def to_json(self) -> dict[str, Any]:
        at = clock.stamp(datetime.fromtimestamp(self.at, UTC))
        return {"id": self.id, "kind": self.kind, "name": self.name, "at": at, "fields": self.fields}

    def as_fields(self) -> dict[str, Any]:
        """Return the fields that conditions and templates can name."""
        facts = {key: value for key, value in self.to_json().items() if key != "fields"}
        return {**facts, **self.fields, "event": {**self.fields, **facts}}


def insert(database: Database, events: Sequence[Event], *, routed: bool = False) -> int:
    """Store the events whose ids are new, and return how many those were."""
    columns = "id, kind, name, at, chain, rule, fields, routed"
    statement = f"INSERT OR IGNORE INTO events ({columns}) VALUES (?,?,?,?,?,?,?,?)"
    rows = ((*event[:4], json.dumps(event.chain), event.rule, json.dumps(event.fields), routed) for event in events)
    with database.transaction():
        return sum(database.execute(statement, *row) for row in rows)


def _select(database: Database, where: str, *values: object, order: str = "position", limit: int = -1) -> list[Event]:
    rows = database.query(f"SELECT {_COLUMNS} FROM events WHERE {where} ORDER BY {order} LIMIT ?", *values, limit)
    return [Event._make((*row[:4], json.loads(row[4]), row[5], json.loads(row[6]), *row[7:])) for row in rows]


def to_route(database: Database, limit: int) -> list[Event]:
    """Return the oldest events that are neither routed nor postponed."""
    return _select(database, _TO_ROUTE, clock.now().timestamp(), limit=limit)


def unrouted_positions(database: Database) -> set[int]:
    return {position for (position,) in database.query("SELECT position FROM events WHERE NOT routed")}


def of_firing(database: Database, firing: str) -> list[Event]:
    return _select(database, "position IN (SELECT event FROM verdicts WHERE firing = ?)", firing)


def unrouted(database: Database) -> list[Event]:
    return _select(database, "NOT routed")


def of_unfinished_firings(database: Database, slug: str, *, dead: bool = True) -> list[Event]:
    """Return the events for which a rule has yet to act, with or without those of its dead letters."""
    firings = "SELECT id FROM firings WHERE slug = ? AND (state IN ('open', 'ready') OR (? AND state = 'dead'))"
    return _select(database, f"position IN (SELECT event FROM verdicts WHERE firing IN ({firings}))", slug, dead)


def newest(database: Database, slug: str | None, limit: int | None) -> list[Event]:
    """Return one rule's events or all, newest first, without the runs that concerned no rule."""
    concerned = "position IN (SELECT event FROM verdicts WHERE slug = ifnull(?, slug))"
    where = concerned if slug else f"(kind != 'run' OR {concerned})"
    return _select(database, where, slug, order="position DESC", limit=limit or -1)


def since(database: Database, start: float, *, except_kinds: Collection[str]) -> list[Event]:
    where = "at >= ? AND kind NOT IN (SELECT value FROM json_each(?))"
    return _select(database, where, start, json.dumps(list(except_kinds)))


def mark_routed(database: Database, event: Event) -> None:
    database.execute("UPDATE events SET routed = 1 WHERE position = ?", event.position)


def postpone(database: Database, event: Event, seconds: float, *, counts_as_attempt: bool) -> None:
    update = "UPDATE events SET attempts = attempts + ?, not_before = ? WHERE position = ?"
    database.execute(update, counts_as_attempt, clock.now().timestamp() + seconds, event.position)


def has_work(database: Database) -> bool:
    """Return whether an event waits to be routed, or a firing is ready."""
    query = f"SELECT 1 FROM events WHERE {_TO_ROUTE} UNION ALL SELECT 1 FROM firings WHERE {FIRING_IS_READY} LIMIT 1"
    now = clock.now().timestamp()
    return bool(database.query(query, now, now))


def waits(database: Database) -> list[datetime]:
    """Return the moments until which events and firings have been put off."""
    query = """SELECT not_before FROM events WHERE NOT routed
        UNION SELECT not_before FROM firings WHERE state IN ('open', 'ready', 'waiting')"""
    return [datetime.fromtimestamp(moment, UTC) for (moment,) in database.query(query)]


def any_actions_held(database: Database) -> bool:
    return bool(database.query("SELECT 1 FROM firings WHERE state = 'held' LIMIT 1"))


def change_marker(database: Database) -> object:
    """Return a value that changes whenever an event is emitted, a run lands or a person decides on one."""
    return database.query(
        """SELECT (SELECT position FROM events WHERE kind = 'event' ORDER BY position DESC LIMIT 1),
        (SELECT max(position) FROM runs), (SELECT count(*) FROM decisions)"""
    )


def kept_from() -> float:
    """Return the time before which events, dead letters and notes have expired."""
    return clock.now().timestamp() - _KEPT_SECONDS


def delete_expired(database: Database) -> None:
    """Delete old firings, notes and events. An event stays for as long as a firing that is not done needs it."""
    cutoff = kept_from()
    needed = "SELECT event FROM verdicts WHERE firing IN (SELECT origin FROM firings WHERE state != 'done')"
    old = f"SELECT position FROM events WHERE routed AND at < ? AND position NOT IN ({needed})"
    with database.transaction():
        database.execute("DELETE FROM firings WHERE state IN ('done', 'dead') AND at < ?", cutoff)
        database.execute("DELETE FROM notes WHERE at < ?", cutoff)
        expired = database.query(old, cutoff)
        database.execute_many("DELETE FROM verdicts WHERE event = ?", expired)
        database.execute_many("DELETE FROM events WHERE position = ?", expired)
