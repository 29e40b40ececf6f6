"""Lines that a change moves. Merged page by page, a move whose source has gone would become a copy."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mdauto.workspace.git import diff
from mdauto.workspace.git.merge import Conflict, merge


class Sides(NamedTuple):
    """A change to a page, and the version that it is carried over to."""

    path: str
    base: bytes | None
    new: bytes | None
    current: bytes | None


def telling(lines: Iterable[bytes]) -> list[bytes]:
    """Return the lines by which a move can be recognised: those with words, whatever their indent."""
    return [line.strip() for line in lines if re.search(rb"[\w\x80-\xff]", line)]


def require_sources(pages: Sequence[Sides]) -> None:
    """Raise Conflict if merging would double or bring back a line that the change only moved."""
    if all(page.current == page.base for page in pages):
        return
    base, new = _counted(page.base for page in pages), _counted(page.new for page in pages)
    gained = _counted(merge(*page) for page in pages) - _counted(page.current for page in pages)
    surplus = (gained - (new - base)).keys() & base.keys()
    for page in pages if surplus else ():
        if not surplus.isdisjoint(_counted([page.base]) - _counted([page.current])):
            raise Conflict(page.path, "no longer has a line that would be moved from it")


def _counted(contents: Iterable[bytes | None]) -> Counter[bytes]:
    return Counter(line for content in contents for line in telling(diff.each_bare_line(content)))
