"""What a landing itself wrote, so that it can be told from whatever a person amends or squashes into its commit.

The receipt or decision holds a digest of the lines. The lines themselves, and the old text of uncommitted pages, are
kept on this machine.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from mdauto import damage, files, text
from mdauto.wiki import index
from mdauto.workspace.git import diff
from mdauto.workspace.landing.edits import Merge
from mdauto.workspace.landing.rebase import Rebased
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import digest

_FILE = "edits.json"
Lines = dict[str, list[list[Any]]]  # by path, the added and the removed, each with its count


class OwnEdits(NamedTuple):
    lines: Lines
    uncommitted: list[PageChange]
    draft_lines: list[bytes]

    def added_and_removed(self, path: str) -> list[Counter[bytes]]:
        return [Counter(dict(side)) for side in self.lines[path]]


def _lines(changes: Iterable[PageChange | Merge]) -> Lines:
    counted = {each.path: diff.added_and_removed(*map(_curated, (each.base, each.new))) for each in changes}
    return {path: [sorted(side.items()) for side in counted[path]] for path in sorted(counted)}


def _curated(content: bytes | None) -> bytes | None:
    """Return a file without the index's block, which the same commit refreshes."""
    return text.without_block(content, index.BLOCK) if content and b"auto:index" in content else content


def digest_of(changes: Iterable[PageChange | Merge]) -> str:
    """Return a digest of the lines that changes add and remove, which a rebase leaves as it is."""
    return digest(ascii(_lines(changes)).encode())[:16]


def keep(folder: Path, rebased: Rebased) -> None:
    """Keep a landing's edits in its run's folder."""
    if rebased.edits:
        files.save_json(folder / _FILE, OwnEdits(_lines(rebased.committed), rebased.uncommitted, rebased.draft_lines))


def read(folder: Path) -> OwnEdits | None:
    def parse(stored: Any) -> OwnEdits:
        return damage.shaped(OwnEdits(stored[0], [PageChange(*page) for page in stored[1]], stored[2]), OwnEdits)

    return damage.load(folder / _FILE, damage.Kind.EDITS, parse)


def own_part(change: PageChange, added: Counter[bytes], removed: Counter[bytes]) -> PageChange | None:
    """Return the part of a commit's change that is these lines, or None if the commit does not hold them all."""
    to_drop, to_restore = Counter(added), Counter(removed)

    def takes(wanted: Counter[bytes], line: bytes) -> bool:
        wanted[line] -= 1
        return wanted[line] >= 0

    before, after = diff.bare_lines(change.base), diff.bare_lines(change.new)
    without = []
    for start, end, lines in diff.hunks(before, after):
        # Only the hunk's own lines go, and what the run removed comes back where the first of them stood.
        restored = [line for line in before[start:end] if takes(to_restore, line)]
        is_own = [takes(to_drop, line) for line in lines]
        at = is_own.index(True) if any(is_own) else 0
        others = [line for line, own in zip(lines, is_own, strict=True) if not own]
        without.append(diff.Hunk(start, end, [*others[:at], *restored, *others[at:]]))
    if +to_drop or +to_restore:
        return None
    base = b"".join(line + b"\n" for line in diff.applied(before, without))
    return change._replace(base=text.with_line_ends_of(change.new or b"", base) if base else change.base and b"")
