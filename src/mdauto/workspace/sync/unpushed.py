"""The commits that this clone has and the remote lacks, and whose each one is."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from mdauto.workspace.git import objects
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import trailers

MERGE = "sync"  # the kind of upkeep that joins a person's unpushed commits with the remote's


class Commit(NamedTuple):
    """An unpushed commit, with the trailer that makes it ours."""

    oid: str
    parents: list[str]
    message: str
    trailer: str | None  # None for a person's commit, which includes one of ours that they amended or rebased
    value: str | None

    @property
    def is_our_merge(self) -> bool:
        return (self.trailer, self.value) == (trailers.UPKEEP, MERGE)


class Unpushed:
    """The commits that this clone has and the remote lacks."""

    def __init__(self, repo: Repository, head: str, tip: str) -> None:
        self._repo, self._tip, self.head = repo, tip, head
        asked = ("log", "-z", "--topo-order", "--reverse", "--encoding=UTF-8", "--format=%H %P%n%ce%n%B")
        listed = map(_commit, repo.git.records(*asked, head, f"^{tip}", "--"))
        self.commits = {commit.oid: commit for commit in listed}  # oldest first

    def behind(self, starts: Iterable[str]) -> set[str]:
        """Return these commits and their ancestors."""
        found, waiting = set(), list(starts)
        while waiting:
            if (oid := waiting.pop()) in self.commits and oid not in found:
                found.add(oid)
                waiting += self.commits[oid].parents
        return found

    def to_send(self) -> list[Commit]:
        """Return our commits, less the decisions and upkeep that an earlier sync has left to the person."""
        left = self.behind(oid for oid, commit in self.commits.items() if commit.is_our_merge)
        ours = (commit for commit in self.commits.values() if commit.trailer)
        return [commit for commit in ours if commit.trailer == trailers.RUN or commit.oid not in left]

    def runs_in(self, oids: Collection[str]) -> list[str]:
        return [str(each.value) for oid, each in self.commits.items() if oid in oids and each.trailer == trailers.RUN]

    def replaced(self, since: str | None = None) -> set[str]:
        """Return our commits that the remote has in another form."""
        oldest = next((commit for commit in self.commits.values() if commit.trailer), None)
        if oldest is None:
            return set()
        asked = f"--format=%(trailers:key={trailers.REPLACES},valueonly)"
        earlier = (f"^{oid}" for oid in ([since] if since else oldest.parents))
        return set(self._repo.git.line("log", asked, self._tip, *earlier, "--").split())

    def without_trailing(self, done_with: Collection[str]) -> str | None:
        """Return the newest commit that must stay as it is. None if the remote's tip can take the branch's place."""
        oid = self.head
        while (commit := self.commits.get(oid)) and commit.parents and (oid in done_with or commit.is_our_merge):
            oid = commit.parents[0]
        return oid if oid in self.commits else None


def _commit(record: str) -> Commit:
    oids, committer, message = record.split("\n", 2)
    oid, *parents = oids.split()
    found = re.search(rf"(?m)^({trailers.RUN}|{trailers.DECISION}|{trailers.UPKEEP}): ([\w-]+)$", message)
    if found and parents and committer == objects.COMMITTER_EMAIL:
        return Commit(oid, parents, message, found[1], found[2])
    return Commit(oid, parents, message, None, None)
