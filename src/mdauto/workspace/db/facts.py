"""Typed access to `facts`, the table of small JSON values. Each kind is declared once, in this package."""

import json
from typing import Generic, TypeVar, cast

from mdauto.workspace.db.database import Database

T = TypeVar("T")


class Facts(Generic[T]):
    """The values whose names start with `prefix`. A kind with one value leaves `key` out. Prefixes are stored."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def get(self, database: Database, key: str = "") -> T | None:
        found = database.query("SELECT value FROM facts WHERE name = ?", self._prefix + key)
        return cast(T, json.loads(found[0][0])) if found else None

    def all(self, database: Database) -> dict[str, T]:
        """Return every value of this kind, by key."""
        span = (self._prefix, self._prefix + "\U0010ffff")
        found = database.query("SELECT name, value FROM facts WHERE name >= ? AND name < ?", *span)
        return {name.removeprefix(self._prefix): json.loads(value) for name, value in found}

    def set(self, database: Database, value: T, key: str = "") -> None:
        database.execute("REPLACE INTO facts VALUES (?, ?)", self._prefix + key, json.dumps(value))

    def add(self, database: Database, value: T, key: str = "") -> bool:
        """Store the value unless the key has one, and return whether it was stored."""
        return bool(
            database.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", self._prefix + key, json.dumps(value))
        )

    def delete(self, database: Database, key: str = "") -> None:
        database.execute("DELETE FROM facts WHERE name = ?", self._prefix + key)

    def move(self, database: Database, old: str, new: str | None) -> None:
        """Give the value of a key, and those of the keys that start with `key/`, to another key, or delete them."""
        name = self._prefix + old
        where, names = "name = ? OR (name > ? AND name < ?)", (name, f"{name}/", f"{name}/\U0010ffff")
        if new is None:
            database.execute(f"DELETE FROM facts WHERE {where}", *names)
        else:
            renamed = (self._prefix + new, len(name) + 1)
            database.execute(f"UPDATE OR REPLACE facts SET name = ? || substr(name, ?) WHERE {where}", *renamed, *names)
