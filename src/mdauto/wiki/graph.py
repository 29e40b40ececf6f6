"""The link graph: which files are the wiki's pages, and where each of their links leads."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from mdauto.contract.targets import INSTRUCTION_FILES, fold
from mdauto.wiki import anchors, links
from mdauto.wiki.links import Link, Scan
from mdauto.wiki.pages import is_log
from mdauto.wiki.resolving import Resolver, is_inside, join, literal_path

_WORKSPACE_FOLDERS = ("automations", "outputs", "scripts")

Reader = Callable[[list[str]], Mapping[str, Scan]]  # leaves out the files that it cannot read


class Layout(NamedTuple):
    """Where things are, from the repository's root."""

    workspace: str
    wiki: str
    index_path: str
    log_path: str
    tasks: Collection[str] = ()  # the names of the built-in tasks
    opaque: Collection[str] = ()  # symlinks and submodules, which are never looked into

    def may_be_page(self, path: str) -> bool:
        """Return whether a file is a page or canvas of the wiki, as far as its name tells."""
        if is_log(path, self.log_path) or not links.is_scanned(path) or not is_inside(path, self.wiki):
            return path == self.index_path
        inside = path.removeprefix(f"{self.wiki}/")
        if self.wiki == self.workspace and inside.partition("/")[0] in _WORKSPACE_FOLDERS:
            return False
        name = inside.rpartition("/")[2]
        is_instruction = name[:-3].isupper() and name.lower() in INSTRUCTION_FILES
        return not is_instruction and "/." not in f"/{inside}"


class Edge(NamedTuple):
    source: str
    link: Link
    targets: list[str]  # the file that it opens, then the others that its name fits; empty if it leads nowhere
    works: bool


class Graph:
    """The links among some files, which are read only when they are needed."""

    def __init__(self, layout: Layout, paths: Iterable[str], read: Reader) -> None:
        self.layout = layout
        self._outputs = join(layout.workspace, "outputs")
        self.paths = {path for path in paths if not path.startswith(f"{self._outputs}/")} | {
            layout.index_path,
            layout.log_path,
        }
        self._read = read
        self._scans: dict[str, Scan | None] = {}
        self._anchors: dict[str, set[str]] = {}
        marks = {join(path.partition(".obsidian/")[0]) for path in self.paths if "/.obsidian/" in f"/{path}"}
        vaults = sorted((folder for folder in marks if is_inside(layout.wiki, folder)), key=len, reverse=True)
        self._is_obsidian = bool(vaults)
        roots = [*vaults[:1], layout.wiki, *(vaults[1:] if vaults else [layout.workspace])]
        self._resolver = Resolver(self.paths, roots, is_closed=self._is_obsidian)

    @cached_property
    def pages(self) -> dict[str, Scan]:
        """The pages and canvases whose links count, which leaves out the log and what built-in tasks wrote."""
        return self.pages_among(filter(self.layout.may_be_page, self.paths))

    def pages_among(self, paths: Iterable[str]) -> dict[str, Scan]:
        """Return those of these files that are in `pages`, without reading the rest."""
        names = sorted(paths)
        self._load(names)
        return {path: found for path in names if (found := self._scans[path])}

    def scan(self, path: str) -> Scan | None:
        """Return what a file holds, unless it is not markdown, is out of sight, or is the runner's."""
        if path not in self._scans:
            self._load([path])
        return self._scans[path]

    def _load(self, paths: list[str]) -> None:
        missing = [path for path in paths if path not in self._scans]
        wanted = [
            path for path in missing if links.is_scanned(path) and path != self.layout.log_path and path in self.paths
        ]
        self._scans |= dict.fromkeys(missing)
        for path, found in self._read(wanted).items() if wanted else ():
            if not (found.generated_by in self.layout.tasks or found.generated_by.startswith("scripts/")):
                self._scans[path] = found

    def edges(self, source: str) -> Iterator[Edge]:
        found = self.scan(source)
        return (self.follow(source, link) for link in (found.links if found else ()))

    def follow(self, source: str, link: Link) -> Edge:
        target, anchor, is_wikilink = link
        targets = self._resolve(source, target, is_wikilink) if target else [source]
        works = bool(targets) and (not anchor or self._has_anchor(targets[0], anchor))
        return Edge(source, (target, anchor, is_wikilink), targets, works)

    def _resolve(self, source: str, target: str, is_wikilink: bool) -> list[str]:
        by_name, by_path = self._resolver.by_name, self._resolver.by_path
        if is_wikilink:
            found = by_name(source, target)
        elif self._is_obsidian:
            found = by_name(source, target) or by_path(source, target)
        else:
            is_all_notes = self.layout.wiki == self.layout.workspace
            found = by_path(source, target) or (by_name(source, target) if is_all_notes else [])
        if found:
            return found
        # Obsidian only suggests by alias, where Foam and Quartz follow one.
        if is_wikilink and not self._is_obsidian and (page := self._aliases.get(fold(target))):
            return [page]
        # Whether these exist cannot be told from here. Outside the repository, ../../issues is on GitHub.
        literal = above = literal_path(source, target)
        while above and above not in self.layout.opaque and above not in ("..", self._outputs):
            above = posixpath.dirname(above)
        return [literal] if above else []

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return {fold(alias): path for path, page in self.pages.items() for alias in page.aliases}

    def _has_anchor(self, path: str, anchor: str) -> bool:
        if path.endswith(links.CANVAS) or not (found := self.scan(path)):
            return True
        if anchors.is_plain_heading(anchor, found):
            return True
        if path not in self._anchors:
            self._anchors[path] = anchors.offered(found)
        return anchors.is_among(anchor, self._anchors[path])


def broken_by(before: Graph, after: Graph) -> list[Edge]:
    """Return the links that a change leaves standing and breaks, each as it led before. A page may have moved.

    A link also breaks if another file of the same name takes it over.
    """
    gone = [path for path in before.pages if path not in after.paths]
    moved = {edge.link: edge for path in gone for edge in before.edges(path) if edge.works}
    contested = set(map(name_of, before.paths ^ after.paths))

    def is_taken_over(old: str, new: str) -> bool:
        return old != new and name_of(old) == name_of(new) and (old in after.paths or new in before.paths)

    found = []
    for source in after.pages:
        if doubtful := [
            edge for edge in after.edges(source) if not edge.works or name_of(edge.targets[0]) in contested
        ]:
            stayed = source in before.pages
            worked = {edge.link: edge for edge in before.edges(source) if edge.works} if stayed else moved
            found += [
                old._replace(source=source)
                for edge in doubtful
                if (old := worked.get(edge.link)) and (not edge.works or is_taken_over(old.targets[0], edge.targets[0]))
            ]
    return found


def name_of(path: str) -> str:
    """Return the name by which a wikilink finds a file."""
    return fold(path.rpartition("/")[2]).removesuffix(".md").removesuffix(".markdown")


def spelt(link: Link) -> str:
    """Return a link's target about as it was typed."""
    target, anchor, is_wikilink = link
    whole = f"{target}#{anchor}" if anchor else target
    return f"[[{whole}]]" if is_wikilink else whole
