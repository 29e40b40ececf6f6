"""The record of a landing under way, and how to finish or undo one whose process died."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mdauto import damage, files
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import Git, nul_separated
from mdauto.workspace.git.objects import Entry
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing import edits, index_lock
from mdauto.workspace.landing.swaps import Swaps
from mdauto.workspace.landing.working import WorkingFiles

LANDED = ".landed"


class Intent(NamedTuple):
    """What a landing is about to do, written down before anything moves. Its fields are stored."""

    prefix: str
    branch: str
    commit: str
    committed: dict[str, Any]  # the entries that the commit sets; these three are by git's path
    staged_before: dict[str, Any]
    staged_after: dict[str, Any]
    edits: list[list[Any]]
    journal_file: str | None  # relative to the git directory; renamed to `LANDED` when the landing is whole
    tags: dict[str, str]  # of the index entries that a person has told git to overlook
    on_disk: dict[str, str | None]  # the blob id that each working file is to have, by workspace path


def folder(repo: Repository) -> Path:
    return repo.landing_intent.parent


def _spare(repo: Repository) -> Path:
    return repo.landing_intent.with_suffix(".spare")


def save(repo: Repository, intent: Intent) -> None:
    """Write the intent, and a spare copy, since nothing else can tell a half-done landing from a person's edits."""
    content = files.to_json(intent._asdict())
    _spare(repo).write_bytes(content)
    files.replace(repo.landing_intent, content)


def _load(repo: Repository) -> Intent | None:
    def parse(data: Any) -> Intent:
        intent = damage.record(Intent, data)
        edits.from_json(intent.edits)
        return intent

    if not repo.landing_intent.exists():
        return None
    intent = damage.load(repo.landing_intent, damage.Kind.INTENT, parse)
    if intent is None and (intent := damage.load(_spare(repo), damage.Kind.INTENT, parse)):
        save(repo, intent)
    return intent


def _drop(repo: Repository) -> None:
    repo.landing_intent.unlink()
    _spare(repo).unlink(missing_ok=True)


def is_unfinished(repo: Repository) -> bool:
    return repo.landing_intent.exists() or index_lock.is_ours(repo) or repo.unsettled_swaps.exists()


def copy_index(repo: Repository) -> Git:
    """Return a git whose index is a copy of the person's, to be put in its place by `install_index`."""
    copy = folder(repo) / "index"
    for leftover in (copy, copy.with_suffix(".lock")):
        leftover.unlink(missing_ok=True)
    if (repo.git_dir / "index").exists():
        shutil.copy2(repo.git_dir / "index", copy)  # with its time, by which git knows which entries to distrust
    return next_index(repo)


def next_index(repo: Repository) -> Git:
    return repo.git.using(GIT_INDEX_FILE=folder(repo) / "index")


def index_input(repo: Repository, entries: Mapping[str, Entry | None]) -> bytes:
    return nul_separated(objects.index_info(entries, repo.object_format))


def restore_tags(repo: Repository, tags: Mapping[str, str], entries: Mapping[str, Entry | None]) -> None:
    """Mark the entries `--skip-worktree` or `--assume-unchanged` again.

    Setting an entry clears its marks, which would show a hidden edit to `git commit -a`.
    """
    git = next_index(repo)
    for flag, meant in (("--skip-worktree", "Ss"), ("--assume-unchanged", "hs")):
        if paths := [path for path, tag in tags.items() if tag in meant and entries.get(path)]:
            git.run("update-index", flag, "-z", "--stdin", stdin=nul_separated(paths))


def install_index(repo: Repository) -> None:
    (folder(repo) / "index").replace(repo.git_dir / "index")


def finish(repo: Repository, intent: Intent, working: WorkingFiles | None) -> None:
    """Update the working files for a commit that has landed, and close its records."""
    if working:
        # Deletions go first: on a Mac, a page renamed to another case is the same file.
        grouped = edits.by_path(edits.from_json(intent.edits))
        for path in sorted(grouped, key=lambda path: intent.committed.get(repo.full(path), True) is not None):
            working.update(path, grouped[path])
    if intent.journal_file and (entry := repo.git_dir / intent.journal_file).exists():
        entry.replace(entry.with_suffix(LANDED))  # it stays until what follows the run is noted
    _drop(repo)


def recover(repo: Repository, swaps: Swaps) -> bool:
    """Roll an unfinished landing forward if its commit is on the branch, else back. Needs both locks."""
    swaps.close_gaps()
    intent = _load(repo)
    if intent is None:
        return False
    repo = repo.seen_from(intent.prefix)
    _remove_our_ref_locks(repo, intent)
    if _has_landed(repo, intent):
        intent = intent._replace(edits=_not_yet_on_disk(repo, intent))
        finish(repo, intent, WorkingFiles(repo, swaps) if repo.head().branch == intent.branch else None)
        return True
    staged = _staged(repo, list(intent.staged_after))
    ours = [path for path, entry in intent.staged_after.items() if staged.get(path) == _entry(entry)]
    if ours:
        before = {path: _entry(intent.staged_before[path]) for path in ours}
        copy_index(repo).run("update-index", "-z", "--index-info", stdin=index_input(repo, before))
        restore_tags(repo, intent.tags, before)
        install_index(repo)
    _drop(repo)
    return False


def _not_yet_on_disk(repo: Repository, intent: Intent) -> list[list[Any]]:
    def is_done(path: str) -> bool:
        content = files.read(repo.root / path) if files.is_regular(repo.root / path) else None
        return content is not None and objects.blob_id(content, repo.object_format) == intent.on_disk[path]

    return edits.to_json(edit for edit in edits.from_json(intent.edits) if not is_done(edit.path))


def _entry(stored: Any) -> Entry | None:
    return Entry(*stored) if stored else None


def _staged(repo: Repository, paths: list[str]) -> dict[str, Entry]:
    listed = [r for batch in objects.batches(paths) for r in repo.git.records("ls-files", "-z", "-s", "--", *batch)]
    return {path: Entry(*facts.split(" ")[:2]) for facts, _, path in (record.partition("\t") for record in listed)}


def _has_landed(repo: Repository, intent: Intent) -> bool:
    if not repo.has_ref(intent.branch):
        return False
    if repo.is_ancestor(intent.commit, intent.branch):
        return True
    # The commit may have been amended or rebased since, or a person may have committed what we had staged.
    witnesses = {path: _entry(entry) for path, entry in list(intent.committed.items())[:1]}
    found = objects.tree_entries(repo.git, intent.branch, witnesses)
    return any(found.get(path) == entry for path, entry in witnesses.items())


def _remove_our_ref_locks(repo: Repository, intent: Intent) -> None:
    """Remove the ref locks that our git left when it was killed.

    The branch's lock is ours if it holds our commit, and HEAD's goes with it.
    """
    branch_lock, head_lock = repo.common_dir / f"{intent.branch}.lock", repo.git_dir / "HEAD.lock"
    tables_lock = repo.common_dir / "reftable/tables.list.lock"  # it is empty, so nothing can prove it ours

    def is_ours() -> bool:
        return (files.read(branch_lock) or b"").strip() == intent.commit.encode()

    deadline = time.monotonic() + 1  # that git outlives the lander, and may be about to let go
    while (is_ours() or tables_lock.exists()) and time.monotonic() < deadline:
        time.sleep(0.01)
    if is_ours():
        if files.read(head_lock) == b"":
            head_lock.unlink(missing_ok=True)
        branch_lock.unlink(missing_ok=True)
