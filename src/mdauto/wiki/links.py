"""Reading what one page or canvas links to, and what it offers to links. The result depends on its bytes alone."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from html import unescape
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyromark

from mdauto import markup, text
from mdauto.wiki import index, pages

VERSION = 2  # of what `scan` returns, for the caches
CANVAS = ".canvas"

_OPTIONS = pyromark.Options.ENABLE_WIKILINKS | pyromark.Options.ENABLE_FOOTNOTES | pyromark.Options.ENABLE_MATH
# Typed loosely, since the library's own types suit `match`, which is slower over a million events.
_events: Callable[..., Any] = pyromark.events
_events_with_range: Callable[..., Any] = pyromark.events_with_range
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_NOT_A_PATH = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.I)
_TEMPLATE = re.compile(r"\{[{%]|<%")
_WIKILINK = re.compile(r"!?\[\[([^\[\]\n]+)\]\]")
_CITATION = re.compile(r"\[\[([^\[\]\n]+)\]\](?=\((?:https?://|#))")  # [[1]](url) is a markdown link
_FOOTNOTE = re.compile(rb"(?:^([ \t>]*)|(?<![\\\[]))\[\^([^\[\]\s]+)\](:|(?!\())", re.M)
_BLOCK_ID = re.compile(r"(?<!\w)\^[A-Za-z0-9-]+$")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_HTML_TAG = re.compile(r"<(\w+)\s([^<>]*)>")
_HTML_ATTRIBUTE = re.compile(r"""(?<![\w-])(href|src|id|name)\s*=\s*("[^"]*"|'[^']*'|[^\s"']+)""", re.I)
# A paragraph that can hold no link or anchor, and can neither open nor close a block.
_PROSE = re.compile(r"\n(?<=\n\n)(?:[^\W\d_][^\n\r\[<>^]*+\n)++(?=\n|\Z)")
# Frontmatter of words and lists of words, which is valid YAML.
_WORDS = r"\w[\w ./()-]*+"
_SIMPLE_PROPERTIES = re.compile(rf"(?:(?!alias|generated_by)\w{{1,99}}: (?:{_WORDS}|\[{_WORDS}(?:, {_WORDS})*+\])\n)*+")
_HTML_HEADING = re.compile(r"<h[1-6]\b[^<>]*>(.{0,1000}?)</h[1-6]>", re.S | re.I)

# The target, which is empty within one page; the heading or block; and whether it is a wikilink.
Link = tuple[str, str, bool]


class Scan(NamedTuple):
    """What was found in one file, in plain values that a cache can store."""

    links: list[Link]
    headings: list[tuple[str, str]]  # as shown, and with the targets of its links
    ids: list[str]  # of blocks, with their ^, and of HTML elements
    aliases: list[str]
    undefined_footnotes: list[str]
    frontmatter_error: str = ""
    generated_by: str = ""


def is_scanned(path: str) -> bool:
    return pages.is_page(path) or path.endswith(CANVAS)


def scan(path: str, content: bytes) -> Scan:
    """Return a file's links and anchors, without those in code, comments, math and the index's block."""
    found = Scan([], [], [], [], [])
    if path.endswith(CANVAS):
        _read_canvas(found, content)
        return found
    source = markup.decode(text.to_lf(text.without_block(content, index.BLOCK)))
    if header := _FRONTMATTER.match(source):
        found, source = _with_properties(found, header[1]), source[header.end() :]
    elif re.match(r"---[ \t]*\n[\w-]+:\s", source):
        found = found._replace(frontmatter_error="it has no closing ---")
    # Most of a parse is spent on prose. Comments are left whole, since code in prose can hide their marks.
    _read_body(found, source if "%%" in source else _PROSE.sub("\nx\n", source))
    return found


def references(source: str) -> pages.References:
    """Return what a text points at: local link targets, wikilink names and inline code."""
    found = Scan([], [], [], [], [])
    code = _read_body(found, source)
    local, named = ([name for name, _, is_wiki in found.links if name and is_wiki == kind] for kind in (False, True))
    return pages.References(local, named, code)


def _with_properties(found: Scan, header: str) -> Scan:
    if _SIMPLE_PROPERTIES.fullmatch(header):
        return found
    try:
        properties, _ = pages.split(f"---\n{header}---\n", as_typed=True)
    except ValueError as error:
        return found._replace(frontmatter_error=markup.one_line(str(error)))
    for key, values in properties.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, str) and key in ("alias", "aliases"):
                found.aliases.append(value)
            elif isinstance(value, str) and (wikilink := _WIKILINK.fullmatch(value)):
                _add_wikilink(found, wikilink[1])
    writer = properties.get("generated_by")
    return found._replace(generated_by=writer) if isinstance(writer, str) else found


def _read_canvas(found: Scan, content: bytes) -> None:
    try:
        nodes = [node for node in json.loads(markup.decode(content))["nodes"] if isinstance(node, dict)]
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    for node in nodes:
        if isinstance(node.get("file"), str):
            found.links.append((node["file"], str(node.get("subpath") or "").removeprefix("#"), True))
        elif isinstance(node.get("text"), str):
            _read_body(found, node["text"])


def _read_body(found: Scan, source: str) -> list[str]:
    """Add what markdown holds to `found`, and return its inline code."""
    source = source.encode(errors="replace").decode()
    if "%%" in source:
        source = _without_comments(source)
    if "[^" in source:
        found.undefined_footnotes.extend(_undefined_footnotes(source))
    if "]](" in source:
        source = _CITATION.sub(r"[\1]", source)
    code: list[str] = []
    html: list[str] = []
    shown: list[str] | None = None
    typed: list[str] = []
    in_code = False
    for event in _events(source, options=_OPTIONS):
        if event.__class__ is str:
            continue
        [(kind, value)] = event.items()
        if kind in ("Text", "Code", "InlineMath"):
            if shown is not None:
                shown.append(value)
                typed.append(value)
            if kind == "Code":
                code.append(value)
            elif "^" in value and not in_code:
                found.ids.extend(_BLOCK_ID.findall(value))
        elif kind == "Start" and value.__class__ is dict:
            if link := value.get("Link") or value.get("Image"):
                _add_link(found, link)
                if shown is not None and link["link_type"] == {"WikiLink": {"has_pothole": True}}:
                    typed.append(f"{link['dest_url']} ")
            elif "Heading" in value:
                shown, typed = [], []
            in_code = "CodeBlock" in value
        elif kind == "End":
            in_code = False
            if shown is not None and value.__class__ is dict and "Heading" in value:
                found.headings.append(("".join(shown).strip(), "".join(typed)))
                shown = None
        elif kind in ("Html", "InlineHtml"):
            html.append(value)
    if html:
        _read_html(found, _HTML_COMMENT.sub("", "".join(html)))
    return code


def _add_link(found: Scan, link: dict[str, Any]) -> None:
    if link["link_type"].__class__ is dict:
        _add_wikilink(found, link["dest_url"])
    elif link["link_type"] != "Email":
        _add_address(found, link["dest_url"])


def _add_wikilink(found: Scan, inside: str) -> None:
    # In a table, the bar before the shown text is escaped.
    target, _, anchor = inside.partition("|")[0].removesuffix("\\").partition("#")
    is_text = "\n" in inside or "[" in target or "]" in target or _TEMPLATE.search(inside)
    if not is_text and target.upper().strip("_") != "TOC":  # [[_TOC_]] asks for a table of contents
        found.links.append((target.strip(), anchor.strip(), True))


def _add_address(found: Scan, address: str) -> None:
    if not _NOT_A_PATH.match(address) and not _TEMPLATE.search(unquote(address)):
        location, _, anchor = address.partition("#")
        found.links.append((unquote(location.partition("?")[0], errors="surrogateescape"), unquote(anchor), False))


def _read_html(found: Scan, html: str) -> None:
    for tag, attributes in _HTML_TAG.findall(html):
        for name, quoted in _HTML_ATTRIBUTE.findall(attributes):
            value = unescape(quoted.strip("\"'")).strip()
            if name.lower() in ("id", "name"):
                found.ids.append(value)
            elif (tag.lower(), name.lower()) in (("a", "href"), ("img", "src")):
                _add_address(found, value)
    for inside in _HTML_HEADING.findall(html):
        words = unescape(re.sub(r"<[^<>]*>", "", inside)).strip()
        found.headings.append((words, words))


def _literal_test(source: str) -> Callable[[int], bool]:
    """Return a test of whether the byte at an offset is in code, math or HTML."""
    edges: list[int] = []
    for event, span in _events_with_range(source, options=_OPTIONS):
        if event.__class__ is dict:
            [(kind, value)] = event.items()
            is_block = kind == "Start" and value.__class__ is dict and "CodeBlock" in value
            if is_block or kind in ("Code", "InlineMath", "DisplayMath", "Html", "InlineHtml"):
                edges += span["start"], span["end"]
    return lambda offset: bisect_right(edges, offset) % 2 == 1


def _without_comments(source: str) -> str:
    """Return markdown without Obsidian's %% comments %%. One that starts a line needs no end."""
    content, is_literal = source.encode(), _literal_test(source)
    kept, start, at, parses_left = [], 0, 0, 20
    while (at := content.find(b"%%", at)) >= 0:
        if is_literal(at) or content[at - 1 : at] == b"\\":
            at += 2
            continue
        end = content.find(b"%%", at + 2)
        if end < 0 and content[content.rfind(b"\n", 0, at) + 1 : at].strip():
            break
        kept.append(content[start:at])
        start = at = len(content) if end < 0 else end + 2
        if end >= 0 and is_literal(end) and parses_left:  # code that a comment leaves open ends with it
            content, start, at, parses_left = content[start:], 0, 0, parses_left - 1
            is_literal = _literal_test(content.decode())
    return b"".join([*kept, content[start:]]).decode()


def _undefined_footnotes(source: str) -> Iterator[str]:
    is_literal = _literal_test(source)
    marks = [mark for mark in _FOOTNOTE.finditer(source.encode()) if not is_literal(mark.start(2))]
    defined = {mark[2].decode().casefold() for mark in marks if mark[1] is not None and mark[3]}
    return (label for mark in marks if (label := mark[2].decode()).casefold() not in defined)
