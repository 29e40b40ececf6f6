"""The headings and blocks that a page offers to links, as Obsidian and as GitHub name them."""

import re
import unicodedata
from collections import Counter

from mdauto.contract.targets import fold
from mdauto.wiki.links import Scan

_ON_EVERY_PAGE = re.compile(r"|top|L\d+(-L\d+)?")  # on GitHub
_HEADING_ID = re.compile(r"\{:? *#([^\s{}]+)[^{}]*\}$")


def offered(page: Scan) -> set[str]:
    found = {_obsidian(name) if name.startswith("^") else _bare(name) for name in page.ids}
    seen: Counter[str] = Counter()
    for shown, typed in page.headings:
        slug = _github(shown)
        found.update((f"{slug}-{seen[slug]}" if seen[slug] else slug, _obsidian(shown), _obsidian(typed)))
        found.update(map(fold, _HEADING_ID.findall(shown)))
        seen[slug] += 1
    return found


def is_among(anchor: str, anchors: set[str]) -> bool:
    if _bare(anchor) in anchors or _ON_EVERY_PAGE.fullmatch(anchor):
        return True
    return all(_obsidian(heading) in anchors for heading in anchor.split("#") if heading)  # Heading#Subheading


def _bare(name: str) -> str:
    return fold(name).removeprefix("user-content-")


def _obsidian(heading: str) -> str:
    """Return a heading without case or punctuation. The prefix keeps these apart from GitHub's."""
    return "#" + " ".join(re.findall(r"^\^|[\w-]+", fold(heading).replace("_", " ")))


def _github(heading: str) -> str:
    kept = (letter for letter in fold(heading) if letter in " -_" or unicodedata.category(letter)[0] in "LMN")
    return "".join(kept).replace(" ", "-")
