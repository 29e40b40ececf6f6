"""The notes that rules leave in the inbox. A dismissed one keeps its id, so that it does not come back."""

from typing import NamedTuple

from mdauto import clock
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.events import kept_from
from mdauto.workspace.record.receipt import digest

_BY_PREFIX = "text != '' AND substr(id, 1, ?) = ?"


class Note(NamedTuple):
    id: str
    slug: str
    text: str


def add(database: Database, key: str, slug: str, text: str) -> None:
    """Add a note, unless one with this key was added before."""
    note_id = digest(key.encode())[:12]
    database.execute("INSERT OR IGNORE INTO notes VALUES (?,?,?,?)", note_id, slug, clock.now().timestamp(), text)


def current(database: Database) -> list[Note]:
    """Return the notes that are neither dismissed nor expired, oldest first."""
    query = "SELECT id, slug, text FROM notes WHERE text != '' AND at >= ? ORDER BY at"
    return list(map(Note._make, database.query(query, kept_from())))


def slug_of(database: Database, note_id: str) -> str | None:
    """Return the rule that left a note, or None if there is no such note or it was dismissed."""
    found = database.query("SELECT slug FROM notes WHERE id = ? AND text != ''", note_id)
    return str(found[0][0]) if found else None


def count(database: Database, prefix: str) -> int:
    """Return how many notes `dismiss` would clear."""
    return int(database.query(f"SELECT count(*) FROM notes WHERE {_BY_PREFIX}", len(prefix), prefix)[0][0])


def dismiss(database: Database, prefix: str) -> None:
    """Clear every note whose id starts so."""
    database.execute(f"UPDATE notes SET text = '' WHERE {_BY_PREFIX}", len(prefix), prefix)
