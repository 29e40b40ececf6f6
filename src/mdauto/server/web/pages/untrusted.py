"""Sanitising reports and attachments. Agents that read the open web write them, so nothing in them may act."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from urllib.parse import quote, unquote

import nh3
from fastapi import Response
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from mdauto import markup
from mdauto.contract.targets import fold
from mdauto.server.web.pages import markdown

FindPage = Callable[[str, bool], str | None]  # a page's path, by a link's target and whether that is a wikilink

SHOWN_CHARACTERS = 200_000
_EXTERNAL_SCHEMES = ("http://", "https://", "mailto:")
_NOT_A_PATH = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.I)
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")
_EMBEDDINGS = re.compile("([\u202a-\u202c\u2066-\u2069])")  # right-to-left prose needs these, and no override
_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_TAGS = {"p", "br", "hr", *_HEADINGS, "ul", "ol", "li", "blockquote", "pre", "code", "em", "strong", "s"}
_TAGS |= {"a", "img", "table", "thead", "tbody", "tr", "th", "td"}
_ATTRIBUTES = {"*": {"dir"}, "a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}}
_ATTRIBUTES |= {tag: {"class"} for tag in ("p", "li", "th", "td")} | {tag: {"id"} for tag in _HEADINGS}
_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
_TEXTS = (".txt", ".md", ".csv", ".tsv", ".json", ".diff", ".log", ".yaml", ".yml")
# An origin of its own, with no script, form or request: a page may only style itself.
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
_OF_REPORTS = markdown.parser(keeps_lines=True)
_OF_PAGES = markdown.parser(keeps_lines=True, hides_comments=True)
_OF_CONTRACTS = markdown.parser(keeps_lines=False)


def _no_page(target: str, is_wikilink: bool) -> None:
    return None


def rendered(text: str, attachments: Mapping[str, str], find_page: FindPage = _no_page, *, below: int = 2) -> Markup:
    """Return a report as safe HTML, with its headings `below` that level.

    `attachments` has the address of each of the run's files, by name. A relative link is kept only if it leads to
    one of those or to a page, and an image only if it is one of those.
    """
    if _is_json(text):
        return Markup("<pre>%s</pre>") % markup.printable(text[:SHOWN_CHARACTERS])
    blocks = _parsed(_OF_REPORTS, without_colours(text), below)
    return _html(_OF_REPORTS, blocks, attachments, find_page)


def rendered_contract(body: str, find_page: FindPage) -> Markup:
    """Return a contract's instructions as safe HTML. Their lines are wrapped by hand, so they run on."""
    return _html(_OF_CONTRACTS, _parsed(_OF_CONTRACTS, body, 2), {}, find_page)


def rendered_page(body: str, title: str, find_page: FindPage) -> Markup:
    """Return a page of the wiki as safe HTML, without a first heading that is its title. Links can reach a heading."""
    blocks = _parsed(_OF_PAGES, body, 0)
    if blocks and blocks[0].type == "heading_open" and _anchor(markdown.words_of(blocks[1])) == _anchor(title):
        blocks = blocks[3:]
    for block, inline in pairwise(blocks):
        if block.type == "heading_open":
            block.attrs["id"] = _anchor(markdown.words_of(inline))
    return _html(_OF_PAGES, blocks, {}, find_page)


def address_of(page: str) -> str:
    return f"/pages/{quote(page, errors='replace')}"


def attachment_addresses(run: str, names: Iterable[str]) -> dict[str, str]:
    return {name: f"/runs/{quote(run)}/files/{quote(name, errors='replace')}" for name in names}


def without_colours(text: str) -> str:
    return _COLOURS.sub("", text)


def _is_json(text: str) -> bool:
    try:
        return text.lstrip().startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False


def _anchor(heading: str) -> str:
    """Return a heading's id. It is the same for the heading's words and for GitHub's name for it."""
    return "at-" + "".join(filter(str.isalnum, fold(heading)))


def _parsed(parser: MarkdownIt, text: str, below: int) -> list[Token]:
    pieces = _EMBEDDINGS.split(text[:SHOWN_CHARACTERS])
    blocks = parser.parse("".join(piece if n % 2 else markup.printable(piece) for n, piece in enumerate(pieces)))
    for block in blocks:
        if block.type in ("heading_open", "heading_close"):
            block.tag = f"h{min(max(int(block.tag[1]) + below, 2), 6)}"
    return blocks


def _html(parser: MarkdownIt, blocks: list[Token], attachments: Mapping[str, str], find_page: FindPage) -> Markup:
    for block in blocks:
        block.children = list(_with_safe_links(block.children or (), attachments, find_page))
    html = parser.renderer.render(blocks, parser.options, {})
    rel = "noopener noreferrer nofollow"
    return Markup(
        nh3.clean(html, tags=_TAGS, attributes=_ATTRIBUTES, url_schemes={"http", "https", "mailto"}, link_rel=rel)
    )


def _with_safe_links(tokens: Sequence[Token], attachments: Mapping[str, str], find_page: FindPage) -> Iterator[Token]:
    """Point links at attachments and pages, and images at attachments. Keep web and mail links, and no other."""
    for token in tokens:
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        attached = attachments.get(posixpath.normpath(unquote(address)))
        if token.type == "wikilink" and (page := _page_address(*token.info.partition("#")[::2], True, find_page)):
            yield from (Token("link_open", "a", 1, {"href": page}), Token("text", "", 0, content=token.content))
            token = Token("link_close", "a", -1)
        elif token.type == "wikilink":
            token = Token("text", "", 0, content=token.markup)
        elif token.type == "link_open" and not address.lower().startswith(_EXTERNAL_SCHEMES):
            target, anchor = map(unquote, address.partition("#")[::2])
            local = attached or (not _NOT_A_PATH.match(address) and _page_address(target, anchor, False, find_page))
            token.attrs = {"href": local} if local else {}
        elif token.type == "image" and attached:
            token.attrs["src"] = attached
        elif token.type == "image":  # fetching it would tell its host who reads the report, and when
            token.type, token.content = "text", f"[image not loaded: {token.content or address[:200]}]"
        yield token


def _page_address(target: str, anchor: str, is_wikilink: bool, find_page: FindPage) -> str | None:
    page = find_page(target.strip(), is_wikilink)
    return page and address_of(page) + (f"#{_anchor(anchor.rpartition('#')[2])}" if anchor else "")


def attachment(name: str, content: bytes) -> Response:
    """Return an attachment as a sandboxed response: inline for a picture, page or text, and else a download."""
    suffix = posixpath.splitext(name)[1].lower()
    if suffix in _PICTURES:
        kind = f"image/{_PICTURES[suffix]}"
    else:
        kind = "text/html" if suffix in (".html", ".htm") else "text/plain" if suffix in _TEXTS else ""
    filename = quote(posixpath.basename(name), safe="", errors="replace")
    headers = {
        "Content-Security-Policy": _SANDBOX,
        "X-Content-Type-Options": "nosniff",
        "Content-Disposition": f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{filename}",
    }
    return Response(content, media_type=kind or "application/octet-stream", headers=headers)
