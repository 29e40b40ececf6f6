"""`auto rebuild`: deriving the ledgers from the receipts again."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mdauto import clock, files, limits
from mdauto.run import report
from mdauto.run.land import recover
from mdauto.run.maintenance import proposal
from mdauto.run.request import Observer
from mdauto.vocabulary import Decision
from mdauto.workspace import scan
from mdauto.workspace.git import commits
from mdauto.workspace.landing import index_block, lander, ledgers
from mdauto.workspace.landing.edits import (
    Busy,
    Edit,
    KeepBothSides,
    LostEntries,
    Proposal,
    StateKeys,
    apply_all,
    by_path,
)
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, state
from mdauto.workspace.record.receipt import DecisionRecord, Receipt, digest
from mdauto.workspace.workspace import Workspace


class Rebuilt(NamedTuple):
    runs: int
    changed: list[str]
    commit: str | None
    kept_aside: str | None
    uncommitted_because: str | None


def rebuild(workspace: Workspace, observer: Observer) -> Rebuilt:
    """Derive the state, the log and the index from the receipts, and commit them where git allows."""
    repo, root = workspace.repo, workspace.root
    before = {path: files.read(root / path) for path in workspace.ledgers}
    kept_aside = _keep_if_damaged(workspace, before[state.PATH])
    with suppress(Busy):
        lander.recover(repo)
    observer.stage("Reading the receipts")
    workspace.history.forget_index()

    def compose(versions: Versions) -> tuple[Proposal, int]:
        edits, runs = _edits(workspace, workspace.history.in_order(), versions.commit)
        index = workspace.index_path
        curated = apply_all([KeepBothSides(index)], versions[index].committed.content)
        edits.append(index_block.IndexBuilder(workspace, versions.commit).edit(curated))
        return proposal("Rebuild the ledgers from the receipts", "rebuild", edits), runs

    workspace.history.refresh()  # the slow part, before any lock is taken
    commit = because = None
    if repo.operation() or repo.git.run("ls-files", "--unmerged"):
        because, runs = f"the repository is in the middle of {repo.operation() or 'a merge'}", _mend_on_disk(workspace)
    else:
        commit, _, runs = lander.land(repo, compose)
        recover.recover(workspace, observer)
    changed = [path for path in workspace.ledgers if files.read(root / path) != before[path]]
    return Rebuilt(runs, changed, commit, kept_aside, because)


def _mend_on_disk(workspace: Workspace) -> int:
    """Rebuild the ledgers on disk only, counting the receipts that a merge has brought but not yet committed."""
    records, commit = workspace.history.in_order(), workspace.repo.head().commit
    known = {record.output for record in records if isinstance(record, Receipt)}
    paths = [f"{outputs.FOLDER}/{name}" for name in files.walk(workspace.root / outputs.FOLDER)]
    for path in sorted(filter(scan.could_be_record, set(paths) - known)):
        content = files.read_regular(workspace.root / path, limits.RECEIPT_BYTES) or b""
        if isinstance(record := scan.parse(path, content, None), Receipt):
            later = (n for n, r in enumerate(records) if isinstance(r, Receipt) and r.finished_at > record.finished_at)
            records.insert(next(later, len(records)), record)
    edits, runs = _edits(workspace, records, commit)
    curated = apply_all([KeepBothSides(workspace.index_path)], files.read(workspace.root / workspace.index_path))
    staged = workspace.repo.git.using(folder=workspace.root).records("ls-files", "-z", "--", workspace.wiki)
    edits.append(index_block.IndexBuilder(workspace, commit).edit(curated, also=staged))
    for path, path_edits in by_path(edits).items():
        lander.rewrite(workspace.repo, workspace.root / path, partial(apply_all, path_edits))
    return runs


def _edits(workspace: Workspace, records: list[Receipt | DecisionRecord], commit: str | None) -> tuple[list[Edit], int]:
    receipts = {record.run: record for record in records if isinstance(record, Receipt)}
    last_good = next((old for old in commits.versions_of(workspace.repo, state.PATH) if _is_sound(old)), b"{}")
    stored = state.parse(last_good)["automations"]
    derived = {slug: state.blank() for slug, keys in stored.items() if isinstance(keys, dict) and "last_run_id" in keys}
    derived |= {slug: state.blank() for slug in _damaged_entries(workspace, files.read(workspace.root / state.PATH))}
    order, remembered = {run: number for number, run in enumerate(receipts)}, dict[str, int]()
    for record in records:
        receipt = receipts.get(record.run)
        if receipt and not receipt.test and (record is receipt or record.decision == Decision.ACCEPTED):
            keys = derived.setdefault(receipt.slug, state.blank())
            if record is not receipt and (released := report.released(workspace, receipt)):
                receipt = replace(receipt, memory=released.get("memory"))
            moved = (state.after_run if record is receipt else state.after_accept)(keys, receipt)
            if "memory" in moved:
                if remembered.get(receipt.slug, -1) > order[receipt.run]:
                    continue  # it was accepted after a newer run had left its memory
                remembered[receipt.slug] = order[receipt.run]
            keys |= moved
    path = workspace.log_path
    edits: list[Edit] = [StateKeys(state.PATH, derived, last_good), KeepBothSides(path, by_entry=True)]
    logged = log.runs_named(commits.files_at(workspace.repo, commit, [path]).get(path, b""))
    logged |= ledgers.rotated_runs(workspace)
    titles = {contract.slug: contract.title for contract in workspace.catalog.valid()}
    # A pruned run has neither an output nor an entry, and stays so.
    lost = [run for run in receipts.values() if run.run not in logged and (workspace.root / str(run.output)).exists()]
    if lost:
        old = _entries_as_landed(workspace, lost)
        entries = {run.run: old.get(run.run) or log.entry(run, titles.get(run.slug, run.slug), path) for run in lost}
        edits.append(LostEntries(path, entries))
    return [*edits, KeepBothSides(workspace.index_path)], len(receipts)


def _entries_as_landed(workspace: Workspace, runs: list[Receipt]) -> dict[str, bytes]:
    """Return the entries in the log as these runs' commits have it, since only the log itself had the details."""
    repo, path, found = workspace.repo, workspace.log_path, dict[str, bytes]()
    unread = commits.changing(repo, path)
    for run in reversed(runs):  # one late version has most entries
        if run.run not in found and run.commit in unread:
            unread.remove(run.commit)
            for name, entry in log.entries_by_run(commits.files_at(repo, run.commit, [path]).get(path, b"")).items():
                found.setdefault(name, entry)
    return found


def _is_sound(content: bytes | None) -> bool:
    try:
        state.parse(content)
    except state.DamagedState:
        return False
    return True


def _damaged_entries(workspace: Workspace, content: bytes | None) -> list[str]:
    """Return the automations whose own entry would stop a run, in a file that parses."""
    stored, damaged = state.parse(content if _is_sound(content) else None), []
    for contract in workspace.catalog.valid():
        try:
            state.keys_of(stored, contract.slug)
        except state.DamagedState:
            damaged.append(contract.slug)
    return damaged


def _keep_if_damaged(workspace: Workspace, content: bytes | None) -> str | None:
    if _is_sound(content) and not _damaged_entries(workspace, content):
        return None
    file = workspace.local / "damaged" / f"state-{clock.now():%Y-%m-%d}-{digest(content or b'')[:8]}.json"
    files.replace(file, content or b"")
    return str(file)
