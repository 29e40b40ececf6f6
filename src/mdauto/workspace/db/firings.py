"""A firing is one rule's work for some events. It is saved after each step, so that any process can go on with it.

Its state is `open` (events still join it), `ready`, `waiting` (for the decision on its held run), `held` (its
outward actions wait for a person), `dead` (a dead letter) or `done`.
"""

import json
import os
import sqlite3
from dataclasses import dataclass, field
from typing import Any

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.workspace.db.database import Database
from mdauto.workspace.record.receipt import Receipt

Action = dict[str, Any]
RESTRICTED = "json_extract(progress, '$.restricted')"
_KEY = "event:"


@dataclass(kw_only=True, repr=False, eq=False)
class Firing:
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    slug: str
    state: str
    origin: str = ""  # the firing that the events belong to: itself, unless this was split off one
    at: float = field(default_factory=lambda: clock.now().timestamp())
    not_before: float = 0
    # The rest is its progress.
    actions: list[Action] = field(default_factory=list)
    step: int = 0
    attempts: int = 0
    sending: bool = False  # set around an outward action: found set, nobody knows whether it was sent
    released: bool = False  # a person has let its outward actions go
    restricted: bool = False  # its event is a stranger's, so only the free actions are done
    chain: list[str] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)  # what earlier steps add to the fields
    why: str = ""  # it waits, or is dead

    @property
    def key(self) -> str:
        """A step's run starts once, whoever goes on after a crash."""
        return f"{_KEY}{self.id}:{self.step}:{self.attempts}"

    def split_off(self, state: str, actions: list[Action], why: str, attempts: int = 0) -> "Firing":
        return Firing(
            slug=self.slug,
            state=state,
            origin=self.origin,
            actions=actions,
            attempts=attempts,
            released=self.released,
            restricted=self.restricted,
            chain=self.chain,
            results=dict(self.results),
            why=why,
        )


def write(connection: sqlite3.Connection, firing: Firing) -> None:
    firing.origin = firing.origin or firing.id
    progress = dict(vars(firing))
    columns = [progress.pop(name) for name in ("id", "slug", "state", "origin", "at", "not_before")]
    update = "state = excluded.state, at = excluded.at, not_before = excluded.not_before, progress = excluded.progress"
    statement = f"INSERT INTO firings VALUES (?,?,?,?,?,?,?) ON CONFLICT (id) DO UPDATE SET {update}"
    connection.execute(statement, (*columns, json.dumps(progress)))


def save(database: Database, *firings: Firing) -> None:
    with database.transaction() as connection:
        for firing in firings:
            write(connection, firing)


def select(database: Database, where: str, *values: object, limit: int = -1) -> list[Firing]:
    rows = database.rows(f"SELECT * FROM firings WHERE {where} ORDER BY rowid LIMIT ?", *values, limit)
    names = ("id", "slug", "state", "origin", "at", "not_before")
    return [Firing(**dict(zip(names, row, strict=False)), **json.loads(row[-1])) for row in rows]


def held(database: Database) -> list[Firing]:
    return select(database, "state = 'held'")


def find(database: Database, prefix: str, state: str) -> Firing | None:
    found = select(database, "state = ? AND substr(id, 1, ?) = ?", state, len(prefix), prefix.lower()) if prefix else []
    if len(found) > 1:
        raise AutoError(f"{prefix!r} could be {', '.join(firing.id for firing in found[:5])}.", "Type more of the id.")
    return found[0] if found else None


def chain_behind(database: Database, run: Receipt) -> list[str]:
    """The automations that led to a run, and its own."""
    key = run.key or ""
    started_by = select(database, "id = ?", key.removeprefix(_KEY).partition(":")[0]) if key.startswith(_KEY) else []
    chain = started_by[0].chain if started_by else []
    if key.endswith(":continue") and chain[-2:-1] == [run.slug]:
        # The reply is the continued automation's own: the rule that asked looks at it again, one step deeper.
        return [*chain[:-1], run.slug]
    return chain if chain[-1:] == [run.slug] else [*chain, run.slug]


def add_note(connection: sqlite3.Connection, note_id: str, slug: str, text: str) -> None:
    connection.execute("INSERT OR IGNORE INTO notes VALUES (?,?,?,?)", (note_id, slug, clock.now().timestamp(), text))
