"""What each rule made of each event that concerned it, and the firing that the event joined."""

from enum import StrEnum
from typing import NamedTuple

from mdauto.workspace.db.database import Database


class Verdict(StrEnum):
    """Whether an event fired a rule, or why not. The values are stored and printed."""

    FIRED = "fired"
    UNTRUSTED = "untrusted"
    NO_MATCH = "no-match"
    UNDECIDED = "undecided"
    POSTPONED = "postponed"
    OWN_LANDING = "own-landing"
    LOOP = "loop"
    RESTING = "resting"
    TAKEN = "taken"
    CAPPED = "capped"
    ELSEWHERE = "elsewhere"
    UNAPPROVED = "unapproved"
    PAUSED = "paused"


class VerdictRow(NamedTuple):
    """A stored verdict, with how its firing stands now."""

    event: int
    slug: str
    verdict: str
    why: str
    firing: str | None
    state: str | None
    waits_because: str | None
    run: str | None


def record(database: Database, event: int, slug: str, verdict: Verdict, why: str, firing: str | None = None) -> None:
    database.execute("REPLACE INTO verdicts VALUES (?,?,?,?,?)", event, slug, verdict, why, firing)


def clear(database: Database, event: int) -> None:
    database.execute("DELETE FROM verdicts WHERE event = ?", event)


def mark_capped(database: Database, firings: list[str], why: str) -> None:
    """Take these firings' events from them, as over the daily cap."""
    update = "UPDATE verdicts SET verdict = ?, why = ?, firing = NULL WHERE firing = ?"
    database.execute_many(update, ((Verdict.CAPPED, why, firing) for firing in firings))


def event_sizes(database: Database, firing: str) -> list[tuple[int, int]]:
    """Return the position of each of a firing's events, and the length of its fields."""
    query = "SELECT event, length(fields) FROM verdicts JOIN events ON position = event WHERE firing = ? ORDER BY event"
    return database.query(query, firing)


def move_events(database: Database, source: str, target: str, first_event: int) -> None:
    """Move a firing's events, from this position on, to another firing."""
    database.execute("UPDATE verdicts SET firing = ? WHERE firing = ? AND event >= ?", target, source, first_event)


def from_position(database: Database, first_event: int) -> list[VerdictRow]:
    query = """SELECT event, verdicts.slug, verdict, why, firing, state, json_extract(progress, '$.why'),
        json_extract(progress, '$.results.run.run') FROM verdicts LEFT JOIN firings ON id = firing WHERE event >= ?"""
    return list(map(VerdictRow._make, database.query(query, first_event)))


def counts(database: Database, slug: str | None) -> dict[str, dict[str, int]]:
    """Return how often one rule, or each, gave each verdict."""
    query = "SELECT slug, verdict, count(*) FROM verdicts WHERE slug = ifnull(?, slug) GROUP BY 1, 2"
    found: dict[str, dict[str, int]] = {}
    for rule, verdict, number in database.query(query, slug):
        found.setdefault(rule, {})[verdict] = number
    return found


def fired_event_ids(database: Database, slug: str) -> set[str]:
    query = "SELECT id FROM events JOIN verdicts ON event = position WHERE slug = ? AND verdict = ?"
    return {event for (event,) in database.query(query, slug, Verdict.FIRED)}
