"""The criterion `shrink`: whether a run's changes lose too much of a page, or of what a person wrote in it."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from mdauto import markup
from mdauto.run.judge import words
from mdauto.run.judge.words import Edit, Moves, Words
from mdauto.workspace.record.outcome import PageChange

_GUARDED_LINES, _GUARDED_BYTES = 20, 1000
_LONGEST_WORD = 40


class Authors(Protocol):
    """Tells a person's words from those that runs wrote."""

    def drafted(self, page: PageChange) -> Words:
        """Return the words of a page that a person wrote and has not committed."""

    def noted(self, page: PageChange) -> Words:
        """Return those of `drafted` that stand in lines of their own, unlike a link that an editor has updated."""

    def written_by_runs(self, page: PageChange, lost: Words, enough: float) -> Words:
        """Return those of a page's lost words that runs wrote. It may stop once they have the size `enough`."""


def objection(changes: Sequence[PageChange], limit: float, authors: Authors) -> str | None:
    """Return the sentence that says which page loses more than the share `limit`, or None."""
    if limit >= 1:
        return None
    edits = {page.path: Edit.between(page.base, page.new) for page in changes}
    created = Counter(page.new for page in changes if page.base is None)
    moves = None
    for page in changes:
        edit, name = edits[page.path], markup.inline(page.path)
        if page.base is None:
            continue
        if page.new is not None and _is_blank(page.new) and not _is_blank(page.base):
            return f"{name} would be emptied."
        if page.new is not None and not (edit.removed and edit.lost):
            continue
        moves = moves or Moves(edits.values())
        lost = edit.lost - moves.take(edit)
        if page.new is None:
            # A page without words can only be told by its bytes.
            if words.size(lost) > words.size(edit.lost) * limit or not (edit.lost or created[page.base]):
                return f"{name} would be deleted."
        elif lost and (loss := _loss(page, lost, edit.gained, limit, authors)):
            return f"{name} would lose {loss}, and `max_shrink` is {limit:.0%}."
    return None


def erased_note(changes: Sequence[PageChange], authors: Authors) -> str | None:
    """Return the sentence that says which generated page would lose a note that is in no commit, or None."""
    for page in changes:
        if page.private and (Edit.between(page.base, page.new).lost & authors.noted(page)):
            return f"{markup.inline(page.path)} is written anew, and would lose words that you have not committed."
    return None


def _is_blank(content: bytes) -> bool:
    return not markup.decode(content).strip()


def _loss(page: PageChange, lost: Words, gained: Words, limit: float, authors: Authors) -> str | None:
    base = page.base or b""
    if len(base) >= _GUARDED_BYTES or len(base.splitlines()) >= _GUARDED_LINES:
        whole = words.size(words.of(words.lines_of(base)))
        if (share := (words.size(lost) - words.size(gained)) / whole) > limit:
            return f"{share:.0%} of its size"
        if (excess := words.size(lost) - whole * limit) > 0:
            theirs = lost - authors.written_by_runs(page, lost, excess)
            if (share := words.size(theirs) / whole) > limit:
                return f"{share:.0%} of its text, which no run is known to have written"
    is_correction = lost.total() == 1 and gained and words.size(lost) <= _LONGEST_WORD
    draft = authors.drafted(page) if page.private and not is_correction else None
    if draft and (share := words.size(lost & draft) / words.size(draft)) > limit:
        return f"{share:.0%} of the words that are not committed"
    return None
