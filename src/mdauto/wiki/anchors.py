"""The headings and blocks that a page offers to links, as Obsidian and as GitHub name them."""

import re
import unicodedata

from mdauto.contract.targets import fold
from mdauto.wiki.links import Scan

_ON_EVERY_PAGE = re.compile(r"|top|L\d+(-L\d+)?")  # on GitHub
_ASCII_PUNCTUATION = re.compile(r"[^\w -]")
_WORD = re.compile(r"^\^|[\w-]+")
_HEADING_ID = re.compile(r"\{:? *#([^\s{}]+)[^{}]*\}$")


def offered(page: Scan) -> set[str]:
    found = {_obsidian(name) if name.startswith("^") else _bare(name) for name in page.ids}
    seen: dict[str, int] = {}
    for shown, typed in page.headings:
        slug = _github(shown)
        before = seen[slug] = seen.get(slug, -1) + 1
        found.update((f"{slug}-{before}" if before else slug, *map(_obsidian, {shown, typed})))
        found.update(map(fold, _HEADING_ID.findall(shown)))
    return found


def is_plain_heading(anchor: str, page: Scan) -> bool:
    """Return whether an anchor is one of a page's first headings, as typed or as a simple slug. It spares `offered`."""
    is_slug = anchor.isascii() and anchor.replace("-", "").isalnum()
    for shown, _ in page.headings[:20]:
        if shown == anchor or (is_slug and shown.lower().replace(" ", "-") == anchor):
            return "#" not in anchor
    return False


def is_among(anchor: str, anchors: set[str]) -> bool:
    if _bare(anchor) in anchors or _ON_EVERY_PAGE.fullmatch(anchor):
        return True
    return all(_obsidian(heading) in anchors for heading in anchor.split("#") if heading)  # Heading#Subheading


def _bare(name: str) -> str:
    return fold(name).removeprefix("user-content-")


def _obsidian(heading: str) -> str:
    """Return a heading without case or punctuation. The prefix keeps these apart from GitHub's."""
    return "#" + " ".join(_WORD.findall(fold(heading).replace("_", " ")))


def _github(heading: str) -> str:
    if heading.isascii():
        return _ASCII_PUNCTUATION.sub("", heading.lower()).replace(" ", "-")
    kept = (letter for letter in fold(heading) if letter in " -_" or unicodedata.category(letter)[0] in "LMN")
    return "".join(kept).replace(" ", "-")
