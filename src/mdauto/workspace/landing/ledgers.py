"""The edits that keep the state true and the log short, and what lands of a run's own edits to the ledgers."""

import posixpath
import re
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

from mdauto import files, limits, text
from mdauto.wiki import index, pages
from mdauto.workspace.git import diff
from mdauto.workspace.landing.edits import DraftMerge, Edit, Merge, RotatedEntries, StateKeys
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, state
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def state_edit(
    versions: Versions,
    receipt: Receipt,
    advance: Callable[[state.Keys, Receipt], state.Keys],
    memory_seen: dict[str, Any] | None = None,
) -> Edit:
    """Return the edit that sets the keys which `advance` gives. A memory that the run never saw is left as it is."""
    file = versions[state.PATH]
    current = state.parse(file.working if file.committed.content is None else file.committed.content)
    keys = state.keys_of(current, receipt.slug)
    moved = advance(keys, receipt)
    known = [keys["memory"] or {}, *filter(lambda memory: memory is not None, [memory_seen])]
    return StateKeys(state.PATH, {receipt.slug: moved}, known_memories=known if "memory" in moved else None)


def restoring(workspace: Workspace, versions: Versions) -> list[Edit]:
    """Return the edits that put back each ledger which is deleted on disk, so that it does not restart empty."""
    gone = (path for path in workspace.ledgers if versions[path].working is None)
    return [DraftMerge(path, None, content) for path in gone if (content := versions[path].committed.content)]


class Taken(NamedTuple):
    """What lands of a run's own edit to a ledger, and why the rest does not."""

    change: PageChange | None
    dropped: str | None


def curated_part(index_change: PageChange) -> Taken:
    """Return a change to the index without any change to its block, which stays the runner's."""
    _, base, new, _ = index_change
    if new is None:
        return Taken(None, "a run cannot delete it")
    ours, theirs = (text.block_of(side, index.BLOCK) for side in (base or b"", new))
    if theirs == ours:
        return Taken(index_change, None)
    new = text.with_block(new, index.BLOCK, ours or b"")
    why = "the lines between its `auto:index` markers are the runner's"
    return Taken(None if new == base else index_change._replace(new=new), why)


def without_block(workspace: Workspace, page: PageChange) -> PageChange:
    """Return a change to the index as one to its curated part, whose loss the block's size must not hide."""
    if page.path != workspace.index_path:
        return page
    base, new = (side and text.without_block(side, index.BLOCK) for side in (page.base, page.new))
    return page._replace(base=base, new=new)


def log_details(log_change: PageChange) -> Taken:
    """Return the lines that a run has added to the log, as a change to an empty file."""
    base, new = (text.to_lf(side or b"") for side in (log_change.base, log_change.new))
    added, is_rewritten = (diff.bare_lines(new[len(base) :]), False) if new.startswith(base) else _added(base, new)
    details = b"".join(line + b"\n" for line in added)
    if not base:
        details = re.sub(rb"\A\s*# [^\n\d]*\n", b"", details)  # the title that it gave a new log
    why = "a run can only add to it" if is_rewritten else None
    if len(details) > limits.LOG_DETAILS_BYTES:
        details = details[: details.rfind(b"\n", 0, limits.LOG_DETAILS_BYTES) + 1]
        why = f"a run can only add to it, and at most {limits.LOG_DETAILS_BYTES // limits.KB} KB"
    change = log_change._replace(base=b"", new=details.strip(b"\n") + b"\n")
    return Taken(change if details.strip() else None, why)


def _added(base: bytes, new: bytes) -> tuple[list[bytes], bool]:
    """Return the lines that are new in a log, and whether any old one was changed, moved or removed."""
    old, added, removed = diff.bare_lines(base), list[bytes](), set[bytes]()
    for start, end, lines in diff.hunks(old, diff.bare_lines(new)):
        gone = set(filter(bytes.strip, old[start:end]))
        removed |= gone
        # Where lines are replaced, only a further heading tells a new entry from a rewording.
        headings = [number for number, line in enumerate(lines) if line.startswith(b"#")]
        further = headings[sum(line.startswith(b"#") for line in gone) :]
        added += lines[further[0] if further else len(lines) :] if gone else lines
    return [line for line in added if line not in removed], bool(removed)


def rotation(workspace: Workspace, versions: Versions) -> list[Edit]:
    """Return the edits that move the oldest entries of a long log to dated files beside it."""
    path, edits = workspace.log_path, list[Edit]()
    content, filter_of = versions[path].committed.content or b"", versions.conversions.filter_of

    def is_free(name: str) -> bool:
        file = versions[name]
        is_there = file.committed.entry or file.staged.entry or file.working is not None
        return not is_there and all(edit.path != name for edit in edits)

    for date, entries in log.to_rotate(content):
        names = (pages.rotated_log(path, f"{date}-{n}" if n > 1 else date) for n in count(1))
        name = next(filter(is_free, names))
        if versions[name].blocked or filter_of(name) != filter_of(path):  # an encrypted log stays so
            break
        moved = b"\n".join([f"# Log until {date}\n".encode(), *entries])
        edits += [Merge(name, None, text.with_line_ends_of(content, moved)), RotatedEntries(path, entries)]
    return edits


def rotated_logs(workspace: Workspace) -> list[str]:
    """Return the files on disk that the log's old entries have moved to."""
    folder = posixpath.dirname(workspace.log_path)
    beside = (posixpath.join(folder, file.name) for file in (workspace.root / folder).glob("*-until-*"))
    return sorted(path for path in beside if path != workspace.log_path and pages.is_log(path, workspace.log_path))


def rotated_runs(workspace: Workspace) -> set[str]:
    contents = (files.read_regular(workspace.root / path, limits.PAGE_BYTES) for path in rotated_logs(workspace))
    return {run for content in contents for run in log.runs_named(content or b"")}
