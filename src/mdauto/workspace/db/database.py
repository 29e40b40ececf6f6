"""The local SQLite database. Connections are short, since landing forks."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mdauto.errors import AutoError

# One entry per schema version. A released entry never changes: add another.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
        "CREATE TABLE cache (kind TEXT, key TEXT, stamp TEXT, value TEXT, PRIMARY KEY (kind, key)) WITHOUT ROWID",
        # `position` orders what is on the current branch. A local row never had a commit: a skip, a dry run.
        """CREATE TABLE runs (
            run TEXT PRIMARY KEY, slug TEXT NOT NULL, position INTEGER, local INTEGER NOT NULL, commit_id TEXT,
            started REAL NOT NULL, status TEXT NOT NULL, reason TEXT, test INTEGER NOT NULL, key TEXT, slot REAL,
            receipt TEXT NOT NULL)""",
        "CREATE INDEX runs_in_order ON runs (position)",
        "CREATE INDEX runs_by_slug ON runs (slug, position)",
        "CREATE INDEX runs_by_status ON runs (status, position)",
        "CREATE INDEX runs_by_commit ON runs (commit_id)",
        "CREATE INDEX runs_by_time ON runs (started)",
        "CREATE INDEX runs_by_key ON runs (slug, key) WHERE key IS NOT NULL",
        "CREATE INDEX runs_by_slot ON runs (slug, slot) WHERE slot IS NOT NULL",
        "CREATE INDEX local_runs ON runs (started) WHERE local",
        """CREATE TABLE decisions (
            run TEXT, decision TEXT, position INTEGER NOT NULL, commit_id TEXT NOT NULL,
            PRIMARY KEY (run, decision))""",
    ),
    (
        # `chain` names the rules that led to an event. One with a `rule` was made for that rule alone.
        """CREATE TABLE events (
            position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, name TEXT NOT NULL,
            at REAL NOT NULL, chain TEXT NOT NULL, rule TEXT, fields TEXT NOT NULL,
            routed INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,
            not_before REAL NOT NULL DEFAULT 0)""",
        "CREATE INDEX events_to_route ON events (position) WHERE NOT routed",
        "CREATE INDEX events_by_time ON events (at)",
        """CREATE TABLE verdicts (
            event INTEGER NOT NULL, slug TEXT NOT NULL, verdict TEXT NOT NULL, why TEXT NOT NULL, firing TEXT,
            PRIMARY KEY (event, slug)) WITHOUT ROWID""",
        "CREATE INDEX verdicts_by_firing ON verdicts (firing) WHERE firing IS NOT NULL",
        """CREATE TABLE firings (
            id TEXT PRIMARY KEY, slug TEXT NOT NULL, state TEXT NOT NULL, origin TEXT NOT NULL, at REAL NOT NULL,
            not_before REAL NOT NULL, progress TEXT NOT NULL)""",
        "CREATE INDEX firings_by_state ON firings (state, slug)",
        "CREATE INDEX firings_by_time ON firings (slug, at)",
        "CREATE TABLE notes (id TEXT PRIMARY KEY, slug TEXT NOT NULL, at REAL NOT NULL, text TEXT NOT NULL)",
        "CREATE TABLE labels (run TEXT PRIMARY KEY, labels TEXT NOT NULL) WITHOUT ROWID",
    ),
]


class Database:
    def __init__(self, file: Path) -> None:
        self.file = file

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.file, timeout=120, isolation_level=None)) as connection:
                if _version(connection) != len(MIGRATIONS):
                    self._migrate(connection)
                yield connection
        except sqlite3.DatabaseError as error:
            damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            fix = "Move it away. History is read from git again; approvals and pauses must be given again."
            raise AutoError(f"{self.file}: {error}.", fix if damaged else "") from None

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if _version(connection) > len(MIGRATIONS):
                raise AutoError(f"{self.file} was written by a newer mdauto.", "Upgrade mdauto.")
            for statements in MIGRATIONS[_version(connection) :]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connect() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._connect() as connection:
            return connection.execute(query, values).fetchall()

    def fact(self, name: str) -> Any:
        found = self.rows("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(found[0][0]) if found else None

    def facts(self, prefix: str) -> dict[str, Any]:
        found = self.rows("SELECT name, value FROM facts WHERE name >= ? AND name < ?", prefix, prefix + "\U0010ffff")
        return {name.removeprefix(prefix): json.loads(value) for name, value in found}

    def set_fact(self, name: str, value: Any) -> None:
        """None forgets it."""
        if value is None:
            self.rows("DELETE FROM facts WHERE name = ?", name)
        else:
            self.rows("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def swap_fact(self, name: str, old: Any, new: Any) -> None:
        """Set or forget a fact, unless another process has changed it."""
        if new is None:
            self.rows("DELETE FROM facts WHERE name = ? AND value = ?", name, json.dumps(old))
        else:
            self.rows("UPDATE facts SET value = ? WHERE name = ? AND value = ?", json.dumps(new), name, json.dumps(old))

    def cached(
        self, kind: str, stamps: Mapping[str, str], compute: Callable[[list[str]], Mapping[str, Any]]
    ) -> dict[str, Any]:
        """A value for each key, computed again only where its stamp has changed."""
        stored = self.rows(
            "SELECT cache.key, cache.value FROM json_each(?) AS asked CROSS JOIN cache"
            " WHERE kind = ? AND cache.key = asked.key AND stamp = asked.value",
            json.dumps(stamps),
            kind,
        )
        values = dict(zip([key for key, _ in stored], json.loads(f"[{','.join(v for _, v in stored)}]"), strict=True))
        if missing := [key for key in stamps if key not in values]:
            fresh = compute(missing)
            with self.transaction() as connection:
                rows = [(kind, key, stamps[key], json.dumps(value)) for key, value in fresh.items()]
                connection.executemany("REPLACE INTO cache VALUES (?, ?, ?, ?)", rows)
            values.update(fresh)
        return values


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
