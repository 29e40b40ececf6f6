"""Connections to the local SQLite database. They are short, since landing forks."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mdauto.errors import AutoError
from mdauto.workspace.db.migrations import MIGRATIONS


class Database:
    """Other packages use `transaction` and the named queries of this one, and never `query` or `execute`."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._open = threading.local()  # the connection of this thread's transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all that is read and written inside one step. A nested transaction joins the outer one."""
        with self._connect() as connection:
            if connection.in_transaction:
                yield
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                self._open.connection = connection
                try:
                    yield
                finally:
                    self._open.connection = None

    def query(self, sql: str, *values: object) -> list[Any]:
        """Return the rows of a SELECT."""
        with self._connect() as connection:
            return connection.execute(sql, values).fetchall()

    def execute(self, sql: str, *values: object) -> int:
        """Run a statement that writes, and return how many rows it changed."""
        with self._connect() as connection:
            return connection.execute(sql, values).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction(), self._connect() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if connection := getattr(self._open, "connection", None):
            yield connection
            return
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


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
