"""Which of the words that a page loses runs wrote, by the rule in `provenance`.

What this machine kept of the automation's last landings answers first. It is quick, and it covers what history cannot
tell: uncommitted text, a squash and a shallow clone.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property, partial

from mdauto.run.judge import provenance, words
from mdauto.run.judge.provenance import Change, Edits
from mdauto.run.judge.words import Edit, Words
from mdauto.run.run import Run
from mdauto.vocabulary import Decision, Reason, Status
from mdauto.workspace.git import diff
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange

_REMEMBERED_RUNS = 100


class Authorship:
    """Answers for the pages as one run found them. It reads nothing until it is asked."""

    def __init__(self, run: Run) -> None:
        self._run, self._workspace = run, run.workspace

    def drafted(self, page: PageChange) -> Words:
        draft = Edit.between(self._committed(page.path), page.base)
        return draft.gained - self._remembered(page.path, draft.added)

    def noted(self, page: PageChange) -> Words:
        hunks = diff.hunks(diff.bare_lines(self._committed(page.path)), diff.bare_lines(page.base))
        added = [line for start, end, lines in hunks for line in lines[end - start :]]
        return self.drafted(page) & words.of(words.lines_of(b"\n".join(added)))

    def _committed(self, path: str) -> bytes | None:
        return Versions(self._workspace.repo, self._run.outcome.base_commit, on_disk=False)[path].committed.content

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
                found.update(words.of(own) & provenance.new_words(path, edits))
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
        return provenance.kept_edits(self._workspace, run)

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
            change = Change(PageChange(path, commit.old, commit.new), commit.other_pages)
            edit = change.edit
            if commit.is_edge:
                if self._was_changed_elsewhere(path):
                    yield edit.gained & wanted
                return
            # An undo only puts back words, whose author is further down.
            if commit.is_undo or not (brought := edit.gained & wanted):
                continue
            wanted.subtract(brought)
            for source, moved in change.moved_in.items():
                places.append((source, commit.parent, moved & brought))
                brought -= moved
            if commit.run:
                kept = cache(partial(self._kept, commit.run))
                is_whole = provenance.owns_commit(commit.is_as_made, kept)
                own = provenance.without_typed(edit, provenance.acceptance(self._workspace, commit.run), path).gained
                yield brought & own if is_whole else brought & provenance.new_words(path, kept() or {})
            if not wanted.total():
                return
