"""Whether a part of a held run's changes, or an edited version, can stand without the rest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from mdauto import markup, text
from mdauto.errors import AutoError
from mdauto.run.judge import broken_links, words
from mdauto.wiki import graph, pages
from mdauto.wiki.graph import Edge, Graph
from mdauto.workspace.git import diff
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.workspace import Workspace

_Said = set[tuple[str, ...]]  # lines, as their words


def require_whole_moves(taken: Sequence[PageChange], left: Sequence[PageChange]) -> None:
    """Raise AutoError if text moves between a page that is taken and one that is left, so is lost or doubled."""
    lines = {page.path: _added_and_removed(page) for page in (*taken, *left)} if left else {}

    def moves(sources: Sequence[PageChange], targets: Sequence[PageChange]) -> Iterator[tuple[str, str]]:
        for source in sources:
            for target in targets:
                is_renamed = source.new is None and target.base is None and source.base == target.new
                if is_renamed or lines[source.path][1] & lines[target.path][0]:
                    yield markup.spelt(source.path), markup.spelt(target.path)

    for fate, found in (("lost", moves(taken, left)), ("on both pages", moves(left, taken))) if left else ():
        for source, target in found:
            message = f"The run moves text from {source} to {target}. With only one of them, it would be {fate}."
            raise AutoError(message, "Choose both, or neither.")


def _added_and_removed(page: PageChange) -> tuple[_Said, _Said]:
    """Return the lines by which a move is recognised. Pages share headings and properties by chance."""

    def said(content: bytes | None) -> _Said:
        header = set(diff.bare_lines(pages.raw_frontmatter(text.to_lf(content or b""))))
        lines = (line for line in diff.each_bare_line(content) if line not in header and not line.startswith(b"#"))
        return {tuple(words.in_order([line])) for line in lines} - {()}

    old, new = said(page.base), said(page.new)
    return new - old, old - new


def link_trouble(
    workspace: Workspace, run: str, taken: Sequence[PageChange], whole: Sequence[PageChange]
) -> tuple[str, str]:
    """Return the links that work with the whole proposal and not with this: those that work today, and the new ones."""
    repo, head = workspace.repo, workspace.repo.head().commit
    versions = Versions(repo, head)
    versions.load(page.path for page in whole)
    snapshot = Snapshot(repo, head, workspace.journal.folder(run) / "review")

    def graph_with(changes: Sequence[PageChange]) -> Graph:
        contents = {repo.full(page.path): _merged(page, versions) for page in changes}
        scans = {path: broken_links.scan(path, each) for path, each in contents.items() if each is not None}
        return start.graph_with(scans, without=contents.keys() - scans.keys())

    try:
        start = broken_links.Start(workspace, snapshot)
        today, with_part, with_all = graph_with([]), graph_with(taken), graph_with(whole)
        anyway = {edge[:2] for edge in graph.broken_by(today, with_all)}
        broken = [edge for edge in graph.broken_by(today, with_part) if edge[:2] not in anyway]
        dead = [edge for edge in graph.broken_by(with_all, with_part) if edge[:2] not in {each[:2] for each in broken}]
        sources = {repo.full(page.path) for page in taken}
        return _listed(workspace, broken), _listed(workspace, [edge for edge in dead if edge.source in sources])
    finally:
        snapshot.discard()


def _merged(page: PageChange, versions: Versions) -> bytes | None:
    with suppress(Conflict):
        return merge(*page[:3], versions[page.path].working)
    return page.new


def _listed(workspace: Workspace, edges: Sequence[Edge]) -> str:
    named = (f"{graph.spelt(edge.link)} in {workspace.repo.relative(edge.source)}" for edge in edges)
    return markup.some(list(dict.fromkeys(map(markup.spelt, named))))
