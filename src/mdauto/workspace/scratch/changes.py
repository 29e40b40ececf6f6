"""Reading what a run did to files in its checkout."""

import stat
from collections.abc import Collection
from typing import NamedTuple

from mdauto import files, limits, text
from mdauto.workspace.git import objects
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.scratch.snapshot import Snapshot


class Changes(NamedTuple):
    pages: list[PageChange]
    irregular: list[str]  # links, submodules, repositories and the like
    too_large: list[str]


def read(checkout: Checkout, snapshot: Snapshot, paths: Collection[str], limit: int = limits.PAGE_BYTES) -> Changes:
    """Return what a run did to these paths, leaving out those whose content is as it was."""
    found = Changes([], [], [])
    if not paths:
        return found
    repo = checkout.repo
    conversions = snapshot.conversions
    conversions.learn(paths)
    entries = objects.tree_entries(repo.git, snapshot.commit, [repo.full(path) for path in paths])
    plain = [entry.oid for entry in entries.values() if entry.mode in objects.REGULAR]
    blobs = dict(objects.read_blobs(repo.git, plain, limit))
    room = limits.CHANGE_BYTES
    for path in paths:
        full, file, is_draft = repo.full(path), checkout.file(path), path in checkout.laid
        entry = None if is_draft else entries.get(full)
        now = None if files.obstacle(checkout.tree, full) else files.status(file)
        was_link = snapshot.copy_of(path).is_symlink() if is_draft else entry and entry.mode not in objects.REGULAR
        in_submodule = any(full.startswith(f"{folder}/") for folder in checkout.submodules)
        if was_link or in_submodule or (now and not stat.S_ISREG(now.st_mode)):
            found.irregular.append(path)
            continue
        if (now and now.st_size > min(limit, room)) or (entry and entry.oid not in blobs):
            found.too_large.append(path)
            continue
        new = file.read_bytes() if now else None
        if is_draft:
            base = files.read(snapshot.copy_of(path))
        else:
            base = conversions.readable(path, entry.oid, blobs[entry.oid]) if entry else None
        if new and path in conversions.line_ends and b"\0" not in new:
            new = text.with_line_ends_of(base or b"", new)  # the checkout's line ends are git's doing, not the run's
        if new != base:
            room -= len(new or b"")
            found.pages.append(PageChange(path, base, new, is_draft or path in conversions.filtered))
    return found
