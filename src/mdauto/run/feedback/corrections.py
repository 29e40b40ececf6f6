"""A person's later commits that change or remove lines which an automation wrote."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mdauto.run.feedback import patches
from mdauto.run.feedback.model import MAX_PAGES, Page, shown
from mdauto.run.feedback.patches import Hunk
from mdauto.vocabulary import Decision
from mdauto.workspace.db import run_index
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.record import trailers
from mdauto.workspace.record.receipt import Receipt, Remarks
from mdauto.workspace.workspace import Workspace

_RUNS, _PATHS, _COMMITS, _CORRECTING_COMMITS = 50, 500, 300, 20
_OURS = f"%(trailers:key={trailers.RUN},key={trailers.DECISION},key={trailers.UPKEEP},valueonly,separator=%x20)"
_LIST_MARKS = re.compile(rb"^(?:\s*(?:>|(?:[-*+]|\d+[.)])\s|\[.\]\s))+")


class _Found(NamedTuple):
    run: str
    hunk: Hunk
    own: list[bytes]  # those of the removed lines that the run wrote


def of(workspace: Workspace, slug: str, head: str) -> list[dict[str, Any]]:
    """Return the `run`, `at` and `pages` of each correction to what the last runs wrote, newest first."""
    database, runs = workspace.database, workspace.history.landed(Kind.CHANGED_PAGES, slug=slug, limit=_RUNS)
    read, known = run_index.LAST_READ.get(database), run_index.CORRECTIONS.get(database, slug)
    if not (runs and read):
        return []
    if not known or known["last_read"] != read["commit"]:
        search = _Search(workspace, runs, head)
        found = known["found"] if known and search.has_no_news_since(known["commit"]) else search.corrections()
        known = run_index.Corrections(last_read=read["commit"], commit=head, found=found)
        run_index.CORRECTIONS.set(database, known, slug)
    recent = {run.run for run in runs}
    return [each for each in known["found"] if each["run"] in recent]


class _Search:
    def __init__(self, workspace: Workspace, runs: Sequence[Receipt], head: str) -> None:
        repo = workspace.repo
        self._repo, self._head = repo, head
        self._git = repo.git.using(*patches.SETTINGS)
        self._range = (head, "--not", f"{runs[-1].commit}^@")
        records = workspace.history.decision_records(*(run.run for run in runs))
        accepted = {each.run: each.remarks for each in records if each.decision == Decision.ACCEPTED}
        self._runs = {run.run: accepted.get(run.run, Remarks(changed=run.changed)) for run in runs}
        changed = dict.fromkeys(path for each in self._runs.values() for path in each.changed)
        paths = [path for path in changed if path != workspace.index_path][:_PATHS]
        self._names = self._renamed([path for path in paths if not (repo.root / path).exists()])
        self._paths = [*paths, *self._names.values()]

    def _log(self, paths: Sequence[str], *args: str) -> bytes:
        return self._git.run("log", "--no-merges", *args, "--", *map(self._repo.full, paths)) if paths else b""

    def _renamed(self, gone: list[str]) -> dict[str, str]:
        flags = (
            "-z",
            "--full-diff",
            "--find-renames",
            "--diff-filter=R",
            "--name-status",
            "--no-relative",
            "--format=",
        )
        records = [each for each in os.fsdecode(self._log(gone, *flags, *self._range)).split("\0") if each.strip()]
        names = dict(zip(*(map(self._repo.relative, records[at::3]) for at in (1, 2)), strict=True))
        return {old: names[old] for old in gone if old in names and not names[old].startswith("../")}

    def has_no_news_since(self, commit: str) -> bool:
        """Return whether the branch has only gained commits since, and no person's among them changes these pages."""
        with suppress(GitError):  # it was rewritten, and collected
            listed = self._log(self._paths, "--left-right", f"--format=%m{_OURS}", f"{commit}...{self._head}")
            return all(line.startswith(b">") and line[1:] for line in listed.splitlines())
        return False

    def corrections(self) -> list[dict[str, Any]]:
        if all(self._log(self._paths, f"-{_COMMITS}", f"--format={_OURS}", *self._range).splitlines()):
            return []
        entries = []
        for (commit, at), found in list(self._candidates().items())[::-1][:_CORRECTING_COMMITS]:
            whole = patches.hunks_in(self._repo, self._git.run("diff-tree", "-r", *patches.FLAGS, commit))
            elsewhere = {_said([line]) for hunk in whole for line in hunk.added}
            by_run: dict[str, dict[str, tuple[list[bytes], list[bytes]]]] = defaultdict(dict)
            for run, hunk, own in found:
                if lost := [line for line in own if _said([line]) not in elsewhere]:
                    before, after = by_run[run].setdefault(hunk.path, ([], []))
                    same = {_said([line]) for line in hunk.removed}
                    before += lost
                    after += [line for line in hunk.added if _said([line]) not in same]
            for run, pages in by_run.items():
                listed = [Page(path, "corrected", shown(old), [], shown(new)) for path, (old, new) in pages.items()]
                entries.append({"run": run, "at": at, "pages": listed[:MAX_PAGES]})
        return entries

    def _candidates(self) -> dict[tuple[str, str], list[_Found]]:
        """Return the runs' lines that each person's commit takes from their place, oldest first."""
        authors: dict[tuple[str, bytes], str] = {}
        found: dict[tuple[str, str], list[_Found]] = defaultdict(list)
        for commit, at, marks, is_undo, hunks in self._commits():
            for hunk in hunks:
                name, by_run = self._names.get(hunk.path, hunk.path), defaultdict(list)
                if not marks and _said(hunk.removed) != _said(hunk.added):
                    for line in hunk.removed:
                        by_run[authors.get((name, line))].append(line)
                    for run, own in by_run.items():
                        if run:
                            found[commit, at].append(_Found(run, hunk, own))
                elif marks in self._runs and not is_undo:
                    is_typed = self._runs[marks].has_typed(hunk.path)
                    authors |= {(name, line): marks for line in hunk.added if not is_typed(line)}
        return found

    def _commits(self) -> Iterator[tuple[str, str, str, bool, Iterator[Hunk]]]:
        filtered = Conversions(self._repo, self._paths).filtered
        flags = (f"-{_COMMITS}", "--reverse", "--topo-order", f"--format=commit %H%x09%aI%x09{_OURS}%x09%s")
        printed = self._log(
            [path for path in self._paths if path not in filtered], *flags, *patches.FLAGS, *self._range
        )
        for piece in re.split(rb"(?m)^commit ", printed)[1:]:
            commit, at, marks, subject = piece.partition(b"\n")[0].decode(errors="replace").split("\t", 3)
            yield commit, at, marks, subject.endswith(f"{Decision.UNDONE} {marks}"), patches.hunks_in(self._repo, piece)


def _said(lines: Sequence[bytes]) -> bytes:
    """Return the words of some lines. Ticking a task, or wrapping a paragraph anew, corrects nothing."""
    return b" ".join(word for line in lines for word in _LIST_MARKS.sub(b"", line).split())
