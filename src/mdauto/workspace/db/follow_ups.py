"""The queue of work that follows a run, and is tried again until it succeeds."""

import json
from typing import Any, Generic, NamedTuple, NotRequired, TypedDict, TypeVar

from mdauto import clock
from mdauto.backoff import Backoff
from mdauto.workspace.db.database import Database
from mdauto.workspace.record.outcome import HookJob

T = TypeVar("T")
_BACKOFF = Backoff(first=180, factor=4, longest=24 * 3600)


class FollowUp(NamedTuple, Generic[T]):
    job: T
    failures: int
    not_before: float
    error: str | None

    @property
    def is_due(self) -> bool:
        failed_at = self.not_before - _BACKOFF.wait(self.failures - 1)
        return self.not_before <= clock.now().timestamp() or clock.is_ahead(failed_at)


class Queue(Generic[T]):
    """The follow-ups of one kind, by key."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def all(self, database: Database) -> dict[str, FollowUp[T]]:
        rows = database.query("SELECT key, job, failures, not_before, error FROM follow_ups WHERE kind = ?", self.kind)
        return {key: FollowUp(json.loads(job), *rest) for key, job, *rest in rows}

    def enqueue(self, database: Database, key: str, job: T) -> None:
        """Add a job, in place of any that has this key."""
        database.execute("REPLACE INTO follow_ups (kind, key, job) VALUES (?, ?, ?)", self.kind, key, json.dumps(job))

    def update(self, database: Database, key: str, job: T) -> None:
        """Change a job, and keep its failures."""
        database.execute("UPDATE follow_ups SET job = ? WHERE kind = ? AND key = ?", json.dumps(job), self.kind, key)

    def postpone(self, database: Database, key: str, error: str) -> None:
        """Count a failure. After the first the next command tries again at once, and then the waits grow."""
        with database.transaction():
            if failed := self.all(database).get(key):
                database.execute(
                    "UPDATE follow_ups SET failures = ?, not_before = ?, error = ? WHERE kind = ? AND key = ?",
                    *(failed.failures + 1, clock.now().timestamp() + _BACKOFF.wait(failed.failures), error),
                    *(self.kind, key),
                )

    def remove(self, database: Database, key: str) -> None:
        database.execute("DELETE FROM follow_ups WHERE kind = ? AND key = ?", self.kind, key)


class PublishJob(TypedDict):
    """A pull request to open. It is `released` once nothing can take its run back."""

    repo: list[Any]
    base: str
    patch: str
    run: str
    branch: str
    title: str
    body: str
    token: str | None  # a secret's name
    timeout: float
    released: bool
    held: NotRequired[bool]  # on the remote, whatever the branch here shows


HOOKS = Queue[HookJob]("hook")
PUBLICATIONS = Queue[PublishJob]("publish")  # by `<run>/<number>`
NOTIFICATIONS = Queue[dict[str, Any]]("notify")  # by audience; what to say is worked out afresh at each try


def has_work_for_a_tick(database: Database) -> bool:
    return bool(database.query("SELECT 1 FROM follow_ups WHERE kind != ? LIMIT 1", NOTIFICATIONS.kind))
