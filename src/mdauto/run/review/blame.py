"""`auto blame`: leading each line of a page back to the run that wrote it, and to what that run read."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import chain, pairwise
from typing import NamedTuple

from mdauto import files, limits, markup
from mdauto.errors import AutoError
from mdauto.run import marks
from mdauto.run.judge import provenance
from mdauto.run.judge.provenance import Change
from mdauto.vocabulary import Decision, Status
from mdauto.wiki import pages
from mdauto.wiki.resolving import Resolver
from mdauto.workspace.git import commits, diff, page_log
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Line(NamedTuple):
    """One line of a page. `run` and `slug` are None for a person's."""

    line: int
    text: str
    run: str | None
    slug: str | None
    sources: list[str]
    unsourced: list[str]


Wanted = dict[bytes, list[list[int]]]  # by what a line said at some time: for each such line, its parts' numbers now


def blame(workspace: Workspace, page: str) -> list[Line]:
    """Return who wrote each line of a page as it is on disk. `page` is relative to the workspace."""
    return of_content(workspace, *_read(workspace, page))


def of_content(workspace: Workspace, path: str, content: bytes) -> list[Line]:
    """Return who wrote each line of this version of a page."""
    if b"\0" in content or len(content) > limits.PAGE_BYTES:
        raise AutoError(f"{markup.spelt(path)} is not UTF-8 text, or is too large for a page.")
    lines = diff.bare_lines(content)
    found = [Line(number, markup.decode(line), None, None, [], []) for number, line in enumerate(lines, 1)]
    for (run, written_to), written in _Tracing(workspace, lines).runs(path, content).items():
        receipt = next(iter(workspace.history.anywhere(run=run, limit=1)), None)
        kept, unsourced = marks.of_run(workspace, receipt) if receipt else marks.Kept([], []), defaultdict(list)
        for mark in kept.marks:
            if (
                mark.path == written_to
                and mark.source is None
                and (place := marks.place_of(mark, written, exactly=True))
            ):
                unsourced[place].append(mark.text)
        for number in written:
            slug = receipt.slug if receipt else None
            found[number - 1] = found[number - 1]._replace(
                run=run, slug=slug, sources=kept.read, unsourced=unsourced[number]
            )
    return found


def _read(workspace: Workspace, page: str) -> tuple[str, bytes]:
    root, name = workspace.root.resolve(), markup.spelt(page)
    for candidate in chain(
        (page, f"{page}.md", workspace.in_wiki(page), workspace.in_wiki(f"{page}.md")), _by_name(workspace, page)
    ):
        file = (root / candidate).resolve() if markup.is_plain_name(candidate) else root
        if file.is_relative_to(root) and ".git" not in file.relative_to(root).parts and files.is_regular(file):
            return file.relative_to(root).as_posix(), files.read_regular(file, limits.PAGE_BYTES + 1) or b""
    example = posixpath.normpath(workspace.in_wiki("topic.md"))
    raise AutoError(f"There is no page {name} in this workspace.", f"Give its path, such as {example}.")


def _by_name(workspace: Workspace, name: str) -> Iterator[str]:
    """Yield the page that a wikilink with this name leads to."""
    listed = workspace.repo.git.using(folder=workspace.root).records("ls-files", "-z", "--", workspace.wiki)
    yield from Resolver(listed, [workspace.wiki, "."]).by_name("", name)[:1]


class _Tracing:
    """Follows a page's lines back through the changes that brought them."""

    def __init__(self, workspace: Workspace, lines: Sequence[bytes]) -> None:
        self._workspace, self._lines = workspace, lines
        self._kept = cache(partial(provenance.kept_edits, workspace))
        self._typed = cache(lambda run, path: provenance.acceptance(workspace, run).has_typed(path))
        self._written: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        self._places: list[tuple[str, str, Wanted]] = []

    def runs(self, path: str, content: bytes) -> dict[tuple[str, str], dict[int, str]]:
        """Return the lines that runs wrote, with their numbers, by the run and by the page that it wrote them to."""
        repo, wanted = self._workspace.repo, Wanted()
        for number, line in enumerate(self._lines, 1):
            wanted.setdefault(line, []).append([number])
        head = repo.head().commit or ""
        draft = PageChange(path, commits.files_at(repo, head or None, [path]).get(path), content)
        self._take(wanted, draft, Change(draft, lambda: self._other_drafts(head, path)), head, None)
        self._places.append((path, head, wanted))
        while head and self._places:
            self._follow(*self._places.pop())
        return self._written

    def _other_drafts(self, head: str, path: str) -> Iterator[PageChange]:
        repo, flags = self._workspace.repo, ("-z", "--name-only", "--no-renames", "--no-relative", "--diff-filter=DM")
        names = map(repo.relative, repo.git.records("diff-index", *flags, head, "--")) if head else ()
        for name, old in commits.files_at(
            repo, head or None, [n for n in names if n != path and pages.is_page(n)]
        ).items():
            yield PageChange(name, old, files.read_regular(repo.root / name, limits.PAGE_BYTES))

    def _follow(self, path: str, start: str, wanted: Wanted) -> None:
        for commit in page_log.of(self._workspace.repo, path, start):
            if not any(wanted.values()):
                return
            if not commit.is_undo:
                page = PageChange(path, commit.old, commit.new)
                self._take(wanted, page, Change(page, commit.other_pages), commit.parent, commit)

    def _take(
        self, wanted: Wanted, page: PageChange, change: Change, parent: str, commit: page_log.Commit | None
    ) -> None:
        """Take the lines that a change added out of `wanted`, and name their run or the place to look next."""
        new_pairs = set(pairwise(diff.bare_lines(page.new))) - set(pairwise(diff.bare_lines(page.base)))
        earlier: dict[str, Wanted] = defaultdict(dict)
        for line, count in change.edit.added.items():
            if not (numbers := wanted.get(line)):
                continue
            # Of lines that are alike, it added those with a new neighbour, and else the last.
            numbers.sort(key=lambda parts: (len(new_pairs & self._pairs_around(parts[0])), parts))
            taken, wanted[line] = numbers[-count:], numbers[:-count]
            if form := change.earlier_form(line):
                groups = earlier[form[0]].setdefault(form[1], [])
                groups += taken
                if form[1] != line:  # the parts of a reflowed line were one
                    groups[:] = [list(chain(*groups))]
            elif run := self._author(line, page.path, commit):
                self._written[run, page.path] |= {n: markup.decode(self._lines[n - 1]) for n in chain(*taken)}
        for line, numbers in earlier.pop(page.path, {}).items():
            wanted.setdefault(line, []).extend(numbers)
        self._places += [(path, parent, lines) for path, lines in earlier.items()]

    def _pairs_around(self, number: int) -> set[tuple[bytes, bytes]]:
        return set(pairwise(self._lines[max(number - 2, 0) : number + 1]))

    def _author(self, line: bytes, path: str, commit: page_log.Commit | None) -> str | None:
        if commit and commit.run and not commit.is_edge and self._is_whole(commit):
            return None if self._typed(commit.run, path)(line) else commit.run
        # Amended, squashed, or left in a draft that a person may have committed since.
        within = [(run, self._kept(run)) for run in self._runs_by_commit.get(commit.oid, ())] if commit else []
        drafts = self._in_drafts if line.strip() else []
        return next(
            (run for run, edits in (*within, *drafts) if edits and path in edits and line in edits[path].added), None
        )

    def _is_whole(self, commit: page_log.Commit) -> bool:
        return provenance.owns_commit(commit.is_as_made, lambda: self._kept(commit.run or ""))

    @cached_property
    def _runs_by_commit(self) -> dict[str | None, list[str]]:
        """The runs whose changes each commit holds, newest first."""
        found = defaultdict(list)
        for record in reversed(self._workspace.history.in_order()):
            if (
                record.status == Status.PROMOTED
                if isinstance(record, Receipt)
                else record.decision == Decision.ACCEPTED
            ):
                found[record.commit].append(record.run)
        return found

    @cached_property
    def _in_drafts(self) -> list[tuple[str, provenance.Edits]]:
        """The edits that runs left uncommitted, newest first."""
        landed = self._workspace.history.landed()
        runs = [
            run.run for run in landed if run.decision == Decision.ACCEPTED or (run.uncommitted and not run.decision)
        ]
        return [(run, edits) for run in runs if (edits := self._kept(run, only_uncommitted=True))]
