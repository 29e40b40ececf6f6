"""Deciding, just before a run lands, what of it must stay on this machine."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain

from mdauto import files
from mdauto.contract.targets import is_glob
from mdauto.integrations.agents import tool_calls
from mdauto.run import report
from mdauto.run.private import exposure, phrases
from mdauto.run.private.exposure import Exposure, Passages
from mdauto.run.private.phrases import Text
from mdauto.run.private.published import COMMITS, IGNORED, MESSAGE, RUN, Consent, Published
from mdauto.run.run import PREVIOUS, Run
from mdauto.vocabulary import Decision
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.journal import STEPS
from mdauto.workspace.landing.edits import Merge
from mdauto.workspace.landing.rebase import rebase
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange, Withheld

_UNKNOWN = f"{RUN}unknown"  # no run has this id, so the text never counts as published


def screen(run: Run) -> None:
    """Set the outcome's `withheld`, from what the run repeats, moves and has read of the private text that it saw."""
    seen = exposure.read(run) or Exposure({}, [], ["unknown"])
    run.outcome.withheld = _Screening(run, seen).verdict()


class _Screening:
    def __init__(self, run: Run, seen: Exposure) -> None:
        self._run, self._outcome, self._earlier = run, run.outcome, seen.earlier
        workspace, contract = run.workspace, run.contract
        consent = Consent(workspace, contract, seen.quotable)
        given = [contract.title, contract.body, *contract.commands, *self._last_public_report()]
        self._published = Published(workspace, consent, seen.quotable, given)
        self._opened = _opened_by(run)
        self._shown = seen.passages
        if contract.is_unconfined:
            self._shown |= exposure.ignored_files(workspace, consent, self._opened)
        self._private = {origin: list(passages) for origin, passages in self._shown.items()}
        self._causes: Passages = {}
        self._has_read = False  # then any of its words may be about the text

    def _last_public_report(self) -> Iterator[str]:
        """Yield the last committed report, whose turns of phrase an automation is likely to use again."""
        workspace = self._run.workspace
        last = workspace.history.landed(slug=self._run.receipt.slug, limit=20) if self._earlier else []
        yield from [report.of_run(workspace, run) for run in last if run.completed and not run.bare][:1]

    def verdict(self) -> Withheld | None:
        receipt, outcome = self._run.receipt, self._outcome
        self._take_in_earlier_runs()
        self._take_in_reading()
        if MESSAGE in self._private:
            self._causes[MESSAGE], self._has_read = self._private.pop(MESSAGE), True
        said = [outcome.report, outcome.json_report, outcome.notes, receipt.summary, receipt.metrics, receipt.refused]
        attached = chain(outcome.attachments, map(phrases.text_of, outcome.attachments.values()))
        logged = _added_by([outcome.details] if outcome.details else [])
        self._repeats(chain(phrases.strings_in(said), attached, logged))
        self._take_in_pages()
        fields = ["because"] if self._repeats([receipt.because or ""]) else []
        is_bare = bool(self._causes)
        # The author's own `approval: auto` lets pages land from a message, which else is held for review.
        holds = bool(self._causes.keys() - {MESSAGE})
        # A memory is carried from run to run, so by itself it must not hold every later one.
        memory = [*phrases.strings_in(receipt.memory)]
        if receipt.memory is not None and (self._repeats(memory) or MESSAGE in self._causes):
            fields.append("memory")
        if not self._causes:
            return None
        return Withheld(
            causes=self._causes,
            named=[_name_of(origin) for origin in self._causes],
            has_read=self._has_read,
            is_bare=is_bare,
            holds=holds,
            only_message=set(self._causes) == {MESSAGE},
            fields=fields,
        )

    def _blame(self, origin: str, passages: Iterable[str]) -> None:
        self._causes[origin] = list(dict.fromkeys([*self._causes.get(origin, ()), *passages]))

    def _repeats(self, texts: Iterable[str], among: Passages | None = None) -> bool:
        """Return whether these texts repeat private text, which then is among the causes."""
        text, repeats, among = Text(texts), False, self._private if among is None else among
        if not text.vocabulary:
            return False
        suspects = {origin: phrases.of(passages, text.vocabulary) for origin, passages in among.items()}
        found = text.having(set().union(*suspects.values()))
        for origin, wanted in suspects.items():
            if private := self._published.lacks(origin, wanted & found):
                self._blame(origin, map(" ".join, sorted(private)))
                repeats = True
        return repeats

    def _take_in_earlier_runs(self) -> None:
        """Count as private what earlier runs handed to this one from their local copies."""
        run, workspace = self._run, self._run.workspace
        for earlier in self._earlier:
            origin, kept = RUN + earlier, report.kept(workspace, earlier)
            if origin == _UNKNOWN:
                self._blame(origin, [])
            if not kept or self._published.is_released(earlier, kept.withheld):
                continue
            if not self._published.still_hides(kept.withheld):
                continue
            for source, passages in kept.withheld["causes"].items():
                self._private.setdefault(origin if source == MESSAGE else source, []).extend(passages)
            if not kept.withheld["has_read"]:
                continue
            memory = kept.receipt.memory if "memory" in kept.withheld["fields"] else None
            self._private.setdefault(origin, []).extend([report.split(kept.body)[1], *phrases.strings_in(memory)])
            if run.receipt.session and run.receipt.session == kept.receipt.session:
                self._blame(origin, [])  # the conversation still has all that it read
                self._has_read = True
            elif self._was_opened(PREVIOUS) and Decision.ACCEPTED not in workspace.history.decisions(earlier):
                self._blame(origin, [])  # at second hand, which is not passed on: every run reads the last report

    def _was_opened(self, path: str) -> bool:
        # A name may be absolute, or relative to wherever a shell had gone.
        return any(
            f"/{name}".endswith(f"/{path}")
            or path.endswith(f"/{name}")
            or (is_glob(name) and name.count("/") == path.count("/") and fnmatchcase(path, name))
            for name in self._opened
        )

    def _take_in_reading(self) -> None:
        changed = {page.path for page in self._outcome.pages}
        unread = Passages()
        for origin, passages in self._shown.items():
            path = origin.removeprefix(IGNORED)
            if origin == MESSAGE or origin.startswith(RUN) or path in changed:
                continue
            if not self._was_opened(path):
                unread[origin] = passages
            elif self._published.lacks(origin, phrases.of(passages)):
                self._blame(origin, passages)
                self._has_read = True
        if unread and self._repeats(_found_by(self._run), unread):
            self._has_read = True

    def _take_in_pages(self) -> None:
        """Look at the lines that would be committed. A change that stays on disk publishes nothing."""
        pages, repo = self._outcome.pages, self._run.workspace.repo
        committed: Sequence[PageChange | Merge] = pages
        moved = ""
        if any(page.private for page in pages):
            try:
                committed = rebase(Versions(repo, repo.head().commit), pages).committed
            except Conflict:  # then any of it may be committed later, but for a draft's lines that only move
                moved = "\n".join(_added_by(Merge(page.path, page.new, page.base) for page in pages if page.private))
        going = phrases.added(moved, "\n".join(_added_by(committed))) if moved else _added_by(committed)
        self._repeats([*going, *(page.path for page in committed if page.base is None)])
        if not going:
            return
        # A private line that goes from its page, as other words are committed, may have moved in those words.
        staying = Text(phrases.added("\n".join(going), "\n".join(_added_by(pages)))).vocabulary
        for page in pages:
            if page.path in self._shown:
                private = {line.strip() for passage in self._shown[page.path] for line in passage.splitlines()}
                removed = "\n".join(phrases.added(phrases.text_of(page.new), phrases.text_of(page.base)))
                gone = [line for line in removed.splitlines() if line.strip() in private and _is_gone(line, staying)]
                if self._published.lacks(page.path, phrases.of(gone)):
                    self._blame(page.path, gone)
                    self._has_read = True


def _added_by(changes: Iterable[PageChange | Merge]) -> list[str]:
    return [each for page in changes for each in phrases.added(phrases.text_of(page.base), phrases.text_of(page.new))]


def _is_gone(line: str, staying: set[str]) -> bool:
    words = phrases.words_of(line)
    return 2 * sum(word in staying for word in words) < len(words)


def _opened_by(run: Run) -> list[str]:
    """Return the names of the files that the agent's steps, or its judge's, asked for."""
    names: set[str] = set()
    for line in (files.read(run.folder / STEPS) or b"").splitlines():
        with suppress(ValueError, TypeError, AttributeError):  # a killed runner may have left half a line
            names.update(map(posixpath.normpath, json.loads(line).get("reads", ())))
    return sorted(names)


def _found_by(run: Run) -> Iterator[str]:
    """Yield what searches and commands showed the agent, or its judge, of files that they may not name."""
    for transcript in run.folder.glob("[0-9][0-9]-*.out"):
        for call in tool_calls.in_file(transcript):
            if call.kind in ("read", "shell"):
                yield call.returned


def _name_of(origin: str) -> str:
    if origin.startswith(RUN):
        return f"the run {origin.removeprefix(RUN)}"
    return {COMMITS: "unpushed commits", MESSAGE: "a message"}.get(origin) or origin.removeprefix(IGNORED)
