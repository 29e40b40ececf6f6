"""The words that changes add, remove and move, wherever they stand in a page and however its lines are broken."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise

from mdauto import markup
from mdauto.workspace.git import diff

Words = Counter[str]
Lines = Counter[bytes]

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_BETWEEN = r"\s!-/:-@\[-`{-~" "\u2000-\u206f\u3000-\u303f"
_WORD = re.compile(f"([{_UNSPACED}]+)|[^{_BETWEEN}{_UNSPACED}]+")
_WRAPPED = re.compile(f"(?<=[{_UNSPACED}])\n(?=[{_UNSPACED}])")


def lines_of(content: bytes | None) -> Lines:
    """Return a file's lines. One that is not text is a single line, and a single word."""
    return Counter([content] if content and b"\0" in content else diff.each_bare_line(content))


def in_order(lines: Iterable[bytes]) -> list[str]:
    """Return the words of some lines. In a script without spaces, each two neighbouring characters are one."""
    content = b"\n".join(lines)
    if b"\0" in content:
        return [content.decode("latin-1")]
    found: list[str] = []
    for word in _WORD.finditer(_WRAPPED.sub("", unicodedata.normalize("NFKC", markup.decode(content)).casefold())):
        found += map("".join, pairwise(word[1])) if word[1] and len(word[1]) > 1 else [word[0]]
    return found


def of(lines: Lines) -> Words:
    return Counter(in_order(lines.elements()))


def size(words: Words) -> int:
    """Return their characters, so that the short words that any two texts share count for little."""
    return sum(len(word) * count for word, count in words.items())


class Edit:
    """The lines that a change adds to one page and removes from it."""

    def __init__(self, added: Lines, removed: Lines) -> None:
        self.added, self.removed = added, removed
        self._words: tuple[Words, Words] | None = None

    @classmethod
    def between(cls, old: bytes | None, new: bytes | None) -> "Edit":
        before, after = lines_of(old), lines_of(new)
        return cls(after - before, before - after)

    def _net(self) -> tuple[Words, Words]:
        if self._words is None:
            added, removed = of(self.added), of(self.removed)
            self._words = added - removed, removed - added
        return self._words

    @property
    def gained(self) -> Words:
        return self._net()[0]

    @property
    def lost(self) -> Words:
        return self._net()[1]


def _alone_in(lines: Lines) -> list[str]:
    return [found[0] for line in lines if len(found := in_order([line])) == 1]


class Moves:
    """The words that arrive in some pages, of which each can account for one that left another page."""

    def __init__(self, edits: Iterable[Edit]) -> None:
        self._arrived: Words = Counter()
        self._pairs: set[tuple[str, str]] = set()
        self._alone: set[str] = set()
        for edit in edits:
            self._alone.update(_alone_in(edit.added))
            self._arrived.update(edit.gained)
            self._pairs.update(pairwise(in_order(edit.added.elements())))

    def take(self, edit: Edit) -> Words:
        """Return the words that moved out of a page, and use them up.

        A word moves with a neighbour, unless its line has no other: any long text has many of a page's words by chance.
        """
        together = set(chain.from_iterable(self._pairs.intersection(pairwise(in_order(edit.removed.elements())))))
        together.update(_alone_in(edit.removed))
        moved = (
            Counter({word: count for word, count in edit.lost.items() if word in together or word in self._alone})
            & self._arrived
        )
        self._arrived.subtract(moved)
        return moved


def moved_into(path: str, edits: Mapping[str, Edit]) -> dict[str, Words]:
    """Return the words that came to a page from others, by the page that they left."""
    others = {other: edit for other, edit in edits.items() if other != path and edit.removed}
    if not others:
        return {}
    moves = Moves([edits[path]])
    return {other: moved for other, edit in others.items() if (moved := moves.take(edit))}
