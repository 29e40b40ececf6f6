"""Fitting a run's page changes to the repository as it is now.

A change to committed lines is committed. A change to a person's uncommitted lines or pages goes to the working file
alone, and so does the other half of any move that it is part of. So nothing is committed for them, and a move never
becomes a copy or a loss.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import NamedTuple

from mdauto import text
from mdauto.workspace.git import diff, moves
from mdauto.workspace.git.diff import Hunk
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.landing.edits import DraftMerge, Edit, Merge
from mdauto.workspace.landing.versions import File, Versions
from mdauto.workspace.record.outcome import PageChange


class Rebased(NamedTuple):
    edits: list[Edit]
    uncommitted: list[PageChange]  # the pages whose change, or part of it, stays uncommitted
    draft_lines: list[bytes]  # the uncommitted lines that those lose

    @property
    def changed(self) -> list[str]:
        return sorted({edit.path for edit in self.edits})

    @property
    def committed(self) -> list[Merge]:
        return [edit for edit in self.edits if isinstance(edit, Merge)]


def rebase(
    versions: Versions,
    pages: Sequence[PageChange],
    generated: Sequence[PageChange] = (),
    draft_lines: Collection[bytes] = (),
) -> Rebased:
    """Return the edits that make these changes, proved to fit each version of each file. Raises Conflict.

    `draft_lines` are known to be a person's uncommitted words, so adding them stays uncommitted too.
    """
    versions.load(page.path for page in (*pages, *generated))
    for page in (*pages, *generated):
        if blocked := versions[page.path].blocked:
            raise Conflict(page.path, blocked)
    for page in generated:
        if page.base is None and versions[page.path].working not in (None, page.new):
            raise Conflict(page.path, "is generated, but a file that is not committed is in its way")
    moves.require_sources([moves.Sides(*page[:3], versions[page.path].working) for page in pages])
    has_drafts = versions.on_disk and (draft_lines or any(_is_edited(versions[page.path]) for page in pages))
    splits = [_Split(page, versions[page.path]) for page in pages] if has_drafts else []
    committed_since = {line for split in splits for hunk in split.going for line in split.removed(hunk)}
    _keep_moves_together(splits, set(draft_lines) - committed_since)
    parts = {split.page.path: split.committed_part() for split in splits if split.staying}
    edits = [edit for page in (*pages, *generated) for edit in _edits(page, parts.get(page.path), versions[page.path])]
    versions.refuse_twins(edits)
    drafted = {edit.path for edit in edits if isinstance(edit, DraftMerge)}
    staying = [split for split in splits if split.staying and split.page.path in drafted]
    lost = {line for split in staying for hunk in split.staying for line in split.removed(hunk)}
    return Rebased(list(edits), [split.page for split in staying], sorted(lost))


def _edits(page: PageChange, committed_part: PageChange | None, file: File) -> list[Merge | DraftMerge]:
    committed, part = file.committed.content, committed_part or page
    in_git = Merge(page.path, committed, merge(page.path, part.base, part.new, committed))
    edits: list[Merge | DraftMerge] = [in_git] if in_git.new != committed else []
    in_git.apply(file.staged.content)
    if not (committed_part or _is_edited(file)):
        in_git.apply(file.working)
        return edits
    on_disk = DraftMerge(page.path, page.base, page.new)
    return [*edits, on_disk] if on_disk.apply(file.working) != file.working or edits else []


def _is_edited(file: File) -> bool:
    committed, working = file.committed.content, file.working
    return committed != working and (
        None in (committed, working) or diff.bare_lines(committed) != diff.bare_lines(working)
    )


class _Split:
    """One page's hunks, and those of them that stay uncommitted."""

    def __init__(self, page: PageChange, file: File) -> None:
        self.page = page
        self._base, new = diff.bare_lines(page.base), diff.bare_lines(page.new)
        self._is_indivisible = page.base is None or page.new is None or b"\0" in page.base + page.new
        whole = [Hunk(0, len(self._base), new)]
        self.hunks = whole if self._is_indivisible else diff.hunks(self._base, new) or whole
        self.staying: list[Hunk] = []
        if not _is_edited(file):
            return
        if self._is_indivisible or file.committed.content is None:
            self.staying = list(self.hunks)
            return
        drafts = self._changed_in(file.committed.content) - self._changed_in(file.working)
        self.staying = [
            hunk
            for hunk in self.hunks
            if not drafts.isdisjoint(range(hunk.start, hunk.end)) or {hunk.start - 1, hunk.start} <= drafts
        ]

    def _changed_in(self, version: bytes | None) -> set[int]:
        """Return the numbers of the lines that the run found, and that this version lacks."""
        return {n for start, end, _ in diff.hunks(self._base, diff.bare_lines(version)) for n in range(start, end)}

    @property
    def going(self) -> list[Hunk]:
        return [hunk for hunk in self.hunks if hunk not in self.staying]

    def removed(self, hunk: Hunk) -> set[bytes]:
        return _telling(self._base[hunk.start : hunk.end])

    def committed_part(self) -> PageChange:
        """Return the page's change without the hunks that stay."""
        if not (going := self.going):
            return self.page._replace(new=self.page.base)
        base, new = (
            b"".join(line + b"\n" for line in lines) for lines in (self._base, diff.applied(self._base, going))
        )
        model = self.page.base or b""
        return self.page._replace(base=text.with_line_ends_of(model, base), new=text.with_line_ends_of(model, new))


def _telling(lines: Iterable[bytes]) -> set[bytes]:
    return set(moves.telling(lines))


def _keep_moves_together(splits: list[_Split], removed: set[bytes]) -> None:
    """Let each hunk stay that adds what a staying one removes, or removes what a staying one adds."""
    added: set[bytes] = set()
    found = [(split, hunk) for split in splits for hunk in split.staying]
    waiting = [(split, hunk) for split in splits for hunk in split.going]
    while found or removed:
        for split, hunk in found:
            removed |= split.removed(hunk)
            added |= _telling(hunk.lines)
        linked = [bool(removed & _telling(hunk.lines) or added & split.removed(hunk)) for split, hunk in waiting]
        found = list(compress(waiting, linked))
        waiting = [each for each, is_linked in zip(waiting, linked, strict=True) if not is_linked]
        for split, hunk in found:
            split.staying.append(hunk)
        added, removed = set(), set()
