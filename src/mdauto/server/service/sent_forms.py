"""The dashboard's forms that have been carried out, with their answers. They outlive a restart of the server."""

import time

from mdauto.workspace.db.tokens import SENT_FORMS
from mdauto.workspace.workspace import Workspace

_KEPT_SECONDS = 7 * 86400


def answer_to(workspace: Workspace, key: str) -> list[tuple[str, str]] | None:
    """Return the headers that a form was answered with, or None if it has not been carried out."""
    sent = SENT_FORMS.get(workspace.database, key)
    return sent["headers"] if sent else None


def record(workspace: Workspace, key: str, headers: list[tuple[str, str]]) -> None:
    """Store a form's answer, and delete those that have expired."""
    database, now = workspace.database, time.time()
    with database.transaction():
        for old, sent in SENT_FORMS.all(database).items():
            if sent["at"] < now - _KEPT_SECONDS:
                SENT_FORMS.delete(database, old)
        SENT_FORMS.set(database, {"at": now, "headers": headers}, key)
