"""The text by which a search finds each run. It is a cache, which the first search after a run fills."""

from collections.abc import Iterable

from mdauto.workspace.db.database import Database

# A run's text changes when it lands again, and when accepting it publishes its report.
_STAMP = "ifnull(commit_id, status) || (SELECT count(*) FROM decisions WHERE decisions.run = runs.run)"


def lacking(database: Database) -> dict[str, str]:
    """Return each run whose text is missing or outdated, with the stamp to store it under."""
    return dict(
        database.query(f"SELECT run, {_STAMP} FROM runs LEFT JOIN texts USING (run) WHERE stamp IS NOT {_STAMP}")
    )


def store(database: Database, rows: Iterable[tuple[str, str, str]]) -> None:
    """Store runs' ids, stamps and texts."""
    database.execute_many("REPLACE INTO texts VALUES (?, ?, ?)", rows)


def forget(database: Database, runs: Iterable[str]) -> None:
    database.execute_many("DELETE FROM texts WHERE run = ?", ((run,) for run in runs))
