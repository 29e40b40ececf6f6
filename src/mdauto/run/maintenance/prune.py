"""`auto prune`: removing old outputs, log entries and transcripts. Git's history keeps what was committed."""

import posixpath
from datetime import datetime, timedelta
from typing import NamedTuple

from mdauto import clock, files
from mdauto.run.maintenance import proposal
from mdauto.run.request import Observer
from mdauto.run.review import queries
from mdauto.run.session import Session
from mdauto.workspace.db import follow_ups, run_index, runs, texts
from mdauto.workspace.db.runs import Filter, Kind
from mdauto.workspace.git import objects
from mdauto.workspace.landing import lander, ledgers
from mdauto.workspace.landing.edits import DropLogEntries, Edit, Merge, Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, pruned
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.workspace import Workspace


class Pruned(NamedTuple):
    files: int
    log_entries: int
    transcripts: int
    commit: str | None


def prune(workspace: Workspace, age: timedelta, observer: Observer, *, dry_run: bool = False) -> Pruned:
    """Remove the outputs, log entries and transcripts that are older than `age`."""
    with Session(workspace, observer, dry_run=dry_run):
        return _prune(workspace, age, observer, dry_run=dry_run)


def _prune(workspace: Workspace, age: timedelta, observer: Observer, *, dry_run: bool) -> Pruned:
    cutoff, needed = clock.now() - age, _needed(workspace)
    old, keyed = _old_outputs(workspace, cutoff, needed)

    def compose(versions: Versions) -> tuple[Proposal, tuple[int, int]]:
        edits, gone = _deletions(workspace, versions, set(map(posixpath.dirname, old.values())))
        ids = {run for run, output in old.items() if posixpath.dirname(output) in gone}
        deleted = {edit.path for edit in edits}
        unlogging, entries = _unlogging(workspace, versions, ids)
        counts = len(edits), entries
        edits += unlogging
        if edits:
            noted = versions[outputs.PRUNED].committed.content
            line = pruned.line(clock.stamp(cutoff), ids, [run for run in keyed if run.output in deleted])
            edits.append(Merge(outputs.PRUNED, noted, (noted or b"") + line))
        return proposal(f"Prune outputs from before {cutoff.date()}", "prune", edits), counts

    transcripts = _old_transcripts(workspace, cutoff, needed)
    if dry_run:
        return Pruned(*compose(Versions(workspace.repo, workspace.repo.head().commit))[1], len(transcripts), None)
    observer.stage("Pruning")
    result = lander.land(workspace.repo, compose)
    for run in transcripts:
        files.remove(workspace.journal.folder(run))
    texts.forget(workspace.database, transcripts)  # some were private, and are gone for good
    _prune_local(workspace, cutoff)
    return Pruned(*result.value, len(transcripts), result.commit)


def _unlogging(workspace: Workspace, versions: Versions, ids: set[str]) -> tuple[list[Edit], int]:
    """Return the edits that take these runs' entries out of the log and its dated files, and how many those are."""
    edits, count = list[Edit](), 0
    for path in (workspace.log_path, *ledgers.rotated_logs(workspace)):
        content = versions[path].committed.content or b""
        if entries := [run for run in log.runs_in(content) if run in ids]:
            count += len(entries)
            drop = DropLogEntries(path, sorted(set(entries)))
            is_spent = len((drop.apply(content) or b"").strip().splitlines()) < 2 and versions[path].is_clean
            edits.append(Merge(path, content, None) if is_spent and path != workspace.log_path else drop)
    return edits, count


def _old_outputs(workspace: Workspace, cutoff: datetime, needed: set[str]) -> tuple[dict[str, str], list[Receipt]]:
    """Return the outputs that may go, by run, and the old runs that have a key.

    A day's folder goes whole, since attachments do not say whose they are. A name is never freed while it can recur.
    """
    yesterday = (clock.now() - timedelta(days=1)).date().isoformat()
    old, keyed, kept = dict[str, str](), list[Receipt](), set[str]()
    for run in workspace.history.all_landed():
        if run.date >= yesterday or run.started_at >= cutoff or run.run in needed:
            kept.add(posixpath.dirname(run.output or ""))
        else:
            old[run.run] = run.output or ""
            keyed += [run] if run.key else []
    return {run: output for run, output in old.items() if posixpath.dirname(output) not in kept}, keyed


def _needed(workspace: Workspace) -> set[str]:
    """Return what the state, the next run, the audit and the inbox rest on, even in a shallow clone."""
    kinds = (Kind.NOT_TEST, Kind.COMPLETED, Kind.DID_WORK, Kind.TAKEN_IN, Kind.HAS_SLOT)
    latest = [workspace.history.last(slug, kind) for slug in runs.slugs(workspace.database) for kind in kinds]
    owed = {each.job["run"] for each in follow_ups.PUBLICATIONS.all(workspace.database).values()}
    owed |= {run.local_memory for run in (*latest, *queries.awaiting_decision(workspace)) if run and run.local_memory}
    return {run.run for run in (*latest, *queries.awaiting_decision(workspace)) if run} | owed


def _deletions(workspace: Workspace, versions: Versions, folders: set[str]) -> tuple[list[Edit], set[str]]:
    """Return the edits that empty these folders, and the folders that go: not those with a person's edit in them."""
    repo = workspace.repo
    listed = objects.tree_entries(repo.git, versions.commit, [repo.full(outputs.FOLDER)], "-r")
    found = {path: "/".join(path.split("/")[:3]) for path in map(repo.relative, listed)}
    found = {path: folder for path, folder in found.items() if folder in folders}
    removals = versions.removals(outputs.FOLDER, found)
    edited = {folder for path, folder in found.items() if path not in removals}
    return [edit for path, edit in removals.items() if found[path] not in edited], folders - edited


def _old_transcripts(workspace: Workspace, cutoff: datetime, needed: set[str]) -> list[str]:
    old = runs.ids(workspace.database, [], Filter(started_until=cutoff))
    present = {folder.name for folder in workspace.journal.transcripts.glob("*")}
    return sorted((old & present) - needed - set(workspace.journal.ids()))


def _prune_local(workspace: Workspace, cutoff: datetime) -> None:
    run_index.delete_old_skips(workspace.database, cutoff)
    if not workspace.journal.ids():
        files.remove(workspace.local / "keys")
    pool.wipe_idle(workspace.repo, keep=1)
    for cache in pool.caches_of(workspace.repo).glob("*"):
        if cache.name not in workspace.catalog.slugs() and not workspace.journal.ids():
            files.remove(cache)
