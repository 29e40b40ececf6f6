"""Writing the index's block, which lists the committed pages that the curated part does not link to."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from unicodedata import normalize

from mdauto import markup
from mdauto.wiki import pages

BLOCK = "index"
HEADING = b"# Index\n"
_MAX_FOLDERS = 200


def unlinked(paths: Iterable[str], curated: pages.References, index_path: str) -> list[str]:
    """Return the paths that no link or wikilink in the curated part leads to."""
    if not (curated.links or curated.wikilinks):
        return list(paths)
    folder = posixpath.dirname(index_path)
    exact = {
        _comparable_name(posixpath.normpath(posixpath.join(start, link.lstrip("/"))))
        for link in curated.links + curated.wikilinks
        for start in (folder, "")
    }
    endings = {_comparable_name(name) for name in curated.wikilinks}

    def linked(path: str) -> bool:
        parts = _comparable_name(path).split("/")
        return "/".join(parts) in exact or any("/".join(parts[start:]) in endings for start in range(len(parts)))

    return [path for path in paths if not linked(path)]


def _comparable_name(path: str) -> str:
    return normalize("NFC", path).casefold().removesuffix(".md")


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
