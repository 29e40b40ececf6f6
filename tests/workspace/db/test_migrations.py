"""The database of an earlier release."""

import json
import sqlite3
from contextlib import closing

from mdauto.workspace.db import follow_ups
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.follow_ups import FollowUp
from mdauto.workspace.db.migrations import MIGRATIONS


def test_work_that_version_2_owed_is_in_the_follow_up_queue(tmp_path):
    hook, publication = {"commands": ["make"], "id": "a"}, {"run": "b", "released": False}
    facts = {
        "hooks/owed": hook | {"failures": 0, "not_before": 0},
        "publications/b/0": publication | {"failures": 2, "not_before": 9.5, "error": "No."},
        "undelivered/c": {"failures": 1, "not_before": 7, "error": "Down."},
    }
    with closing(sqlite3.connect(tmp_path / "db")) as connection, connection:
        connection.executescript(";".join([*MIGRATIONS[0], *MIGRATIONS[1], "PRAGMA user_version = 2"]))
        connection.executemany("INSERT INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()])
    database = Database(tmp_path / "db")
    assert follow_ups.HOOKS.all(database) == {"owed": FollowUp(hook, 0, 0, None)}
    assert follow_ups.PUBLICATIONS.all(database) == {"b/0": FollowUp(publication, 2, 9.5, "No.")}
    assert follow_ups.NOTIFICATIONS.all(database) == {"c": FollowUp({}, 1, 7, "Down.")}
