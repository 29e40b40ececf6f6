"""Moving the branch to a commit that exists, as a landing: uncommitted edits are merged, and stay uncommitted."""

import os
from collections import Counter
from collections.abc import Mapping

from mdauto import limits
from mdauto.contract.targets import fold
from mdauto.errors import AutoError
from mdauto.workspace.git import objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.objects import Difference
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing.edits import DraftMerge, Edit, FastForward, LedgerMerge, Merge, Proposal
from mdauto.workspace.landing.versions import Versions

_MAX_FILES, _MAX_BYTES = 500, 20 * limits.MB


def proposal(versions: Versions, target: str, subject: str, ledgers: Mapping[str, str]) -> Proposal:
    """Return the landing that moves the branch to `target`.

    `versions` sees the repository from its top. `ledgers` has each one's kind by its path.
    """
    repo, head = versions.repo, str(versions.commit)
    changes = objects.differences(repo.git, head, target)
    if unfit := [path for path in changes if {".git", ".", "..", ""} & set(fold(path).split("/"))]:
        # Git refuses such a name in its own checkouts, but we write these files ourselves.
        raise AutoError(f"The remote has a file {unfit[0]!r}, which no checkout may hold.", "Remove it there.")
    edited = {path for path, change in changes.items() if _is_an_edit(change)}
    if len(edited) < len(changes) or not _are_few_and_plain(repo, changes):
        # Git checks out the rest, which it refuses to do over anyone's uncommitted work.
        status = repo.git.records("status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
        edited &= {*ledgers, *(record[3:] for record in status), *_in_the_way(repo, changes, edited)}
    arriving = Versions(repo, target, on_disk=False)
    for side in (versions, arriving):
        side.load(edited)
    edits: list[Edit] = []
    has_drafts = any(versions[path].working != versions[path].committed.content for path in edited - ledgers.keys())
    had_before = _had_before(repo, head, target) if has_drafts else []
    for path in sorted(edited):
        file, new = versions[path], arriving[path].committed.content
        if path in ledgers:
            edits.append(LedgerMerge(path, ledgers[path], file.committed.content, new))
            continue
        bases = [side[path].committed.content for side in (versions, *had_before)]
        staged, on_disk = _closest(bases, file.staged.content), _closest(bases, file.working)
        edits += [Merge(path, staged, new), *([DraftMerge(path, on_disk, new)] if on_disk != staged else [])]
    rest = {path: new for path, (_, new) in changes.items() if path not in edited}
    checkout = objects.write_commit(repo.git, head, "", rest, ()) if rest else None
    return Proposal(subject, edits, FastForward(target, {path: changes[path][1] for path in edited}, checkout))


def _had_before(repo: Repository, head: str, target: str) -> list[Versions]:
    """Return the arriving commits that were checked out here once. After `git reset` the files still have them."""
    visited = set(repo.git.line("rev-list", "--walk-reflogs", "HEAD", "--").split())
    arriving = repo.git.line("rev-list", target, f"^{head}", "--").split()
    return [Versions(repo, commit, on_disk=False) for commit in arriving if commit in visited]


def _closest(bases: list[bytes | None], content: bytes | None) -> bytes | None:
    """Return the version that a file was edited from: the first of those that differ by the fewest words."""
    if len(set(bases)) == 1:
        return bases[0]
    words = Counter((content or b"").split())

    def distance(base: bytes | None) -> int:
        theirs = Counter((base or b"").split())
        return (words - theirs).total() + (theirs - words).total()

    return min(bases, key=distance)


def _in_the_way(repo: Repository, changes: Mapping[str, Difference], edited: set[str]) -> set[str]:
    """Return what is on disk where a new file arrives. Git would overwrite one that is ignored."""
    gone = {fold(path) for path, (_, new) in changes.items() if new is None}  # on a Mac, perhaps the same file
    arriving = (path for path, (old, _) in changes.items() if old is None and fold(path) not in gone)
    found = {path for path in arriving if os.path.islink(repo.top / path) or os.path.isfile(repo.top / path)}
    if ignored := repo.ignored(found - edited):
        raise AutoError(f"{min(ignored)} is ignored here, and the remote has one of that name.", "Move yours away.")
    return found


def _is_an_edit(change: Difference) -> bool:
    old, new = change
    before = old.mode if old else objects.FILE
    return before in objects.REGULAR and (new is None or new.mode == before)


def _are_few_and_plain(repo: Repository, changes: Mapping[str, Difference]) -> bool:
    folders = {path[:at] for path in changes for at, letter in enumerate(path) if letter == "/"}
    if len(changes) > _MAX_FILES or folders & changes.keys():
        return False
    conversions = Conversions(repo, changes)
    if conversions.filtered or conversions.line_ends or any(path.endswith(".gitattributes") for path in changes):
        return False
    oids = "".join(f"{entry.oid}\n" for change in changes.values() for entry in change if entry)
    sizes = repo.git.line("cat-file", "--batch-check=%(objectsize)", stdin=oids.encode()).split()
    return sum(int(size) for size in sizes if size.isdigit()) <= _MAX_BYTES
