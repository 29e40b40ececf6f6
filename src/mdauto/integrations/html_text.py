"""The text that a reader sees in HTML, a block to a line."""

import re
from collections.abc import Mapping
from urllib.parse import urljoin

from lxml import etree  # type: ignore[import-untyped]

from mdauto.integrations.urls import without_user

_HIDDEN = {"script", "style", "template", "noscript", "svg", "iframe"}
_CELLS = {"td", "th"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "br", "button", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr"),
    *("li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "title", "tr", "ul"),
}
_PIECE = re.compile(rb".{1,4096}[^<]*", re.S)  # ends before a tag
_DEEPEST = 512


def readable_lines(html: str, address: str | None = None) -> list[str]:
    """Return a page's visible text, a block to a line. With an address, even an empty one, links show their targets."""
    return [line for line in _PageReader(address).read(html) if line]


def title_of(html: str) -> str:
    """Return a page's title, or else its first main heading, or else nothing."""
    reader = _PageReader(None)
    lines = reader.read(html)
    titles = (" ".join(lines[slice(*reader.first[tag])]).strip() for tag in ("title", "h1") if tag in reader.first)
    return " ".join(next(filter(None, titles), "").split())


def message_text(html: str) -> str:
    """Return a message's visible text, with its paragraphs apart and its links' targets in brackets."""
    return re.sub(r"\n{3,}", "\n\n", "\n".join(_MessageReader().read(html))).strip()


def absolute(link: str, address: str) -> str:
    """Return a link resolved against the page's address, without a user or password."""
    try:
        return without_user(urljoin(address, link.strip()))
    except ValueError:
        return without_user(link)


class _Reader:
    """A target for lxml's parser, which ends each tag that it starts, whatever the page left open."""

    hidden_tags = _HIDDEN
    cell_mark = " | "

    def __init__(self) -> None:
        self.blocks: list[list[str]] = [[]]
        self.first: dict[str, list[int]] = {}  # where the first block of each kind starts and ends
        self._depth = 0
        self._hidden = 0
        self._preformatted = 0
        self._indented: set[int] = set()
        self._links: list[str] = []

    def read(self, html: str) -> list[str]:
        parser = None
        for piece in _PIECE.findall(html.encode(errors="replace")):
            parser = parser or etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)
            parser.feed(piece)
            # A stray end tag costs a search of all open ones, so starting afresh keeps the time linear.
            if self._depth > _DEEPEST:
                parser.close()
                parser = None
        if parser:
            parser.close()
        return [self.line("".join(block), number in self._indented) for number, block in enumerate(self.blocks)]

    def line(self, text: str, is_preformatted: bool) -> str:
        return " ".join(text.split())

    def after_link(self, link: str) -> str:
        raise NotImplementedError

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._hidden or tag in self.hidden_tags:
            self._hidden += 1
        elif tag in _BLOCKS:
            self.first.setdefault(tag, [len(self.blocks)])
            self.blocks.append([])
            self._preformatted += tag == "pre"
        elif tag in _CELLS:
            self.blocks[-1].append(self.cell_mark)
        elif tag == "a":
            self._links.append(attributes.get("href", "").strip())

    def end(self, tag: str) -> None:
        self._depth -= 1
        if self._hidden:
            self._hidden -= 1
        elif tag == "a" and self._links:
            self.blocks[-1].append(self.after_link(self._links.pop()))
        elif tag in _BLOCKS:
            if len(self.first.get(tag, ())) == 1:
                self.first[tag].append(len(self.blocks))
            if tag not in ("br", "li", "tr"):
                self.blocks.append([])
            self._preformatted -= tag == "pre"

    def data(self, text: str) -> None:
        if self._hidden:
            return
        first, *rest = text.split("\n") if self._preformatted else [text]
        self.blocks[-1].append(first)
        if self._preformatted:
            self._indented.update(range(len(self.blocks) - 1, len(self.blocks) + len(rest)))
        self.blocks += [[line] for line in rest]

    def close(self) -> None:
        self._depth = self._hidden = self._preformatted = 0


class _PageReader(_Reader):
    def __init__(self, address: str | None) -> None:
        super().__init__()
        self._address = address

    def after_link(self, link: str) -> str:
        if self._address is None or not link or link.lower().startswith(("#", "javascript:", "data:")):
            return ""
        # Cloudflare scrambles a mail address anew for each visitor.
        return "" if "/cdn-cgi/l/email-protection" in link else f" <{absolute(link, self._address)}> "


class _MessageReader(_Reader):
    hidden_tags = {"script", "style", "template", "title"}
    cell_mark = " "

    def line(self, text: str, is_preformatted: bool) -> str:
        return text.rstrip() if is_preformatted else super().line(text, False)

    def after_link(self, link: str) -> str:
        is_shown = self.blocks[-1][-1:] == [link]
        return f" ({link})" if link.startswith(("http://", "https://")) and not is_shown else ""
