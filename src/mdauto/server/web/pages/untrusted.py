"""Sanitising reports and attachments. Agents that read the open web write them, so nothing in them may act."""

import posixpath
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

import nh3
from fastapi import Response
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from mdauto import markup

SHOWN_CHARACTERS = 200_000
_EXTERNAL_SCHEMES = ("http://", "https://", "mailto:")
_TAGS = {"p", "br", "hr", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote", "pre", "code", "em", "strong", "s"}
_TAGS |= {"a", "img", "table", "thead", "tbody", "tr", "th", "td"}
_ATTRIBUTES = {"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}}
_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
_TEXTS = (".txt", ".md", ".csv", ".tsv", ".json", ".diff", ".log", ".yaml", ".yml")
# An origin of its own, with no script, form or request: a page may only style itself.
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def rendered(text: str, attachments: Mapping[str, str]) -> Markup:
    """Return markdown as safe HTML.

    `attachments` has the address of each of the run's files, by name. No other relative link or image is kept.
    """
    blocks = _markdown.parse(markup.printable(text[:SHOWN_CHARACTERS]))
    for block in blocks:
        if block.type in ("heading_open", "heading_close"):  # below the page's own headings
            block.tag = f"h{min(int(block.tag[1]) + 2, 6)}"
        _restrict_links(block.children or (), attachments)
    html = _markdown.renderer.render(blocks, _markdown.options, {})
    rel = "noopener noreferrer nofollow"
    return Markup(
        nh3.clean(html, tags=_TAGS, attributes=_ATTRIBUTES, url_schemes={"http", "https", "mailto"}, link_rel=rel)
    )


def _restrict_links(tokens: Sequence[Token], attachments: Mapping[str, str]) -> None:
    """Point links and images at the run's attachments, keep web and mail links, and disable the rest."""
    for token in tokens:
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        attached = attachments.get(posixpath.normpath(unquote(address)))
        if token.type == "link_open" and not address.lower().startswith(_EXTERNAL_SCHEMES):
            token.attrs = {"href": attached} if attached else {}
        elif token.type == "image" and attached:
            token.attrs["src"] = attached
        elif token.type == "image":  # fetching it would tell its host who reads the report, and when
            token.type, token.content = "text", f"[image not loaded: {token.content or address[:200]}]"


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
