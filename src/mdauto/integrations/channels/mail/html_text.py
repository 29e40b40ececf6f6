"""The text of an HTML mail, with the addresses of its links."""

import re
from html.parser import HTMLParser

_HIDDEN = {"script", "style", "title", "template"}
_BLOCKS = {"p", "div", "br", "hr", "tr", "li", "pre", "blockquote", "table", "h1", "h2", "h3", "h4", "h5", "h6"}


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.hidden = ""
        self.link = ""
        self.preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _HIDDEN:
            self.hidden = self.hidden or tag
        elif tag == "a":
            self.link = dict(attrs).get("href") or ""
        elif tag in ("td", "th"):
            self.pieces.append(" ")
        elif tag in _BLOCKS:
            self.pieces.append("\n")
            self.preformatted |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag == self.hidden:
            self.hidden = ""
        elif tag == "a":
            if self.link.startswith(("http://", "https://")) and self.pieces[-1:] != [self.link]:
                self.pieces.append(f" ({self.link})")
            self.link = ""
        elif tag in _BLOCKS - {"br", "li", "tr"}:
            self.pieces.append("\n")
            self.preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self.hidden:
            self.pieces.append(data if self.preformatted else re.sub(r"\s+", " ", data))


def html_text(html: str) -> str:
    reader = _Reader()
    # The parser fails on an unknown <![section, and `close` takes quadratic time over unfinished tags.
    reader.feed(html.replace("<![", "<!_[") + "\n")
    lines = (line.rstrip() for line in "".join(reader.pieces).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))
