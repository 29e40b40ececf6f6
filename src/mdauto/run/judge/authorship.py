"""Which of a page's words runs wrote. Words that a run only moved or reflowed stay their author's.

What this machine kept of the automation's last landings answers first. It is quick, and it covers what history cannot
tell: uncommitted text, a squash and a shallow clone.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from mdauto.run.judge import words
from mdauto.run.judge.words import Edit, Words
from mdauto.run.run import Run
from mdauto.vocabulary import Decision, Reason, Status
from mdauto.workspace.landing import own_edits
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange

_REMEMBERED_RUNS = 100
Edits = Mapping[str, Edit]  # by path


class Authorship:
    """Answers for the pages as one run found them. It reads nothing until it is asked."""

    def __init__(self, run: Run) -> None:
        self._run, self._workspace = run, run.workspace

    def drafted(self, page: PageChange) -> Words:
        versions = Versions(self._workspace.repo, self._run.outcome.base_commit, on_disk=False)
        draft = Edit.between(versions[page.path].committed.content, page.base)
        return draft.gained - self._remembered(page.path, draft.added)

    def written_by_runs(self, page: PageChange, lost: Words, enough: float) -> Words:
        found = lost & self._remembered(page.path, Edit.between(page.base, page.new).removed)
        if words.size(found) < enough and (commit := self._run.outcome.base_commit):
            committed = lost - found - (self.drafted(page) if page.private else Counter())
            found += self._trace(page.path, commit, committed, enough - words.size(found))
        return found

    def _remembered(self, path: str, lines: words.Lines) -> Words:
        """Return the words that the automation's last runs wrote in these lines of a page."""
        found: Words = Counter()
        lines = lines.copy()
        for edits in self._recent:
            if path in edits and (own := edits[path].added & lines):
                lines.subtract(own)
                found.update(words.of(own) & _new_words(path, edits))
        return found

    @cached_property
    def _recent(self) -> list[Edits]:
        run = self._run
        waiting = filter(None, map(self._workspace.journal.read, run.outcome.builds_on))
        pending: list[Edits] = [
            {page.path: Edit.between(page.base, page.new) for page in outcome.pages}
            for outcome in waiting
            if outcome.receipt.status == Status.PROMOTED
        ]
        landed = self._workspace.history.landed(slug=run.contract.slug, limit=_REMEMBERED_RUNS)
        return [*pending, *filter(None, (self._kept(receipt.run) for receipt in landed))]

    def _kept(self, run: str) -> Edits | None:
        if not (kept := own_edits.read(self._workspace.journal.folder(run))):
            return None
        edits = {path: Edit(*kept.added_and_removed(path)) for path in kept.lines}
        for page in kept.uncommitted:
            draft, other = Edit.between(page.base, page.new), edits.get(page.path, Edit(Counter(), Counter()))
            edits[page.path] = Edit(draft.added | other.added, draft.removed | other.removed)
        return edits

    def _was_changed_elsewhere(self, path: str) -> bool:
        """Return whether the automation changed the page in a run whose edits are not kept on this machine."""
        return any(
            (path in run.changed or (run.reason, run.decision) == (Reason.SHRINK, Decision.ACCEPTED))
            and not self._kept(run.run)
            for run in self._workspace.history.landed(slug=self._run.contract.slug, limit=_REMEMBERED_RUNS)
        )

    def _trace(self, path: str, commit: str, wanted: Words, enough: float) -> Words:
        """Return those of a committed page's words that runs wrote, going back to the commit that brought each."""
        found: Words = Counter()
        places = [(path, commit, wanted)]
        while places:
            for own in self._trace_one(*places.pop(), places):
                found.update(own)
                if (enough := enough - words.size(own)) <= 0:
                    return found
        return found

    def _trace_one(self, path: str, start: str, wanted: Words, places: list[tuple[str, str, Words]]) -> Iterator[Words]:
        """Yield what runs wrote in one page, and add to `places` the words that came from others."""
        from mdauto.workspace.git import page_log  # GitPython, which a plain run does without

        for commit in page_log.of(self._workspace.repo, path, start):
            edit = Edit.between(commit.old, commit.new)
            if commit.is_edge:
                if self._was_changed_elsewhere(path):
                    yield edit.gained & wanted
                return
            # An undo only puts back words, whose author is further down.
            if commit.is_undo or not (brought := edit.gained & wanted):
                continue
            wanted.subtract(brought)
            edits = {other.path: Edit.between(other.base, other.new) for other in commit.other_pages()} | {path: edit}
            for source, moved in words.moved_into(path, edits).items():
                places.append((source, commit.parent, moved & brought))
                brought -= moved
            if commit.run:
                # A person may have amended their own words into the commit.
                kept = None if commit.is_as_made else self._kept(commit.run)
                yield brought if kept is None else brought & _new_words(path, kept)
            if not wanted.total():
                return


def _new_words(path: str, edits: Edits) -> Words:
    if path not in edits:
        return Counter()
    return edits[path].gained - sum(words.moved_into(path, edits).values(), Counter())
