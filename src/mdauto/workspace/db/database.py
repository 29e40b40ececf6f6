"""Connections to the local SQLite database. They are short, since landing forks."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from mdauto import damage, locks
from mdauto.errors import AutoError
from mdauto.workspace.db.migrations import MIGRATIONS


class Database:
    """Other packages use `transaction` and the named queries of this one, and never `query` or `execute`."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._witness = file.with_suffix(".made")  # tells an emptied or deleted database from a first one
        self._was_opened = False
        self._open = threading.local()  # the connection that this thread has open

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all that is read and written inside one step. A nested transaction joins the outer one."""
        with self._connect() as connection:
            if connection.in_transaction:
                yield
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Use one connection for all the statements inside, each still a step of its own. Nothing there may land."""
        with self._connect():
            yield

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
            with closing(self._open_current()) as connection:
                self._open.connection = connection
                try:
                    yield connection
                finally:
                    self._open.connection = None
        except sqlite3.DatabaseError as error:
            if not _means_damage(error):
                raise AutoError(f"{self.file}: {error}.") from None
            # What this command has read so far cannot be trusted, and a new database would contradict it.
            self._set_aside()
            raise AutoError(f"{self.file} was damaged, and has been set aside.", "Repeat the command.") from None

    def _open_current(self) -> sqlite3.Connection:
        """Connect, and bring the schema up to date. Damage that the first connection meets stops nothing."""
        is_first, self._was_opened = not self._was_opened, True
        connection = sqlite3.connect(self.file, timeout=120, isolation_level=None)
        try:
            connection.execute("PRAGMA fullfsync = ON")  # as in `files.flush`; only macOS heeds it
            if _version(connection) != len(MIGRATIONS):
                self._migrate(connection)
            elif is_first:
                connection.execute("SELECT 1 FROM facts LIMIT 1").fetchall()
        except BaseException as error:
            connection.close()
            if not (is_first and _means_damage(error)):
                raise
            self._set_aside()
            return self._open_current()
        return connection

    def _set_aside(self) -> None:
        with locks.wait_for(self.file.with_suffix(".mending")):
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(self.file, timeout=120)) as connection:
                if connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",):
                    return  # another process has made a new one
            self._witness.unlink(missing_ok=True)
            Path(f"{self.file}-journal").unlink(missing_ok=True)
            damage.set_aside(self.file, damage.Kind.DATABASE)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if _version(connection) > len(MIGRATIONS):
                raise damage.Newer(self.file)
            if _version(connection) == 0 and self._witness.exists():
                damage.set_aside(self._witness, damage.Kind.DATABASE)
            for statements in MIGRATIONS[_version(connection) :]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        self._witness.touch()


def _means_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
