"""The history of runs: an index of the branch's receipts, plus the runs that never had a commit."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby, islice
from pathlib import Path
from typing import Unpack

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.vocabulary import Decision
from mdauto.workspace.db import run_index, runs
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.runs import Filter, Kind, Order
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import renames
from mdauto.workspace.record.receipt import DecisionRecord, Receipt, Record, Reverted
from mdauto.workspace.scan import records_in

_BATCH = 1000


class History:
    """Keeps the index in step with the branch, and finds runs in it. Lists are newest first."""

    def __init__(self, repo: Repository, database: Database, local: Path) -> None:
        self._repo = repo
        self._local = local
        self._database = database
        self._fresh = False

    def refresh(self, head: str | None = None) -> None:
        """Catch up with the branch, reading only the commits that differ. `head` is HEAD, if just read."""
        self._fresh, database = True, self._database
        if (head or self._repo.head().commit) == run_index.HEAD.get(database):
            return
        with database.transaction():
            indexed, head = run_index.HEAD.get(database), self._repo.head().commit
            if head == indexed:
                return
            gone = self._commits_gone(indexed, head)
            run_index.take_off_branch(database, gone)
            deleted: list[renames.Rename] = []
            if head:
                records, replacing, deleted = records_in(self._repo, head, *([] if gone is None else [f"^{indexed}"]))
                run_index.append(database, _in_order(records), replacing)
            run_index.HEAD.set(database, head)
            run_index.LAST_READ.set(database, {"commit": head, "position": runs.newest_position(database)})
            if (found := renames.on_disk(self._repo.root)) or deleted or run_index.RENAMES_MET.get(database):
                from mdauto.workspace import renaming  # most workspaces never need it

                renaming.catch_up(self._repo, database, self._local, head, found, deleted)

    def follow_renames(self) -> None:
        """Make sure that what this machine keeps is under today's names. That costs little where none has changed."""
        if not self._fresh and ((self._repo.root / renames.FOLDER).exists() or run_index.RENAMES.get(self._database)):
            self.refresh()

    def unrecorded_renames(self) -> list[renames.Rename]:
        """Return the renames that hold, and that outputs/ has no record of."""
        self.refresh()
        followed = (renames.Rename(*each) for each in run_index.RENAMES.get(self._database) or ())
        return [rename for rename in followed if not (self._repo.root / rename.path).exists()]

    def accepted_and_reverted(self) -> list[Receipt]:
        """Return the runs whose acceptance the branch holds, and whose own commit it does not."""
        return self.anywhere(Kind.ACCEPTED_OFF_BRANCH)

    def _commits_gone(self, indexed: str | None, head: str | None) -> list[str] | None:
        """Return the indexed commits that the branch has lost, or None if the whole index must be read again."""
        try:
            gone = self._repo.git.line("rev-list", indexed, f"^{head}", "--").split() if indexed and head else None
        except GitError:  # the indexed commit was rewritten and collected
            return None
        # What a lost commit had reverted counts again, and so does what another commit holds too.
        return None if gone and not run_index.ENTANGLED.all(self._database).keys().isdisjoint(gone) else gone

    def add_landed(self, record: Receipt | DecisionRecord | None, parent: str | None, commit: str) -> None:
        """Index a commit of our own, which spares the next command from reading it back."""
        with self._database.transaction():
            if run_index.HEAD.get(self._database) == parent:
                run_index.append(self._database, [record] if record else [])
                run_index.HEAD.set(self._database, commit)
                return
            if isinstance(record, Receipt):
                run_index.add_off_branch(self._database, record)
        self._fresh = False

    def add_elsewhere(self, tip: str, head: str) -> list[Receipt]:
        """Index the remote's runs, which count towards slots, keys and budgets before its commits are brought in."""
        found = [record for record in records_in(self._repo, tip, f"^{head}").records if isinstance(record, Receipt)]
        with self._database.transaction():
            for receipt in found:
                run_index.add_off_branch(self._database, receipt)
        return found

    def add_local(self, receipt: Receipt) -> None:
        """Record a skip or a dry run."""
        run_index.add_local(self._database, receipt, replace=True)

    def add_skips(self, skips: list[Receipt]) -> list[Receipt]:
        """Record skips, and return the new ones. A slot's skip has the slot's id, so it counts once in a race."""
        with self._database.transaction():
            return [skip for skip in skips if run_index.add_local(self._database, skip, replace=False)]

    def landed(self, *kinds: Kind, limit: int | None = None, **fields: Unpack[Filter]) -> list[Receipt]:
        """Return runs on the current branch, in the order of their commits. An overtaken one counts as earlier."""
        return self.anywhere(Kind.ON_BRANCH, *kinds, limit=limit, by=Order.LANDED, **fields)

    def all_landed(self) -> Iterator[Receipt]:
        """Yield every run on the current branch, with only a few in memory at a time."""
        self.refresh()
        for newest in range(runs.newest_position(self._database), 0, -_BATCH):
            yield from self.landed(after_position=newest - _BATCH, until_position=newest)

    def anywhere(
        self, *kinds: Kind, limit: int | None = None, by: Order = Order.STARTED, **fields: Unpack[Filter]
    ) -> list[Receipt]:
        """Return runs wherever they are: also the local ones, and those seen on other branches."""
        if not self._fresh:
            self.refresh()
        return runs.select(self._database, kinds, fields, by, limit)

    def last(self, slug: str, *kinds: Kind) -> Receipt | None:
        """Return an automation's newest run of these kinds on the current branch."""
        return next(iter(self.landed(*kinds, slug=slug, limit=1)), None)

    def runs(self, *kinds: Kind, limit: int | None = None, **fields: Unpack[Filter]) -> list[Receipt]:
        """Return landed and skipped runs together."""
        skips = self.anywhere(Kind.SKIP, *kinds, limit=limit, **fields)
        landed = self.landed(*kinds, limit=limit, **fields)
        return list(islice(merge(skips, landed, key=lambda run: run.finished_at, reverse=True), limit))

    def find(self, prefix: str) -> Receipt:
        """Return the one run whose id starts so, or raise AutoError."""
        found = self.anywhere(Kind.VISIBLE, run_prefix=prefix, limit=6)
        if prefix and not found and (left := self.anywhere(run_prefix=prefix, limit=1)):
            kept = f" What it left uncommitted is still in {markup.some(left[0].uncommitted)}." * bool(
                left[0].uncommitted
            )
            message = f"There is no run {prefix!r} on this branch: it was reverted, or is on another.{kept}"
            raise AutoError(message, "Revert the revert, or switch to its branch.")
        if not prefix or not found:
            raise AutoError(
                f"There is no run {prefix!r} on this branch.", "`auto history` lists the runs and their ids."
            )
        if len(found) > 1:
            raise AutoError(f"{prefix!r} could be {', '.join(run.run for run in found)}.", "Type more of the id.")
        return found[0]

    def decisions(self, run: str) -> dict[Decision, str]:
        """Return each decision on a run, with its commit."""
        return runs.decisions(self._database, run)

    def decision_records(self, *ids: str) -> list[DecisionRecord]:
        """Return the decisions on some runs as they were committed, newest first."""
        if not self._fresh:
            self.refresh()
        return runs.decision_records(self._database, ids)

    def may_have_feedback(self, slug: str) -> bool:
        """Return whether a person has decided against an automation, or may have corrected it. It starts no process."""
        if self.last(slug, Kind.HAS_FEEDBACK):
            return True
        read, known = run_index.LAST_READ.get(self._database), run_index.CORRECTIONS.get(self._database, slug)
        if read and known and known["last_read"] == read["commit"]:
            return bool(known["found"])
        return bool(read and self.landed(Kind.CHANGED_PAGES, slug=slug, until_position=read["position"], limit=1))

    def in_order(self) -> list[Receipt | DecisionRecord]:
        """Return the branch's runs and decisions, oldest first."""
        self.refresh()
        return run_index.in_order(self._database)

    def forget_index(self) -> None:
        run_index.HEAD.delete(self._database)
        self._fresh = False


def _in_order(records: Iterable[Record]) -> Iterator[Record]:
    """Order the records of one commit, since a squash or a shallow clone puts many in one: runs go by their times."""

    def place(record: Record) -> float:
        if isinstance(record, Receipt):
            return record.finished_at.timestamp()
        return float("-inf" if isinstance(record, Reverted) else "inf")

    for _, together in groupby(records, lambda record: record.commit):
        yield from sorted(together, key=place)
