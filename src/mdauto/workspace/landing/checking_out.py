"""A checkout by git, with its filters and line ends, that drops no save: git writes elsewhere, and we swap files in."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from mdauto import files
from mdauto.errors import AutoError
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import NO_FSMONITOR, GitError
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing import intent_log
from mdauto.workspace.landing.swaps import PATIENCE, Change, Swaps, look_when_closed, read_closed
from mdauto.workspace.landing.working import remove_empty_folders
from mdauto.workspace.record.receipt import digest


def check_out(repo: Repository, swaps: Swaps, head: str, commit: str) -> None:
    """Bring the next index and the working files from `head` to `commit`, unless a person's edits are in the way."""
    git, stage = intent_log.next_index(repo), intent_log.folder(repo) / "stage"
    changes = objects.differences(repo.git, head, commit)
    clean = {
        path: digest(read_closed(repo.top / path, path) or b"") for path in changes if files.is_regular(repo.top / path)
    }
    files.remove(stage)
    stage.mkdir()
    try:
        git.run("update-index", "-q", "--refresh", ok=(0, 1))
        git.run("read-tree", "--dry-run", "-m", "-u", head, commit)
        elsewhere = git.using(
            *(NO_FSMONITOR, "submodule.recurse=false"),
            folder=stage,
            GIT_DIR=repo.git_dir,
            GIT_WORK_TREE=stage,
        )
        elsewhere.run("read-tree", "-m", "-u", head, commit)
    except GitError as error:
        raise AutoError(error.message, "Commit or undo your edits there, and try again.") from None

    def merged(path: str, new: bytes | None, current: bytes | None) -> bytes | None:
        if current is None or digest(current) == clean.get(path):
            return new
        base = repo.git.run("cat-file", "--filters", f"{head}:{path}") if changes[path][0] else None
        return merge(path, base, new, current)

    # Deletions go first: a file may take a folder's name, or on a Mac its own in another case.
    for path in sorted(changes, key=lambda path: changes[path][1] is not None):
        target, arriving, (old, new) = repo.top / path, stage / path, changes[path]
        if files.obstacle(repo.top, path) or (new and not os.path.lexists(arriving)):  # outside a sparse checkout
            continue
        if old and old.mode not in objects.REGULAR and not files.is_regular(target):
            with suppress(OSError):  # a submodule that is checked out stays
                target.unlink() if target.is_symlink() else target.rmdir()
        is_plain = bool(new and new.mode in objects.REGULAR)
        with suppress(Conflict):  # a clashing save stays, as an uncommitted edit
            if files.is_regular(target) or (is_plain and not os.path.lexists(target)):
                content = arriving.read_bytes() if is_plain else None
                _swap_in(swaps, target, arriving if is_plain else None, partial(merged, path, content))
        if new is None:
            remove_empty_folders(target, repo.top)
        elif not is_plain:
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                target.symlink_to(arriving.readlink()) if arriving.is_symlink() else target.mkdir()
    files.remove(stage)
    git.run("update-index", "-q", "--refresh", ok=(0, 1))


def _swap_in(swaps: Swaps, target: Path, arriving: Path | None, change: Change) -> None:
    for _ in range(5):
        current = look_when_closed(target, PATIENCE).content
        content = change(current)
        if content == current or swaps.put(target, current, content, change):
            break
    if arriving and files.is_regular(target):
        mode = target.stat().st_mode & 0o777
        wanted = mode | (mode & 0o444) >> 2 if arriving.stat().st_mode & 0o100 else mode & ~0o111
        if wanted != mode:
            target.chmod(wanted)
