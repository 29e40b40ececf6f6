"""What this machine has seen of one automation's sources: the names and texts that the committed records lack."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from mdauto import damage, files
from mdauto.integrations.sources.local import Files
from mdauto.integrations.sources.model import Entry, Reading
from mdauto.workspace.workspace import Workspace


class Announcement(TypedDict):
    """A file that a `files` trigger has named."""

    event: str | None  # None if a run found it before any tick did
    removed: bool
    despite: str | None  # the run that took it before it was dropped anew


class Arrival(TypedDict):
    """An item's place in the line."""

    at: float
    is_old: bool  # it was there at the first look
    rank: float  # among those that came together
    offers: int


class Verdict(TypedDict):
    """Which files of a listing waited. The others were taken, as long as the ledger has lost nothing of `basis`."""

    waiting: list[str]
    basis: list[str]
    commit: str | None


@dataclass
class Sightings:
    listings: dict[str, Files] = field(default_factory=dict)  # by source
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by source
    targets: list[str] = field(default_factory=list)  # for which those listings leave out the run's own files
    earlier: dict[str, list[str]] = field(default_factory=dict)  # by path, the versions that a file has had here
    changed_at: dict[str, int] = field(default_factory=dict)  # by those paths, the ledger's order at the last change
    order: int = 0  # the ledger's next, at the last look
    removed: dict[str, str] = field(default_factory=dict)  # by path, the source that had it
    readings: dict[str, Reading] = field(default_factory=dict)  # by source
    entries: dict[str, list[Entry]] = field(default_factory=dict)  # by source, also some that have left their feed
    texts: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by source and version, for the next diff
    announced: dict[str, Announcement] = field(default_factory=dict)  # by path
    arrivals: dict[str, Arrival] = field(default_factory=dict)  # by key, of the items that wait
    textless: dict[str, list[str]] = field(default_factory=dict)  # by path, a document's version and what is wrong

    @classmethod
    def load(cls, workspace: Workspace, slug: str) -> "Sightings":
        return damage.load(file_of(workspace, slug), damage.Kind.SIGHTINGS, cls._parse) or cls()

    @classmethod
    def _parse(cls, stored: dict[str, Any]) -> "Sightings":
        """Check the shape of all but the listings' files, which may be tens of thousands."""
        listings, arrivals = {source: dict(its) for source, its in stored["listings"].items()}, dict(stored["arrivals"])
        seen = damage.record(cls, stored | {"listings": {}, "arrivals": {}})
        seen.listings, seen.arrivals = listings, arrivals
        return seen

    def save(self, workspace: Workspace, slug: str) -> None:
        files.save_json(file_of(workspace, slug), vars(self))


def file_of(workspace: Workspace, slug: str) -> Path:
    return workspace.local / "sources" / f"{slug}.json"
