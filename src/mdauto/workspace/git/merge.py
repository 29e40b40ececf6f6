"""Three-way merges of a page. A merge is clean or it does not happen: no marker is ever written.

Unlike git's, it keeps what both sides add at one place, and merges edits to neighbouring lines.
"""

import re
from collections.abc import Sequence

from mdauto import markup, text
from mdauto.wiki import pages
from mdauto.workspace.git import diff

Lines = list[bytes]


class Conflict(Exception):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path} {cause}")


def merge(
    path: str, base: bytes | None, new: bytes | None, current: bytes | None, *, keep_both: bool = False
) -> bytes | None:
    """Carry the change from `base` to `new` over to `current`, or raise Conflict. None stands for no file.

    Where both add lines at one place, those of `current` come first. With `keep_both`, so do its edits to a line.
    """
    if current == base:
        return new
    if new in (base, current):
        return current
    if current is None:
        raise Conflict(path, "was deleted")
    if b"\0" in (base or b"") + current + (new or b""):
        raise Conflict(path, "is not text, and was also changed by someone else")
    if new is None:
        if text.to_lf(current) != text.to_lf(base or b""):
            raise Conflict(path, "would be deleted, but has other edits")
        return None
    if base is None:
        base = _shared_opening(path, text.to_lf(new), text.to_lf(current))
    if text.with_line_ends_of(current, current) != current:
        return _merge_text(path, base, new, current, keep_both)  # mixed line ends stay as they are
    merged = _merge_text(path, text.to_lf(base), text.to_lf(new), text.to_lf(current), keep_both)
    return text.with_line_ends_of(current, merged)


def _shared_opening(path: str, new: bytes, current: bytes) -> bytes:
    """Return what stands in for the base of a page that both sides have created, such as the day's note."""
    if not pages.is_page(path) or pages.raw_frontmatter(new) not in (None, pages.raw_frontmatter(current)):
        raise Conflict(path, "was also created by someone else")
    lines = diff.lines_of(new)
    return b"".join(lines[: diff.common_start(lines, diff.lines_of(current))])


def _merge_text(path: str, base: bytes, new: bytes, current: bytes, keep_both: bool) -> bytes:
    if current == base:
        return new
    # A missing last line end is a change of its own, or adding a line would also edit the one above it.
    is_open = [bool(side) and not side.endswith(b"\n") for side in (base, new, current)]
    old, ours, theirs = (
        diff.lines_of(side + b"\n" * gap) for side, gap in zip((base, new, current), is_open, strict=True)
    )
    merged = b"".join(_merge_lines(path, old, ours, theirs, keep_both))
    if pages.is_page(path) and not keep_both:
        _require_sound_frontmatter(path, base, new, current, merged)
    return merged.removesuffix(b"\n") if is_open[1 if is_open[1] != is_open[0] else 2] else merged


def _merge_lines(path: str, base: Lines, new: Lines, current: Lines, keep_both: bool) -> Lines:
    (added, edited), (added_now, edited_now) = _by_line(base, new), _by_line(base, current)
    merged: Lines = []
    for number in range(len(base) + 1):
        if number in added or number in added_now:
            earlier, later = added_now.get(number, []), added.get(number, [])
            shared = diff.common_start(earlier, later) if keep_both else 0
            merged += [*earlier[:shared], *_both(earlier[shared:], later[shared:])]
        ours, theirs = edited.get(number), edited_now.get(number)
        if ours is None or theirs is None:
            merged += next(side for side in (ours, theirs, base[number : number + 1]) if side is not None)
        elif keep_both or ours[:1] == theirs[:1]:  # the same edit, perhaps with lines added below it
            shared = diff.common_start(ours, theirs) if keep_both else 1
            merged += [*theirs[:shared], *_both(theirs[shared:], ours[shared:])]
        else:
            raise Conflict(path, "has other edits to the same lines")
    return merged


def _by_line(base: Lines, changed: Lines) -> tuple[dict[int, Lines], dict[int, Lines]]:
    """Return what is added above each line of the base, and what takes each line's place."""
    added: dict[int, Lines] = {}
    edited: dict[int, Lines] = {}
    for start, end, lines in diff.hunks(base, changed):
        if start == end:
            added[start] = lines
        for offset, number in enumerate(range(start, end)):
            edited[number] = lines[offset : None if number == end - 1 else offset + 1]
    return added, edited


def _both(earlier: Lines, later: Lines) -> Lines:
    """Return two additions at one place. One that is part of the other, as a change that arrives twice, counts once."""
    for whole, part in ((earlier, later), (later, earlier)):
        if part == whole or (b"".join(part).strip() and _contains(whole, part)):
            return whole
    return earlier + later


def _contains(whole: Sequence[bytes], part: Sequence[bytes]) -> bool:
    return b"".join([b"\n", *part]) in b"".join([b"\n", *whole])


def _require_sound_frontmatter(path: str, base: bytes, new: bytes, current: bytes, merged: bytes) -> None:
    """Raise Conflict where a merge by lines has mixed two edits to a key, doubled a key, or displaced the header."""
    old, ours, theirs, result = map(_keys, (base, new, current, merged))
    for key in ours.keys() | theirs.keys():
        was, mine, other = old.get(key), ours.get(key), theirs.get(key)
        if len({was, mine, other}) == 3 or result.get(key) != (other if mine == was else mine):
            raise Conflict(path, f"has another edit to the frontmatter key {markup.decode(key)}")


def _keys(content: bytes) -> dict[bytes, bytes]:
    """Return the lines of each top-level frontmatter key."""
    found: dict[bytes, bytes] = {}
    header = pages.raw_frontmatter(content) or b""
    for key, lines in re.findall(rb"(?m)^([^\s#:-][^:\n]*):(.*\n(?:(?:[ \t]|- ).*\n)*)", header):
        found[key] = found.get(key, b"") + lines
    return found
