"""Who brought a text to a page. The rule is the same for the criterion `shrink` and for `auto blame`.

Words that a change only moved or reflowed stay their author's, and so do those that an undo puts back. The rest are a
run's if the commit is that run's as it made it, or as far as what this machine kept of the run's edits has them.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from mdauto.run import report
from mdauto.run.judge import words
from mdauto.run.judge.words import Edit, Words
from mdauto.vocabulary import Decision
from mdauto.workspace.landing import own_edits
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Remarks
from mdauto.workspace.workspace import Workspace

Edits = Mapping[str, Edit]  # by path


def kept_edits(workspace: Workspace, run: str, *, only_uncommitted: bool = False) -> Edits | None:
    """Return what a run itself wrote, or None if it did not land on this machine."""
    if not (kept := own_edits.read(workspace.journal.folder(run))):
        return None
    edits = {} if only_uncommitted else {path: Edit(*kept.added_and_removed(path)) for path in kept.lines}
    for page in kept.uncommitted:
        draft, other = Edit.between(page.base, page.new), edits.get(page.path, Edit(Counter(), Counter()))
        edits[page.path] = Edit(draft.added | other.added, draft.removed | other.removed)
    accepted = acceptance(workspace, run)
    return {path: without_typed(edit, accepted, path) for path, edit in edits.items()}


def acceptance(workspace: Workspace, run: str) -> Remarks:
    """Return the remarks with which a run was accepted. The lines that a person typed then are theirs."""
    return report.remarks_on(workspace, run, Decision.ACCEPTED)


def without_typed(edit: Edit, accepted: Remarks, path: str) -> Edit:
    if path not in accepted.typed:
        return edit
    is_typed = accepted.has_typed(path)
    return Edit(Counter({line: count for line, count in edit.added.items() if not is_typed(line)}), edit.removed)


def new_words(path: str, edits: Edits) -> Words:
    """Return the words that some edits bring to a page, and that come from no other."""
    if path not in edits:
        return Counter()
    return edits[path].gained - sum(words.moved_into(path, edits).values(), Counter())


def owns_commit(is_as_made: bool, kept: Callable[[], Edits | None]) -> bool:
    """Return whether all of a run's commit counts as the run's. A person may have amended their own words into it."""
    return is_as_made or kept() is None


class Change:
    """A change to one page. What it did to the others is read only if it is needed."""

    def __init__(self, page: PageChange, others: Callable[[], Iterable[PageChange]]) -> None:
        self.path, self.edit, self._others = page.path, Edit.between(page.base, page.new), others

    @cached_property
    def _edits(self) -> Edits:
        return {self.path: self.edit} | {page.path: Edit.between(page.base, page.new) for page in self._others()}

    @cached_property
    def moved_in(self) -> dict[str, Words]:
        """The words that came from other pages, by the page that they left."""
        return words.moved_into(self.path, self._edits)

    def earlier_form(self, line: bytes) -> tuple[str, bytes] | None:
        """Return the page and the line that an added line was moved or reflowed from, or None if it is new."""
        if (path := next((path for path, edit in self._edits.items() if line in edit.removed), None)) is not None:
            return path, line
        if not (said := words.in_order([line])):
            return None
        # Its words may be new to the page by count alone, since the change has used them elsewhere too.
        if self._new.keys() & said and not any(f" {' '.join(said)} " in text for text in self._removed_texts):
            return None
        shared = Counter(place for word in set(said) for place in self._removed_lines.get(word, ()))
        return shared.most_common(1)[0][0] if shared else None

    @cached_property
    def _new(self) -> Words:
        return self.edit.gained - sum(self.moved_in.values(), Counter())

    @cached_property
    def _removed_texts(self) -> list[str]:
        return [f" {' '.join(words.in_order(edit.removed))} " for edit in self._edits.values()]

    @cached_property
    def _removed_lines(self) -> dict[str, list[tuple[str, bytes]]]:
        """The removed lines that have each word."""
        found: dict[str, list[tuple[str, bytes]]] = {}
        for path, edit in self._edits.items():
            for line in edit.removed:
                for word in set(words.in_order([line])):
                    found.setdefault(word, []).append((path, line))
        return found
