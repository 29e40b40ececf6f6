"""The events, stored once each and kept for a month."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mdauto import clock, markup
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.facts import Facts

KEPT_SECONDS = 30 * 86400
_COLUMNS = "id, kind, name, at, chain, rule, fields, position, attempts"

DELIVERED = Facts[bool]("delivered/")  # by event id: the webhook deliveries that outlive their events

ELSEWHERE = "elsewhere"  # a field of the event of another machine's run


class Event(NamedTuple):
    id: str
    kind: str  # event, files, run, runs, goal, message or board
    name: str
    at: float
    chain: list[str]  # the automations that led to it, the direct cause last
    rule: str | None
    fields: dict[str, Any]
    position: int = 0
    attempts: int = 0

    def to_json(self) -> dict[str, Any]:
        at = clock.stamp(datetime.fromtimestamp(self.at, UTC))
        return {"id": self.id, "kind": self.kind, "name": self.name, "at": at, "fields": self.fields}

    def as_fields(self) -> dict[str, Any]:
        """What conditions and templates can name."""
        facts = {key: value for key, value in self.to_json().items() if key != "fields"}
        return {**facts, **self.fields, "event": {**self.fields, **facts}}

    def in_words(self) -> str:
        name, fields = markup.one_line(self.name, 100), self.fields
        if self.kind == "files":
            return f"{name} was {fields['change']}"
        if self.kind == "run":
            status = fields["run"]["status"]
            ending = {"failed": "failed", "no-op": "changed no page"}.get(status, f"was {status}")
            return f"the run {fields['run']['run']} of {name} {ending}"
        if self.kind == "runs":
            return f"each of {name} had run"
        if self.kind == "goal":
            return f"{name} was {fields['value']:,}, where its goal needs {fields['expected']:,} by now"
        if self.kind == "message":  # a run's "Because" is committed, so it holds no word of the message
            return f"a message {'arrived' if fields['direction'] == 'incoming' else 'was sent'} on {name}"
        if self.kind == "board":
            verb = "is" if fields["change"] == "overdue" else "was"
            return f"item {fields['number']} on {name} {verb} {fields['change']}"
        return f"the event {name} arrived"


def insert(database: Database, events: Sequence[Event], *, routed: bool = False) -> int:
    """Store the events whose ids are new, and return how many those were."""
    statement = (
        "INSERT OR IGNORE INTO events (id, kind, name, at, chain, rule, fields, routed) VALUES (?,?,?,?,?,?,?,?)"
    )
    rows = ((*event[:4], json.dumps(event.chain), event.rule, json.dumps(event.fields), routed) for event in events)
    with database.transaction():
        return sum(database.execute(statement, *row) for row in rows)


def change_marker(database: Database) -> object:
    """Return a value that changes whenever an event is emitted, a run lands or a person decides on one."""
    return database.query(
        """SELECT (SELECT position FROM events WHERE kind = 'event' ORDER BY position DESC LIMIT 1),
        (SELECT max(position) FROM runs), (SELECT count(*) FROM decisions)"""
    )


def any_actions_held(database: Database) -> bool:
    return bool(database.query("SELECT 1 FROM firings WHERE state = 'held' LIMIT 1"))


def select(database: Database, where: str, *values: object, order: str = "position", limit: int = -1) -> list[Event]:
    rows = database.rows(f"SELECT {_COLUMNS} FROM events WHERE {where} ORDER BY {order} LIMIT ?", *values, limit)
    return [Event._make((*row[:4], json.loads(row[4]), row[5], json.loads(row[6]), *row[7:])) for row in rows]


def unrouted(database: Database, limit: int) -> list[Event]:
    return select(database, "NOT routed AND not_before <= ?", clock.now().timestamp(), limit=limit)


def of_firing(database: Database, firing: str, limit: int = -1) -> list[Event]:
    return select(database, "position IN (SELECT event FROM verdicts WHERE firing = ?)", firing, limit=limit)


def forget_old(database: Database) -> None:
    """Events stay for as long as a firing that is not done needs them."""
    cutoff = clock.now().timestamp() - KEPT_SECONDS
    needed = "SELECT event FROM verdicts WHERE firing IN (SELECT origin FROM firings WHERE state != 'done')"
    old = f"SELECT position FROM events WHERE routed AND at < ? AND position NOT IN ({needed})"
    with database.transaction() as connection:
        connection.execute("DELETE FROM firings WHERE state IN ('done', 'dead') AND at < ?", (cutoff,))
        connection.execute("DELETE FROM notes WHERE at < ?", (cutoff,))
        gone = [(position,) for (position,) in connection.execute(old, (cutoff,))]
        connection.executemany("DELETE FROM verdicts WHERE event = ?", gone)
        connection.executemany("DELETE FROM events WHERE position = ?", gone)
