"""The manual's generated pages are current, and its links lead somewhere."""

import re
import runpy
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))
REFERENCES = runpy.run_path(str(ROOT / "scripts/write_references.py"))["PAGES"]


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def local_links(page):
    """Yield the file and the anchor of each link or image that stays in the repository."""
    for token in (child for block in parse(page) for child in block.children or ()):
        if address := token.attrs.get("href") or token.attrs.get("src"):
            parts = urlsplit(address)
            if not parts.scheme:
                yield (page.parent / unquote(parts.path)).resolve() if parts.path else page, parts.fragment


def anchors(page):
    """Return the anchors that GitHub gives to a page's headings."""
    tokens = parse(page)
    headings = [tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", REFERENCES)
def test_a_generated_reference_is_current(name):
    assert (ROOT / "docs/reference" / name).read_text() == REFERENCES[name](), "Run scripts/write_references.py."


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file_and_to_one_heading(page):
    links = list(local_links(page))
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file, anchor) for file, anchor in links if anchor and anchors(file).count(anchor) != 1] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {file for file, _ in local_links(README)} == set()
