"""One piece of feedback, before it is cut to size."""

from collections.abc import Iterable
from typing import NamedTuple

from mdauto import markup
from mdauto.integrations.masking import Mask

MAX_PAGES, _MAX_LINES, _LINE_CHARACTERS = 20, 40, 300


class Page(NamedTuple):
    """The lines of one page that a person did not take as the run had them."""

    path: str
    fate: str  # turned down, undone, edited or corrected
    added: list[str]  # by the run
    removed: list[str]  # by the run
    instead: list[str]  # the person's
    is_private: bool = False


def shown(lines: Iterable[bytes]) -> list[str]:
    """Return the first few lines as text, each cut short and without secrets."""
    mask, first = Mask(), list(lines)[:_MAX_LINES]
    masked = markup.decode(mask.content(b"\n".join(first))).split("\n") if first else []
    return [markup.one_line(line, _LINE_CHARACTERS) for line in masked]
