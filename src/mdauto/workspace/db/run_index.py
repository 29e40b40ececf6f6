"""Writing the index of runs and decisions."""

import json
from collections.abc import Container, Iterable
from datetime import datetime
from typing import Any, TypedDict

from mdauto.vocabulary import Decision, Reason, Status
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.facts import Facts
from mdauto.workspace.db.runs import DRY_RUN, SKIP
from mdauto.workspace.record.receipt import DecisionRecord, Receipt, Record, Reverted

HEAD = Facts[str | None]("history/head")  # the commit that the index describes
# By each commit that took something off the branch, or holds a record that another holds too, as a squash may.
ENTANGLED = Facts[bool]("history/entangled/")


class LastRead(TypedDict):
    """When the index last met commits that this clone had not landed itself. Only those can hold a correction."""

    commit: str | None
    position: int  # of the newest run by then


class Corrections(TypedDict):
    """What people had corrected of an automation's lines, when that was last looked for."""

    last_read: str | None
    commit: str
    found: list[dict[str, Any]]


LAST_READ = Facts[LastRead]("history/last-read")
RENAMES = Facts[list[list[Any]]]("history/renames")  # those that this machine has followed
RENAMES_MET = Facts[list[list[Any]]]("history/renames-met")  # on any branch; a pull may bring runs under such a name
CORRECTIONS = Facts[Corrections]("history/corrections/")  # by slug


def append(database: Database, records: Iterable[Record], replacing: Container[str] = ()) -> None:
    """Add records to the end of the branch, and a run that was overtaken before the one that overtook it.

    The first commit to add a record is its own, unless `replacing` has a later.
    """
    highest = (
        "SELECT max(ifnull((SELECT max(position) FROM runs), 0), ifnull((SELECT max(position) FROM decisions), 0))"
    )
    for position, record in enumerate(records, database.query(highest)[0][0] + 1):
        replace = record.commit in replacing
        if isinstance(record, Reverted):
            _revert(database, record)
            continue
        _note_twins(database, record)
        if isinstance(record, DecisionRecord):
            row = (record.run, record.decision, position, record.commit, json.dumps(record.remarks.to_json()))
            verb = "REPLACE" if replace else "INSERT OR IGNORE"
            database.execute(f"{verb} INTO decisions VALUES (?, ?, ?, ?, ?)", *row)
        else:
            database.execute("DELETE FROM runs WHERE run = ? AND position IS NULL", record.run)
            _insert(database, record, _room_before_later_runs(database, record) or position, local=0, replace=replace)


def _room_before_later_runs(database: Database, receipt: Receipt) -> int | None:
    """Free the position of the automation's first run that started after this one, and that this one never saw.

    Going by what it saw keeps a run under a wrong clock in its place. Unlike `land_again`, this never asks
    the time, so that every clone comes to the same order.
    """
    if receipt.after is None or receipt.test:
        return None
    seen_or_older = """SELECT position FROM runs INDEXED BY runs_by_slug WHERE slug = ?1 AND position IS NOT NULL
        AND (run = ?2 OR (started <= ?3 AND NOT test)) ORDER BY position DESC LIMIT 1"""
    [(first,)] = database.query(
        f"""SELECT min(position) FROM runs INDEXED BY runs_by_slug
        WHERE slug = ?1 AND NOT test AND position > ifnull(({seen_or_older}), 0)""",
        *(receipt.slug, str(receipt.after), receipt.started_at.timestamp()),
    )
    for table in ("runs", "decisions") if first else ():
        database.execute(f"UPDATE {table} SET position = position + 1 WHERE position >= ?", first)
    return int(first) if first else None


def _note_twins(database: Database, record: Receipt | DecisionRecord) -> None:
    if isinstance(record, Receipt):
        twins = database.query("SELECT commit_id FROM runs WHERE run = ? AND position IS NOT NULL", record.run)
    else:
        twins = database.query("SELECT commit_id FROM decisions WHERE run = ? AND decision = ?", *record[:2])
    for (commit,) in twins:
        ENTANGLED.set(database, True, commit)
        ENTANGLED.set(database, True, str(record.commit))


def _revert(database: Database, reverted: Reverted) -> None:
    ENTANGLED.set(database, True, reverted.commit)
    if reverted.decision:
        database.execute("DELETE FROM decisions WHERE run = ? AND decision = ?", reverted.run, reverted.decision)
    else:
        database.execute("UPDATE runs SET position = NULL WHERE run = ?", reverted.run)


def take_off_branch(database: Database, commits: list[str] | None) -> None:
    """Note that the branch no longer has these commits, or with None any."""
    where = "commit_id IS NOT NULL" if commits is None else "commit_id IN (SELECT value FROM json_each(?))"
    values = () if commits is None else (json.dumps(commits),)
    # The row stays, so that a slot is not served again, or a cost forgotten, after a reset or on another branch.
    database.execute(f"UPDATE runs SET position = NULL WHERE {where}", *values)
    database.execute(f"DELETE FROM decisions WHERE {where}", *values)


def add_off_branch(database: Database, receipt: Receipt) -> None:
    _insert(database, receipt, None, local=0, replace=False)


def add_local(database: Database, receipt: Receipt, *, replace: bool) -> bool:
    """Store a skip or a dry run, and return whether it was stored."""
    return _insert(database, receipt, None, local=DRY_RUN if receipt.dry_run else SKIP, replace=replace)


def delete_old_skips(database: Database, cutoff: datetime) -> None:
    """Delete the skips from before a time, but for each automation's newest slot."""
    newest = "SELECT max(slot) FROM runs AS other WHERE other.slug = runs.slug AND slot IS NOT NULL"
    skips = f"status = 'skipped' AND started < ? AND (slot IS NULL OR slot < ({newest}))"
    database.execute(f"DELETE FROM runs WHERE local AND {skips}", cutoff.timestamp())


def in_order(database: Database) -> list[Receipt | DecisionRecord]:
    """Return the branch's runs and decisions, oldest first."""
    runs = database.query("SELECT position, json_set(receipt, '$.slug', slug) FROM runs WHERE position IS NOT NULL")
    decisions = database.query("SELECT position, run, decision, commit_id FROM decisions")
    records: dict[int, Receipt | DecisionRecord] = {at: Receipt.from_json(json.loads(stored)) for at, stored in runs}
    records |= {at: DecisionRecord(run, Decision(decision), commit) for at, run, decision, commit in decisions}
    return [records[position] for position in sorted(records)]


def _insert(database: Database, receipt: Receipt, position: int | None, *, local: int, replace: bool) -> bool:
    slot = datetime.fromisoformat(receipt.slot).timestamp() if receipt.slot else None
    ended_by_when = (receipt.status, receipt.attempts) == (Status.NO_OP, 0)
    row = (
        *(receipt.run, receipt.slug, position, local, receipt.commit, receipt.started_at.timestamp(), receipt.status),
        *(Reason.UNCHANGED if ended_by_when else receipt.reason, bool(receipt.test)),
        *(None if receipt.key is None else str(receipt.key), slot),
        json.dumps(receipt.to_json(), default=str, skipkeys=True),
    )
    for earlier in receipt.supersedes:
        database.execute("INSERT OR IGNORE INTO supersessions VALUES (?, ?)", str(earlier), receipt.run)
    verb = "REPLACE" if replace else "INSERT OR IGNORE"
    return bool(database.execute(f"{verb} INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *row))
