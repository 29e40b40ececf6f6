"""The commits that this clone has and the remote lacks, and whose each one is."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from mdauto import text
from mdauto.wiki import index
from mdauto.wiki.pages import is_log
from mdauto.workspace import scan
from mdauto.workspace.git import objects
from mdauto.workspace.landing import own_edits
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, state, taken, trailers
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import parse_output
from mdauto.workspace.workspace import Workspace

MERGE = "sync"  # the kind of upkeep that joins a person's unpushed commits with the remote's


class Commit(NamedTuple):
    """An unpushed commit, with the trailer that makes it ours."""

    oid: str
    parents: list[str]
    message: str
    trailer: str | None  # None for a person's commit, which includes one of ours that they have added to
    value: str | None

    @property
    def is_our_merge(self) -> bool:
        return (self.trailer, self.value) == (trailers.UPKEEP, MERGE)


class Unpushed:
    """The commits that this clone has and the remote lacks."""

    def __init__(self, workspace: Workspace, head: str, tip: str) -> None:
        repo = workspace.repo
        self._repo, self._tip, self.head = repo, tip, head
        asked = ("log", "-z", "--topo-order", "--reverse", "--encoding=UTF-8", "--format=%H %P%n%ce%n%B")
        listed = (_commit(workspace, record) for record in repo.git.records(*asked, head, f"^{tip}", "--"))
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


def _commit(workspace: Workspace, record: str) -> Commit:
    oids, committer, message = record.split("\n", 2)
    oid, *parents = oids.split()
    found = re.search(rf"(?m)^({trailers.RUN}|{trailers.DECISION}|{trailers.UPKEEP}): ([\w-]+)$", message)
    is_untouched = committer == objects.COMMITTER_EMAIL
    if found and parents and (is_untouched or (len(parents) == 1 and _was_only_moved(workspace, parents[0], oid))):
        return Commit(oid, parents, message, found[1], found[2])
    return Commit(oid, parents, message, None, None)


def _was_only_moved(workspace: Workspace, parent: str, commit: str) -> bool:
    """Return whether a rewritten commit holds one run or decision and nothing of a person's, as after a rebase."""
    repo = workspace.repo
    paths = [repo.relative(name) for name in objects.differences(repo.git, parent, commit)]
    before, after = (Versions(repo, side, on_disk=False) for side in (parent, commit))
    before.load(paths)
    after.load(paths)
    changes = {path: PageChange(path, before[path].committed.content, after[path].committed.content) for path in paths}
    written = [change for change in changes.values() if change.path.startswith(f"{outputs.FOLDER}/")]
    records = [
        change
        for change in written
        if scan.could_be_record(change.path) and scan.parse(change.path, change.new or b"", None)
    ]
    if len(records) != 1 or any(change.base is not None for change in written):
        return False
    path, _, content, _ = records[0]
    parsed = parse_output(content or b"")
    said = parsed[0].to_json() if parsed else json.loads(content or b"")
    pages = [changes[each] for each in said.get("changed", []) if each in changes]
    others = [change for change in changes.values() if change not in written and change not in pages]
    return (
        all(change.path.startswith((f"{posixpath.dirname(path)}/", taken.folder_of(""))) for change in written)
        and (not pages or own_edits.digest_of(pages) == said.get("edits"))
        and all(_is_runners_edit(workspace, change) for change in others)
    )


def _is_runners_edit(workspace: Workspace, change: PageChange) -> bool:
    """Return whether a change is to a ledger, and only to the runner's part of it."""
    if change.path == workspace.log_path:
        old, new = (
            log.without_runs(side, set(log.runs_in(side))) for side in (change.base or log.HEADING, change.new or b"")
        )
    elif is_log(change.path, workspace.log_path):
        return change.base is None
    elif change.path == workspace.index_path:
        old, new = (text.without_block(side, index.BLOCK) for side in (change.base or index.HEADING, change.new or b""))
    else:
        return change.path == state.PATH and state.persons_keys(change.base) == state.persons_keys(change.new)
    return old.split() == new.split()
