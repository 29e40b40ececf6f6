"""The commits that changed one page, with its text before and after each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mdauto import limits
from mdauto.vocabulary import Decision
from mdauto.wiki import pages
from mdauto.workspace.git import commits, objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import trailers
from mdauto.workspace.record.outcome import PageChange

_FIRST_BATCH, _LARGEST_BATCH = 4, 128
_FORMAT = "%H%x00%P%x00%ce%x00%s%x00" + "".join(
    f"%(trailers:key={key},valueonly,separator=%x20)%x00" for key in (trailers.RUN, trailers.DECISION)
)
_FIELDS = 6


@dataclass
class Commit:
    """One commit's change to the page."""

    repo: Repository
    path: str
    oid: str
    parent: str
    run: str | None  # whose change it lands, if only one's
    is_undo: bool
    is_edge: bool  # of a shallow clone, where it seems to have written everything
    is_as_made: bool  # neither amended nor rebased
    old: bytes | None
    new: bytes | None

    def other_pages(self) -> list[PageChange]:
        """Return its changes to the other pages that were there before it."""
        if not self.parent:
            return []
        flags = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=DM")
        names = map(self.repo.relative, self.repo.git.records("diff-tree", *flags, self.parent, self.oid))
        paths = [name for name in names if name != self.path and pages.is_page(name)]
        if not paths:
            return []
        before, after = (commits.files_at(self.repo, commit, paths) for commit in (self.parent, self.oid))
        return [PageChange(path, before.get(path), after.get(path)) for path in paths]


def of(repo: Repository, path: str, start: str) -> Iterator[Commit]:
    """Yield the commits from `start` back, but for merges."""
    conversions, skip, count = Conversions(repo, [path]), 0, _FIRST_BATCH
    flags = ("--no-merges", "--topo-order", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-follow")
    while True:
        range_ = (f"--skip={skip}", f"--max-count={count}", start, "--", repo.full(path))
        fields = commits.ask(repo, "log", *flags, "--no-color", f"--format=%x00{_FORMAT}", *range_).split("\0")[1:]
        records = [fields[at : at + _FIELDS + 1] for at in range(0, len(fields), _FIELDS + 1)]
        sides = [re.findall(r"\b[0-9a-f]{40,64}\b", record[_FIELDS])[:2] for record in records]
        blobs = objects.read_blobs(repo.git, (oid for both in sides for oid in both), limits.PAGE_BYTES)
        texts = {oid: conversions.readable(path, oid, blob) for oid, blob in blobs}
        for (oid, parent, committer, subject, run, decided, _), both in zip(records, sides, strict=True):
            if len(both) == 2:
                is_edge = not parent and commits.is_shallow_edge(repo, oid)
                is_undo = bool(decided) and subject.endswith(f"{Decision.UNDONE} {decided}")
                runs = f"{run} {decided}".split()
                only, is_as_made = runs[0] if len(runs) == 1 else None, committer == objects.COMMITTER_EMAIL
                yield Commit(repo, path, oid, parent, only, is_undo, is_edge, is_as_made, *map(texts.get, both))
        if len(records) < count:
            return
        skip, count = skip + count, min(count * 4, _LARGEST_BATCH)
