"""Writing the index's block, which lists the committed pages that the curated part does not link to."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from mdauto import markup
from mdauto.wiki import pages

BLOCK = "index"
HEADING = b"# Index\n"
_MAX_FOLDERS = 200


def unlinked(paths: Iterable[str], curated: pages.References, index_path: str) -> list[str]:
    """Return the paths that no link or wikilink in the curated part leads to."""
    paths = list(paths)
    if not (curated.links or curated.wikilinks):
        return paths
    from mdauto.wiki.resolving import Resolver  # a plain run in a wiki with no curated links does without it

    resolver = Resolver(paths, [posixpath.dirname(index_path) or ".", "."])
    found = [resolver.by_name(index_path, name) for name in curated.wikilinks]
    found += [resolver.by_path(index_path, name) or resolver.by_name(index_path, name) for name in curated.links]
    linked = {targets[0] for targets in found if targets}
    return [path for path in paths if path not in linked]


def page_list(described: Mapping[str, Sequence[str | None]], wiki: str, index_path: str) -> bytes:
    """Return a list of links under a heading for each folder. `described` maps a path to its title and summary."""
    lines = []
    ordered = sorted(described, key=lambda path: (posixpath.dirname(path), path.casefold(), path))
    for folder, paths in groupby(ordered, posixpath.dirname):
        lines += ["", f"## {markup.inline(_label(folder, wiki))}", ""]
        for path in paths:
            title, summary = described[path]
            name = title or posixpath.splitext(posixpath.basename(path))[0]
            lines.append(f"- {markup.link(name, path, on_page=index_path)}")
            lines[-1] += f": {markup.inline(summary)}" if summary else ""
    return "\n".join([*lines, "", ""]).encode() if lines else b""


def folder_list(paths: Iterable[str], wiki: str) -> bytes:
    """Return a list of page counts by folder, to the depth at which it stays readable."""
    counts = Counter(path.rpartition("/")[0] for path in paths)
    depth = max(folder.count("/") for folder in counts)
    while len(counts) > _MAX_FOLDERS and depth > (0 if wiki == "." else wiki.count("/") + 1):
        merged: Counter[str] = Counter()
        for folder, count in counts.items():
            merged["/".join(folder.split("/")[:depth])] += count
        counts, depth = merged, depth - 1
    lines = [
        f"- {markup.inline(_label(name, wiki))}: {markup.counted(counts[name], 'page')}" for name in sorted(counts)
    ]
    return "\n".join(["", "## Folders", "", *lines, "", ""]).encode()


def _label(folder: str, wiki: str) -> str:
    return "Pages" if folder in (wiki, "") else folder.removeprefix(f"{wiki}/")
