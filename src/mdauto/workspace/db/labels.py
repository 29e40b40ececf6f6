"""The labels that `organize` gives to runs on this machine."""

import json
from typing import TypedDict, cast

from mdauto.workspace.db.database import Database


class Labels(TypedDict):
    title: str | None
    tags: list[str]
    colour: str | None
    archived: bool


def get(database: Database, run: str) -> Labels:
    """Return a run's labels, which are blank if it has none."""
    if found := database.query("SELECT labels FROM labels WHERE run = ?", run):
        return cast(Labels, json.loads(found[0][0]))
    return Labels(title=None, tags=[], colour=None, archived=False)


def save(database: Database, run: str, labels: Labels) -> None:
    database.execute("REPLACE INTO labels VALUES (?, ?)", run, json.dumps(labels))
