import re
import runpy
from pathlib import Path

import pytest

from mdauto.wiki import pages

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCES = runpy.run_path(str(ROOT / "scripts/write_references.py"))["PAGES"]


@pytest.mark.parametrize("name", REFERENCES)
def test_a_generated_reference_is_current(name):
    assert (ROOT / "docs" / name).read_text() == REFERENCES[name](), "Run scripts/write_references.py."


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [link for link in pages.references(page.read_text()).links if not (page.parent / link).exists()] == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"docs/([\w-]+\.md)", MANUAL[0].read_text()))
    assert linked == {page.name for page in MANUAL[1:]}
