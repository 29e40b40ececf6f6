"""What is wrong in a wiki. Only published files are named, and only published lines are quoted."""

import posixpath
import sys
from collections.abc import Mapping
from typing import NamedTuple

from mdauto import markup
from mdauto.contract.targets import fold
from mdauto.tasks.git_log import day
from mdauto.tasks.wiki_health import parallel
from mdauto.tasks.wiki_health.checkout import Wiki
from mdauto.wiki.graph import Edge, spelt
from mdauto.wiki.links import CANVAS, Scan
from mdauto.wiki.resolving import join, literal_path

_FRONT_PAGES = ("README.md", "readme.md", "index.md", "_index.md", "Home.md")
_PRIVATE_TARGET, _PRIVATE_ERROR = "something that only a draft line names", "a fault in a draft line"


class Finding(NamedTuple):
    page: str
    detail: str = ""


class Findings(NamedTuple):
    """Each field's name is its kind in findings.csv."""

    broken_links: list[Finding]
    bad_frontmatter: list[Finding]
    orphans: list[Finding]
    stale_pages: list[Finding]
    ambiguous_names: list[Finding]


def pages_of(wiki: Wiki, *, published: bool = True) -> list[str]:
    return [path for path in wiki.pages if (path in wiki.published) == published and not path.endswith(CANVAS)]


def find(wiki: Wiki, stale_days: int) -> Findings:
    """Return the findings, and add the pages that prove to have no fault to `wiki.sound`."""
    scans = {path: scan for path, scan in wiki.unchecked.items() if path in wiki.published}
    doubtful: list[Edge] = []
    # A draft's links count against orphans too, or moving a page would orphan those that it links to.
    drafts = wiki.unchecked.keys() - scans.keys()
    targets = wiki.sound | {path: [e.targets[0] for e in wiki.graph.edges(path) if e.targets] for path in drafts}

    def follow(path: str) -> tuple[list[str], list[Edge]]:
        edges = list(wiki.graph.edges(path))
        odd = [edge for edge in edges if not edge.works or len(edge.targets) > 1]
        return [edge.targets[0] for edge in edges if edge.targets], odd

    for (path, scan), (reached, odd) in zip(scans.items(), parallel.for_each([*scans], follow), strict=True):
        targets[path] = list(map(sys.intern, reached))  # so the cache stores each path once
        doubtful += odd
        if not (odd or scan.undefined_footnotes or scan.frontmatter_error):
            wiki.sound[path] = targets[path]
    public = wiki.public_scans(scans.keys() - wiki.sound.keys())
    footnotes = [
        Finding(path, f"[^{label}]" if label in public.get(path, scan).undefined_footnotes else _PRIVATE_TARGET)
        for path, scan in scans.items()
        for label in scan.undefined_footnotes
    ]
    frontmatter = [
        Finding(path, error if error == public.get(path, scan).frontmatter_error else _PRIVATE_ERROR)
        for path, scan in scans.items()
        if (error := scan.frontmatter_error)
    ]
    return Findings(
        _broken(wiki, [edge for edge in doubtful if not edge.works], public) + footnotes,
        frontmatter,
        _orphans(wiki, {target for path in targets for target in targets[path] if target != path}),
        _stale(wiki, stale_days),
        _ambiguous(wiki, [edge for edge in doubtful if len(edge.targets) > 1]),
    )


def _broken(wiki: Wiki, edges: list[Edge], public: Mapping[str, Scan]) -> list[Finding]:
    places = [literal_path(edge.source, edge.link[0]) for edge in edges]
    absent = {place for place, edge in zip(places, edges, strict=True) if not edge.targets}
    ignored = wiki.ignored(place + suffix for place in absent for suffix in ("", ".md"))
    spelling: dict[str, str] = {}  # [[plan]] and [[Plan]] miss the same page
    found = []
    for place, (source, (target, anchor, is_wikilink), targets, _) in zip(places, edges, strict=True):
        if not targets and (place in ignored or f"{place}.md" in ignored):
            continue
        if source in public and (target, anchor, is_wikilink) not in public[source].links:
            found.append(Finding(source, _PRIVATE_TARGET))
        elif targets and targets[0] not in wiki.published:  # where the draft lies is private too
            found.append(Finding(source, spelt((target, anchor, is_wikilink))))
        elif targets:
            found.append(Finding(source, f"{posixpath.relpath(targets[0], wiki.folder)}#{anchor}"))
        elif is_wikilink:
            found.append(Finding(source, spelling.setdefault(fold(target), f"[[{target}]]")))
        else:
            found.append(Finding(source, target if target[0] == "/" else posixpath.relpath(place, wiki.folder)))
    return found


def _ambiguous(wiki: Wiki, edges: list[Edge]) -> list[Finding]:
    found = []
    for source, name, targets in dict.fromkeys((edge.source, edge.link[0], tuple(edge.targets)) for edge in edges):
        fitting = [path.removeprefix(f"{wiki.folder}/") for path in targets if path in wiki.published]
        if len(fitting) > 1:
            found.append(Finding(source, f"[[{name}]] fits {markup.some(fitting, 3)}"))
    return found


def _orphans(wiki: Wiki, linked: set[str]) -> list[Finding]:
    # Readers start at the wiki's front page, and a link to a folder shows that folder's.
    fronts = {join(folder, name) for folder in {wiki.folder, *(linked - wiki.graph.paths)} for name in _FRONT_PAGES}
    reached = linked | fronts | {wiki.index}
    return [Finding(path) for path in pages_of(wiki) if path not in reached]


def undated(wiki: Wiki) -> set[str]:
    """Return the pages that were last changed before a shallow clone's cut, and so may be stale."""
    if not wiki.is_shallow:
        return set()
    return set(pages_of(wiki)) - {wiki.index, wiki.own_page} - {path for each in wiki.commits for path in each.files}


def _stale(wiki: Wiki, days: int) -> list[Finding]:
    """Return the oldest first. Age counts up to a person's last edit, so time alone never changes the page."""
    pages = set(pages_of(wiki)) - {wiki.index}
    changed: dict[str, int] = {}
    last_edit = 0
    for commit in wiki.commits:
        for path in pages.intersection(commit.files):
            changed.setdefault(path, commit.authored)
            last_edit = last_edit if commit.by_runner else max(last_edit, commit.authored)
    stale = sorted((when, path) for path, when in changed.items() if last_edit - when > days * 24 * 60 * 60)
    return [Finding(path, f"last changed {day(when)}") for when, path in stale]
