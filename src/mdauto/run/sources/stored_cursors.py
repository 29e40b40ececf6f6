"""The migration of release 0.1.0's cursors, which each machine kept for itself, to committed records."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from mdauto import damage
from mdauto.contract.model import Contract
from mdauto.integrations.sources.local import Files
from mdauto.integrations.sources.model import Entry, Json, digest_of_text, identity
from mdauto.run.sources.items import file_key
from mdauto.run.sources.sightings import Sightings
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record import taken
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.record.taken import ANY, VERSION_LENGTH, Record, key_of
from mdauto.workspace.workspace import Workspace


class Carried:
    """The records that stand for an automation's cursors, by path. Its next run that lands commits them.

    A machine that lacks the cursor goes by the run: it had the files of its commit, and the entries dated before it.
    """

    def __init__(self, workspace: Workspace, contract: Contract, seen: Sightings, *, is_needed: bool) -> None:
        self.records: dict[str, Record] = {}
        self._workspace, self._seen = workspace, seen
        self._without_cursor: Receipt | None = None
        if not is_needed:
            return
        history, kinds = workspace.history, (Kind.HAS_SOURCES, Kind.HAS_NO_QUEUE)
        base = history.landed(Kind.TAKEN_IN, *kinds, slug=contract.slug, limit=1)
        held = history.landed(Kind.AWAITS_DECISION, *kinds, slug=contract.slug)
        for order, run in enumerate([*base, *reversed(held)]):
            file = workspace.local / "cursors" / run.slug / f"{run.run}.json"
            items = damage.load(file, damage.Kind.CURSOR, self._all_items)
            if items is None and run in base:
                self._without_cursor = run
            self.records[_path_of(run)] = Record(run.run, order, items or [], held=run in held)

    def _all_items(self, cursor: Json) -> list[list[str]]:
        return [item for source, state in cursor.items() for item in self._items(source, state)]

    def _items(self, source: str, state: Json) -> Iterator[list[str]]:
        if state["kind"] == "files":
            self._seen.listings.setdefault(source, state["files"])
            yield from ([record[:VERSION_LENGTH], file_key(path)] for path, record in state["files"].items())
        elif state["kind"] == "feed":
            for stored in state["entries"]:  # a digest of its id, and one of its content
                yield [ANY, *(key_of(identity(source, digest)) for digest in (stored[:16], stored[16:]))]
        else:
            version = (digest_of_text(state["lines"]) if "lines" in state else state["digest"])[:VERSION_LENGTH]
            self._seen.texts.setdefault(source, {})[version] = state.get("lines", [])
            yield [version, key_of(source)]

    def add_files(self, listing: Files) -> bool:
        """Count the files that are as the run's commit had them, and return whether the records have changed."""
        if not (run := self._without_cursor):
            return False
        repo = self._workspace.repo
        had = set(repo.git.records("ls-tree", "-r", "-z", "--name-only", "--full-tree", str(run.commit)))
        had -= set(
            repo.git.records("diff", "-z", "--name-only", "--no-renames", "--no-relative", str(run.commit), "--")
        )
        same = [[record[:VERSION_LENGTH], file_key(path)] for path, record in listing.items() if repo.full(path) in had]
        self.records[_path_of(run)].items.extend(same)
        return True

    def add_entries(self, entries: list[Entry]) -> bool:
        """Count the entries that are older than the run, and return whether the records have changed."""
        if not (run := self._without_cursor):
            return False
        for entry in entries:
            with suppress(ValueError, TypeError):  # it has no date that can be compared
                if datetime.fromisoformat(entry["date"] or "") <= run.started_at:
                    self.records[_path_of(run)].items.append([ANY, *map(key_of, entry["identities"])])
        return True


def _path_of(run: Receipt) -> str:
    return taken.path_of(run.slug, run.date, run.run)
