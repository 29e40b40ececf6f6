"""What an automation has taken from its sources, by the records that the branch holds or is about to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from mdauto.contract.agents import SCRIPT_AGENT
from mdauto.errors import AutoError
from mdauto.run import earlier_runs
from mdauto.run.sources import settling
from mdauto.vocabulary import Decision, Status
from mdauto.workspace.git import objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.repository import Head
from mdauto.workspace.record import taken
from mdauto.workspace.record.taken import ANY, GONE, Record
from mdauto.workspace.workspace import Workspace


class Ledger:
    """The items that count as taken. A held run's do until it is rejected, and for good at their second rejection."""

    def __init__(self, workspace: Workspace, records: Iterable[Record]) -> None:
        self.records = sorted(records, key=lambda record: (record.order, record.run))
        held = {record.run for record in self.records if record.held}
        runs = workspace.history.landed(runs=held) if held else []
        self.rejected = {run.run for run in runs if run.decision == Decision.REJECTED}
        self.reserving = {run.run for run in runs if run.decision is None}
        self._history, self._held = workspace.history, [run for run in runs if run.decision is None]
        self.basis: set[str] = set()  # while it only grows, what has been taken stays so
        self._previous: dict[str, str] = {}
        self._latest: dict[str, tuple[str, Record]] = {}
        self._earlier: dict[tuple[str, str], int] = {}  # the order of the last record with each such version
        self._rejections: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for record in self.records:
            self._take(record)

    def _is_rejected_again(self, record: Record, key: str, version: str) -> bool:
        rejections = self._rejections[key, version]
        rejections[record.comparison or record.run] = record.run  # the sides of a comparison are one try
        return len(rejections) > 1

    def _take(self, record: Record) -> None:
        latest, stands = self._latest, record.run not in self.rejected
        self.basis.add(f"{record.run} {len(record.items)} {'stands' if stands else 'rejected'}")
        for item in record.items:
            if stands or self._is_rejected_again(record, item[1], item[0]):
                for key in item[1:]:
                    if key in latest:
                        self._earlier[key, latest[key][0]] = latest[key][1].order
                        self._previous[key] = latest[key][0]
                    latest[key] = item[0], record

    @property
    def next_order(self) -> int:
        return self.records[-1].order + 1 if self.records else 1

    def latest(self, key: str) -> str | None:
        """Return the version of an item that was taken last."""
        return found[0] if (found := self._latest.get(key)) else None

    def taker(self, key: str) -> Record | None:
        """Return the record that took an item last."""
        return found[1] if (found := self._latest.get(key)) else None

    def has(self, key: str, version: str) -> bool:
        """Return whether this version of an item was ever taken."""
        return self.latest(key) in (version, ANY) or (key, version) in self._earlier

    def order_for(self, key: str, version: str, since: int) -> int:
        """Return the least order of a record that takes an item's change, which came after the order `since`."""
        taker = self.taker(key)
        return taker.order if taker and taker.order >= since and self.latest(key) == version else self.next_order

    def was_taken_since(self, key: str, version: str, order: int) -> bool:
        """Return whether a version that is no longer the latest was taken by a record of at least this order."""
        return self._earlier.get((key, version), -1) >= order

    def reserved(self) -> dict[str, int]:
        """Return, by held run, how many items would come back if it were rejected."""
        return {run.run: count for run in self._held if run.queue and (count := run.queue["reserved"].get(run.run))}

    def is_back_as_it_was(self, key: str, version: str) -> bool:
        """Return whether a file is again as before the run that took it last, of which nothing stands.

        So it is after an undo, and if an agent did nothing about its removal. A script, a report or a memory may have
        acted on that outside the wiki, and must hear of the return too.
        """
        if self._previous.get(key, GONE) != version or not (taker := self.taker(key)):
            return False
        for run in self._history.landed(run=taker.run):
            did_nothing = run.status == Status.NO_OP and not (run.brief or run.memory or run.bare)
            was_ignored = self.latest(key) == GONE and run.agent != SCRIPT_AGENT and did_nothing
            return run.decision == Decision.UNDONE or was_ignored
        return False

    def rejected_run(self, key: str, version: str) -> str | None:
        """Return the run with which an item was rejected, if it was."""
        return next(iter(self._rejections.get((key, version), {}).values()), None)


def records_of(workspace: Workspace, slug: str, head: Head) -> list[Record]:
    """Return the records on a branch, and those of its pending runs and of a remote that it is behind."""
    commits = [head.commit, *earlier_runs.tips_ahead(workspace, head)]
    found = {record.run: record for commit in commits for record in records_at(workspace, slug, commit)}
    for outcome in earlier_runs.pending(workspace, slug, head.branch):
        found |= {record.run: record for record in settling.records_of(outcome).values()}
    return list(found.values())


def records_at(workspace: Workspace, slug: str, commit: str | None) -> Iterator[Record]:
    """Yield an automation's records in one commit. Raises AutoError for one that is damaged."""
    repo = workspace.repo
    listed = objects.tree_entries(repo.git, commit, [repo.full(taken.folder_of(slug))], "-r")
    names = [path for path in listed if path.endswith(".txt") and taken.accepted_copy(path) not in listed]
    paths = {listed[path].oid: repo.relative(path) for path in names}
    conversions = Conversions(repo, paths.values())
    for oid, blob in objects.read_blobs(repo.git, paths):
        try:
            record = Record.from_bytes(conversions.readable(paths[oid], oid, blob))
            # Another machine's acceptance stands, also while this branch has a rejection.
            yield record._replace(held=False) if paths[oid].endswith(taken.ACCEPTED) else record
        except (ValueError, TypeError, KeyError) as error:
            fix = "Restore it from git's history. If you delete it and commit that, its items are handed on again."
            raise AutoError(f"{paths[oid]} cannot be read: {error}.", fix) from None
