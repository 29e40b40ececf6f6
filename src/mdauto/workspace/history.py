"""Every run, newest first: an index of the branch's receipts, plus the runs that never had a commit."""

import json
import sqlite3
from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from heapq import merge
from itertools import groupby, islice

from mdauto.errors import AutoError
from mdauto.workspace.db.database import Database
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scan import DecisionRecord, records_in

_SKIP, _DRY_RUN = 1, 2
_INDEXED = "history/head"
_DECISION = "(SELECT decision FROM decisions WHERE decisions.run = runs.run ORDER BY position DESC LIMIT 1)"
_LABELS = "(SELECT labels FROM labels WHERE labels.run = runs.run)"
QUIET = f"(status = 'no-op' OR reason IS 'unchanged' OR json_extract({_LABELS}, '$.archived') IS 1)"
COMPLETED = "status IN ('promoted', 'no-op', 'held') AND NOT test"
DID_WORK = f"{COMPLETED} AND reason IS NOT 'unchanged'"
# A held run goes stale behind a newer one, unless that was only a comparison or it answers an event of its own.
OVERTAKEN = f"""(json_extract(receipt, '$.trigger') != 'event' AND EXISTS (
    SELECT 1 FROM runs AS newer WHERE slug = runs.slug AND position > runs.position AND {DID_WORK}
    AND json_extract(receipt, '$.comparison') IS NULL))"""
_UNREVIEWED = "(status != 'held' AND json_extract(receipt, '$.comparison') IS NULL)"
FRESHENS = f"(({COMPLETED}) OR reason = 'unchanged')"
TAKEN_IN = f"{DID_WORK} AND ({_UNREVIEWED} OR {_DECISION} = 'accepted')"


class History:
    """`where` arguments are SQL conditions on the table `runs`, written in code; values go in as parameters."""

    def __init__(self, repo: Repository, database: Database) -> None:
        self._repo = repo
        self._database = database
        self._fresh = False

    def refresh(self, head: str | None = None) -> None:
        """Catch up with the branch, reading only the commits that differ. `head` is HEAD, if just read."""
        self._fresh = True
        if (head or self._repo.head().commit) == self._database.fact(_INDEXED):
            return
        with self._database.transaction() as connection:
            indexed, head = _indexed_head(connection), self._repo.head().commit
            if head == indexed:
                return
            kept = self._forget_other_commits(connection, indexed, head)
            if head:
                records, replacing = records_in(self._repo, head, *([f"^{indexed}"] if kept else []))
                _insert(connection, _in_order(records), replacing)
            connection.execute("REPLACE INTO facts VALUES (?, ?)", (_INDEXED, json.dumps(head)))

    def _forget_other_commits(self, connection: sqlite3.Connection, indexed: str | None, head: str | None) -> bool:
        """Returns whether the rest of the index still holds."""
        try:
            gone = self._repo.git.line("rev-list", indexed, f"^{head}", "--").split() if indexed and head else None
        except GitError:  # the indexed commit was rewritten and collected
            gone = None
        where = "commit_id IS NOT NULL" if gone is None else "commit_id IN (SELECT value FROM json_each(?))"
        values = () if gone is None else (json.dumps(gone),)
        # The row stays, so that a slot, key or cost is not forgotten by switching branch.
        connection.execute(f"UPDATE runs SET position = NULL WHERE {where}", values)
        connection.execute(f"DELETE FROM decisions WHERE {where}", values)
        return gone is not None

    def add_landed(self, record: Receipt | DecisionRecord | None, parent: str | None, commit: str) -> None:
        """Spare the next command from reading our own commit back."""
        with self._database.transaction() as connection:
            if _indexed_head(connection) == parent:
                _insert(connection, [record] if record else [])
                connection.execute("REPLACE INTO facts VALUES (?, ?)", (_INDEXED, json.dumps(commit)))
                return
            if isinstance(record, Receipt):
                connection.execute(_insert_run("IGNORE"), _row(record, None, local=0))
        self._fresh = False

    def add_elsewhere(self, tip: str, head: str) -> list[Receipt]:
        """The remote's runs count towards slots, keys and budgets even while its commits cannot be brought in."""
        runs = [record for record in records_in(self._repo, tip, f"^{head}")[0] if isinstance(record, Receipt)]
        with self._database.transaction() as connection:
            connection.executemany(_insert_run("IGNORE"), [_row(run, None, local=0) for run in runs])
        return runs

    def add_local(self, receipt: Receipt) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                _insert_run("REPLACE"), _row(receipt, None, local=_DRY_RUN if receipt.dry_run else _SKIP)
            )

    def add_skips(self, skips: list[Receipt]) -> list[Receipt]:
        """Those that were new. A slot's skip has the slot's own id, so it is recorded once however many race."""
        with self._database.transaction() as connection:
            insert = _insert_run("IGNORE")
            return [skip for skip in skips if connection.execute(insert, _row(skip, None, local=_SKIP)).rowcount]

    def _select(self, where: str, values: Iterable[object], order: str, limit: int | None) -> list[Receipt]:
        if not self._fresh:
            self.refresh()
        query = f"SELECT receipt, {_DECISION}, {_LABELS} FROM runs WHERE {where} ORDER BY {order} LIMIT ?"
        return [
            Receipt.from_json(json.loads(stored) | {"decision": decision, "labels": labels and json.loads(labels)})
            for stored, decision, labels in self._database.rows(query, *values, limit or -1)
        ]

    def landed(self, where: str = "1", *values: object, limit: int | None = None) -> list[Receipt]:
        """On the current branch, in the order of their commits, newest first."""
        return self._select(f"position IS NOT NULL AND {where}", values, "position DESC", limit)

    def anywhere(self, where: str, *values: object, limit: int | None = None, by: str = "started") -> list[Receipt]:
        """Also the local runs, and those seen on other branches."""
        return self._select(where, values, f"{by} DESC, rowid DESC", limit)

    def last(self, slug: str, where: str) -> Receipt | None:
        return next(iter(self.landed(f"slug = ? AND {where}", slug, limit=1)), None)

    def runs(self, where: str = "1", *values: object, limit: int | None = None) -> list[Receipt]:
        """Landed and skipped runs together."""
        local = self.anywhere(f"local AND local = {_SKIP} AND {where}", *values, limit=limit)
        landed = self.landed(where, *values, limit=limit)
        return list(islice(merge(local, landed, key=lambda run: run.finished_at, reverse=True), limit))

    def find(self, prefix: str) -> Receipt:
        found = self.anywhere("run >= ? AND run < ? AND (local OR position)", prefix, prefix + "\U0010ffff", limit=6)
        if not prefix or not found:
            raise AutoError(
                f"There is no run {prefix!r} on this branch.", "`auto history` lists the runs and their ids."
            )
        if len(found) > 1:
            raise AutoError(f"{prefix!r} could be {', '.join(run.run for run in found)}.", "Type more of the id.")
        return found[0]

    def decisions(self, run: str) -> dict[str, str]:
        """Each decision on a run, with its commit."""
        return dict(self._database.rows("SELECT decision, commit_id FROM decisions WHERE run = ?", run))

    def in_order(self) -> list[Receipt | DecisionRecord]:
        """The branch's runs and decisions, oldest first."""
        self.refresh()
        runs = self._database.rows("SELECT position, receipt FROM runs WHERE position IS NOT NULL")
        decisions = self._database.rows("SELECT position, run, decision, commit_id FROM decisions")
        records: dict[int, Receipt | DecisionRecord] = {row[0]: Receipt.from_json(json.loads(row[1])) for row in runs}
        records |= {row[0]: DecisionRecord(*row[1:]) for row in decisions}
        return [records[position] for position in sorted(records)]

    def forget_index(self) -> None:
        self._database.set_fact(_INDEXED, None)
        self._fresh = False


def _indexed_head(connection: sqlite3.Connection) -> str | None:
    found = connection.execute("SELECT value FROM facts WHERE name = ?", (_INDEXED,)).fetchone()
    return json.loads(found[0]) if found else None


def _in_order(records: Iterable[Receipt | DecisionRecord]) -> Iterator[Receipt | DecisionRecord]:
    """A squash or a shallow clone puts many runs in one commit; their times order those."""
    for _, together in groupby(records, lambda record: record.commit):
        yield from sorted(together, key=lambda r: r.finished_at.timestamp() if isinstance(r, Receipt) else float("inf"))


def _insert_run(on_conflict: str) -> str:
    return f"INSERT OR {on_conflict} INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


def _insert(
    connection: sqlite3.Connection, records: Iterable[Receipt | DecisionRecord], replacing: Container[str] = ()
) -> None:
    """The first commit to add a record is its own, unless one of `replacing` has landed it again."""
    highest = (
        "SELECT max(ifnull((SELECT max(position) FROM runs), 0), ifnull((SELECT max(position) FROM decisions), 0))"
    )
    for position, record in enumerate(records, connection.execute(highest).fetchone()[0] + 1):
        on_conflict = "REPLACE" if record.commit in replacing else "IGNORE"
        if isinstance(record, DecisionRecord):
            row = (record.run, record.decision, position, record.commit)
            connection.execute(f"INSERT OR {on_conflict} INTO decisions VALUES (?, ?, ?, ?)", row)
        else:
            connection.execute("DELETE FROM runs WHERE run = ? AND position IS NULL", (record.run,))
            connection.execute(_insert_run(on_conflict), _row(record, position, local=0))


def _row(receipt: Receipt, position: int | None, *, local: int) -> tuple[object, ...]:
    slot = datetime.fromisoformat(receipt.slot).timestamp() if receipt.slot else None
    reason = "unchanged" if (receipt.status, receipt.attempts) == ("no-op", 0) else receipt.reason  # by `when`
    return (
        *(receipt.run, receipt.slug, position, local, receipt.commit, receipt.started_at.timestamp(), receipt.status),
        *(_text(reason), bool(receipt.test), _text(receipt.key), slot),
        json.dumps(receipt.to_json(), default=str, skipkeys=True),
    )


def _text(value: object) -> str | None:
    return None if value is None else str(value)
