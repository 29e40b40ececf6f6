"""The notes that rules leave in the inbox. A dismissed one keeps its id, so that it does not come back."""

from mdauto.workspace.db.database import Database


def slug_of(database: Database, note_id: str) -> str | None:
    """Return the rule that left a note, or None if there is no such note or it was dismissed."""
    found = database.query("SELECT slug FROM notes WHERE id = ? AND text != ''", note_id)
    return str(found[0][0]) if found else None
