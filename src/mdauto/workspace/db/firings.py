"""Firings, each one rule's work for some events. One is saved after each step, so that any process can resume it."""

import json
import os
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.events import FIRING_IS_READY, kept_from
from mdauto.workspace.record.receipt import Receipt

Action = dict[str, Any]
_COLUMNS = ("id", "slug", "state", "origin", "at", "not_before")
_SAME_RULE_AND_TRUST = "slug = ? AND json_extract(progress, '$.restricted') = ?"
_KEY_PREFIX = "event:"


class FiringState(StrEnum):
    """Where a firing stands. The values are stored and printed."""

    OPEN = "open"  # events still join it
    READY = "ready"
    WAITING = "waiting"  # for the decision on its held run
    HELD = "held"  # its outward actions wait for a person
    DEAD = "dead"  # a dead letter
    DONE = "done"


@dataclass(kw_only=True, repr=False, eq=False)
class Firing:
    """One rule's work for some events. The names of its fields are stored."""

    id: str = field(default_factory=lambda: os.urandom(6).hex())
    slug: str
    state: FiringState
    origin: str = ""  # the firing that the events belong to: itself, unless this was split off one
    at: float = field(default_factory=lambda: clock.now().timestamp())
    not_before: float = 0
    # The rest is its progress.
    actions: list[Action] = field(default_factory=list)
    planned: list[Action] = field(default_factory=list)  # all of the rule's steps, as of the last retry by hand
    step: int = 0
    attempts: int = 0
    sending: bool = False  # set around an outward action: found set, nobody knows whether it was sent
    released: bool = False  # a person has let its outward actions go
    restricted: bool = False  # its event is a stranger's, so only the free actions are done
    chain: list[str] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)  # what earlier steps add to the fields
    why: str = ""  # it waits, or is dead

    @property
    def key(self) -> str:
        """The key of the current step's run, which thus starts once, whoever resumes after a crash."""
        return f"{_KEY_PREFIX}{self.id}:{self.step}:{self.attempts}"

    @property
    def remaining(self) -> list[Action]:
        return self.actions[self.step :]

    def split_off(self, state: FiringState, actions: list[Action], why: str, attempts: int = 0) -> "Firing":
        """Return a new firing that does these actions for the same events."""
        return Firing(
            slug=self.slug,
            state=state,
            origin=self.origin,
            actions=actions,
            planned=self.planned,
            attempts=attempts,
            released=self.released,
            restricted=self.restricted,
            chain=self.chain,
            results=dict(self.results),
            why=why,
        )


def name_of(action: Action) -> str:
    """Return the name of an action's kind."""
    return next(iter(action))


def save(database: Database, *firings: Firing) -> None:
    """Insert or update the firings, in one transaction."""
    update = "state = excluded.state, at = excluded.at, not_before = excluded.not_before, progress = excluded.progress"
    statement = f"INSERT INTO firings VALUES (?,?,?,?,?,?,?) ON CONFLICT (id) DO UPDATE SET {update}"
    with database.transaction():
        for firing in firings:
            firing.origin = firing.origin or firing.id
            progress = dict(vars(firing))
            columns = [progress.pop(name) for name in _COLUMNS]
            database.execute(statement, *columns, json.dumps(progress))


def _select(database: Database, where: str, *values: object, limit: int = -1) -> list[Firing]:
    rows = database.query(f"SELECT * FROM firings WHERE {where} ORDER BY rowid LIMIT ?", *values, limit)
    stored = (json.loads(progress) | dict(zip(_COLUMNS, columns, strict=True)) for *columns, progress in rows)
    return [Firing(**fields | {"state": FiringState(fields["state"])}) for fields in stored]


def find(database: Database, prefix: str, state: FiringState) -> Firing | None:
    """Return the firing in this state whose id starts so. Raises AutoError if there are several."""
    where = "state = ? AND substr(id, 1, ?) = ?"
    found = _select(database, where, state, len(prefix), prefix.lower()) if prefix else []
    if len(found) > 1:
        raise AutoError(f"{prefix!r} could be {', '.join(firing.id for firing in found[:5])}.", "Type more of the id.")
    return found[0] if found else None


def first_actions(database: Database, firing: Firing) -> list[Action]:
    """Return all the steps of the firing that this one stems from, or none if that has expired."""
    return next((each.actions for each in _select(database, "id = ?", firing.origin)), [])


def held(database: Database) -> list[Firing]:
    return _select(database, "state = 'held'")


def dead(database: Database) -> list[Firing]:
    """Return the dead letters that have not expired."""
    return _select(database, "state = 'dead' AND at >= ?", kept_from())


def count_dead(database: Database) -> int:
    return int(database.query("SELECT count(*) FROM firings WHERE state = 'dead' AND at >= ?", kept_from())[0][0])


def stalled(database: Database, before: float) -> list[Firing]:
    """Return the firings that were begun before this time, and are still open or ready."""
    return _select(database, "state IN ('open', 'ready') AND at < ?", before)


def unfinished_split_offs(database: Database) -> list[Firing]:
    return _select(database, "state != 'done' AND id != origin")


def left_of(database: Database, firing: Firing) -> list[Firing]:
    """Return what is not done of a firing, and of those split off for its events since."""
    where = "origin = ? AND state != 'done' AND rowid >= (SELECT rowid FROM firings WHERE id = ?)"
    return _select(database, where, firing.origin, firing.id)


def next_ready(database: Database, slug: str) -> Firing | None:
    ready = _select(database, f"slug = ? AND {FIRING_IS_READY}", slug, clock.now().timestamp(), limit=1)
    return ready[0] if ready else None


def ready_progress(database: Database) -> list[tuple[str, str, str]]:
    """Return the slug, id and unparsed progress of each ready firing."""
    return database.query(f"SELECT slug, id, progress FROM firings WHERE {FIRING_IS_READY}", clock.now().timestamp())


def block_ready(database: Database, slug: str, why: str, *, as_dead_letters: bool) -> None:
    """Record why a rule's ready firings cannot go ahead."""
    update = "UPDATE firings SET state = iif(?, 'dead', state), progress = json_set(progress, '$.why', ?)"
    where = f"slug = ? AND {FIRING_IS_READY}"
    database.execute(f"{update} WHERE {where}", as_dead_letters, why, slug, clock.now().timestamp())


def open_ids(database: Database, slug: str, *, restricted: bool, limit: int = -1) -> list[str]:
    query = f"SELECT id FROM firings WHERE state = 'open' AND {_SAME_RULE_AND_TRUST} LIMIT ?"
    return [firing for (firing,) in database.query(query, slug, restricted, limit)]


def count_fired(database: Database, slug: str, since: float, *, restricted: bool) -> int:
    """Return how many of a rule's firings were closed since this time, not counting those split off."""
    where = f"{_SAME_RULE_AND_TRUST} AND at BETWEEN ? AND ? AND state != 'open' AND id = origin"
    values = (slug, restricted, since, (clock.now() + clock.SLACK).timestamp())
    return int(database.query(f"SELECT count(*) FROM firings WHERE {where}", *values)[0][0])


def delete(database: Database, ids: list[str]) -> None:
    database.execute_many("DELETE FROM firings WHERE id = ?", ((firing,) for firing in ids))


def chain_behind(database: Database, run: Receipt) -> list[str]:
    """Return the automations that led to a run, with its own last."""
    key = run.key or ""
    firing = key.removeprefix(_KEY_PREFIX).partition(":")[0]
    started_by = _select(database, "id = ?", firing) if key.startswith(_KEY_PREFIX) else []
    chain = started_by[0].chain if started_by else []
    if key.endswith(":continue") and chain[-2:-1] == [run.slug]:
        # The reply is the continued automation's own: the rule that asked looks at it again, one step deeper.
        return [*chain[:-1], run.slug]
    return chain if chain[-1:] == [run.slug] else [*chain, run.slug]
