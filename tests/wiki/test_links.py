import re

from hypothesis import given, settings
from hypothesis import strategies as st

from mdauto.wiki import links

LINES = [
    "",
    "",
    "Words",
    "a `b",
    "c $d",
    "[[x]]",
    "[a](b)",
    "```",
    "===",
    "# H",
    "- i",
    "    e",
    "<!--",
    "f -->",
    "g ^id",
]
PROPERTIES = [
    "a: b c",
    "a: [b, c]",
    "a: b: c",
    "a: [b",
    "aliases: [n]",
    'up: "[[p]]"',
    "a: - b",
    "é: 1.0 (x)",
    "  b: c",
]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PROPERTIES), max_size=3), st.lists(st.sampled_from(LINES), max_size=14))
def test_the_short_cuts_for_prose_and_simple_frontmatter_change_no_scan(properties, lines):
    page = "\n".join(["---", *properties, "---", *lines, ""]).encode()
    quick, kept = links.scan("a.md", page), (links._PROSE, links._SIMPLE_PROPERTIES)
    links._PROSE = links._SIMPLE_PROPERTIES = re.compile(r"(?!)")
    try:
        assert links.scan("a.md", page) == quick
    finally:
        links._PROSE, links._SIMPLE_PROPERTIES = kept
