"""The order of the queue: what came since the first look, oldest first, and then what was there, newest first."""

from collections.abc import Collection, Sequence

from mdauto import clock, files
from mdauto.run.sources.items import Item
from mdauto.run.sources.sightings import Arrival
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import trailers

_MAX_OFFERS = 3  # an item that has come back this often goes last, so that it cannot hold up the rest
_COMMITS_SEARCHED = 200


def place_of(item: Item, arrivals: dict[str, Arrival]) -> tuple[object, ...]:
    its = arrivals[item.keys[0]]
    return its["offers"] >= _MAX_OFFERS, its["is_old"], its["at"], its["rank"], item.name


def note_arrivals(
    repo: Repository, found: Sequence[Item], first_looks: Collection[str], arrivals: dict[str, Arrival]
) -> None:
    """Give a place to each item that has none. `first_looks` are the sources that were never looked at here."""
    new, now = [item for item in found if item.keys[0] not in arrivals], clock.now().timestamp()
    recency = _recency(repo, [item.name for item in new if item.is_file and item.source in first_looks])
    for number, item in enumerate(new):
        is_old = item.source in first_looks
        rank = -recency.get(item.name, 0) if item.is_file else number if is_old else -number  # feeds are newest first
        arrivals[item.keys[0]] = Arrival(at=now, is_old=is_old, rank=rank, offers=0)


def _recency(repo: Repository, paths: Sequence[str]) -> dict[str, float]:
    """Return a number for each file that is higher the later it was written. In a fresh clone only git knows that."""
    if len(paths) < 2:
        return {}
    flags = ("-z", "--name-only", "--no-renames", "--no-relative", f"-{_COMMITS_SEARCHED}", "--format=%x01")
    persons = ("--invert-grep", f"--grep=^{trailers.RUN}: ", "--ignore-missing", "HEAD", "--")
    committed, age = dict[str, float](), 0
    for record in repo.git.records("log", *flags, *persons):
        age += record.startswith("\x01")
        committed.setdefault(record.removeprefix("\n"), -age)
    tracked = set(repo.git.records("ls-files", "-z"))

    def recency(path: str) -> float:
        if (full := repo.full(path)) in tracked:
            return committed.get(full, -age - 1)
        return status.st_ctime if (status := files.status(repo.root / path)) else 0

    return {path: recency(path) for path in paths}
