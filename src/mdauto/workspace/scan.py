"""Finding the receipts and decisions that commits have added or reverted."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from mdauto import limits
from mdauto.workspace.git import objects
from mdauto.workspace.git.commits import files_at
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import log, outputs, pruned, renames, trailers
from mdauto.workspace.record.receipt import DecisionRecord, Receipt, Record, Remarks, Reverted, parse_output


class _Change(NamedTuple):
    """A file under outputs/ that a commit added, changed or deleted."""

    path: str
    old: str | None
    new: str | None


class _Commit(NamedTuple):
    oid: str
    lands_again: bool
    is_upkeep: bool
    changes: list[_Change]


class Scanned(NamedTuple):
    records: Iterator[Record]  # oldest first
    landing_again: set[str]  # the commits that land an earlier one again
    deleted_renames: list[renames.Rename]


def records_in(repo: Repository, *revisions: str) -> Scanned:
    """Return what commits added and reverted. An output that was pruned since is found in the commit that added it."""
    commits = _commits(repo, revisions)
    deleted = [
        change.old
        for commit in commits
        for change in commit.changes
        if change.old and not change.new and change.path.startswith(f"{renames.FOLDER}/")
    ]
    return Scanned(
        _records(repo, commits),
        {commit.oid for commit in commits if commit.lands_again},
        renames.parsed(blob for _, blob in objects.read_blobs(repo.git, deleted)),
    )


def _records(repo: Repository, commits: list[_Commit]) -> Iterator[Record]:
    changes = [(commit, change) for commit in commits for change in _telling(commit)]
    conversions = Conversions(repo, {change.path for _, change in changes})
    reverting = _Reverts(repo)
    for start in range(0, len(changes), 200):
        batch = changes[start : start + 200]
        oids = [oid for _, change in batch for oid in (change.old, change.new) if oid]
        blobs = objects.read_blobs(repo.git, oids, limits.PAGE_BYTES)
        heads = {oid: blob[: limits.RECEIPT_BYTES] for oid, blob in blobs}
        for commit, (path, *sides) in batch:
            old, new = (
                parse(path, conversions.readable(path, oid, heads.get(oid, b"")), commit.oid) if oid else None
                for oid in sides
            )
            if old and new and old.run == new.run:
                continue  # a person or a notes app has edited it
            if old and (new or reverting.takes_back(commit, old.run)):
                yield Reverted(old.run, old.decision, commit.oid)
            if new:
                yield new


def _telling(commit: _Commit) -> list[_Change]:
    """Return the changes that may add or revert a record. What `prune` deletes stays in the history."""
    return [
        change for change in commit.changes if could_be_record(change.path) and (change.new or not commit.is_upkeep)
    ]


class _Reverts:
    """Tells a revert from a prune that a person has squashed, and from their tidying, which leaves the log alone."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._commit, self._is_revert, self._unlogged, self._pruned = "", False, set[str](), set[str]()

    def takes_back(self, commit: _Commit, run: str) -> bool:
        if commit.oid != self._commit:
            git, self._commit = self._repo.git, commit.oid
            removed = git.run("diff-tree", "-r", "-p", "--unified=0", "-G^- Output: ", commit.oid, "--")
            self._unlogged = log.runs_named(b"".join(re.findall(rb"(?m)^-- Output: .*\n", removed)))
            self._is_revert = b"This reverts commit " in git.run("cat-file", "commit", commit.oid)
            has_pruned = any(change.path == outputs.PRUNED and change.new for change in commit.changes)
            noted = files_at(self._repo, commit.oid, [outputs.PRUNED] if has_pruned else [])
            self._pruned = pruned.ids(noted.get(outputs.PRUNED, b""))
        return run not in self._pruned and (self._is_revert or run in self._unlogged)


def parse(path: str, content: bytes, commit: str | None) -> Receipt | DecisionRecord | None:
    """Return the receipt or decision in a file under outputs/, if it is one."""
    if decision := outputs.decision_in(path):
        try:
            said = json.loads(content)
            return DecisionRecord(str(said["run"]), decision, commit or "", Remarks.from_json(said))
        except (ValueError, LookupError, TypeError):
            return None
    parsed = parse_output(content)
    if parsed is None or parsed[0].slug != path.split("/")[2]:
        return None
    parsed[0].output, parsed[0].commit = path, commit
    return parsed[0]


def could_be_record(path: str) -> bool:
    return bool(re.fullmatch(r"outputs/[\d-]+/[\w-]+/[\w-]+(\.md|\.\w+\.json)", path, re.ASCII))


def _commits(repo: Repository, revisions: tuple[str, ...]) -> list[_Commit]:
    flags = ("-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=ADM")
    keys = " ".join(f"%(trailers:key={key},keyonly,separator=)" for key in (trailers.REPLACES, trailers.UPKEEP))
    order = ("--reverse", "--date-order", "--full-history")
    git = repo.git.using("log.follow=false", "log.showRoot=true")
    records = iter(
        git.records("log", *flags, f"--format=%H {keys}", *order, *revisions, "--", repo.full(outputs.FOLDER))
    )
    commits: list[_Commit] = []
    for record in records:
        if record.lstrip("\n").startswith(":"):
            old, new = (oid if oid.strip("0") else None for oid in record.split(" ")[2:4])
            commits[-1].changes.append(_Change(repo.relative(next(records)), old, new))
        else:
            commits.append(_Commit(record.split()[0], trailers.REPLACES in record, trailers.UPKEEP in record, []))
    return commits
