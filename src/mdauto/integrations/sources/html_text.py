"""The text that a reader sees in HTML, a block to a line."""

from html.parser import HTMLParser
from urllib.parse import urljoin

from mdauto.integrations.sources.credentials import without_user

_HIDDEN = {"script", "style", "template", "noscript", "svg", "iframe"}
_CELLS = {"td", "th"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "br", "button", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr"),
    *("li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "title", "tr", "ul"),
}


def readable_lines(html: str, address: str | None = None) -> list[str]:
    """Return a page's visible text, a block to a line. Given its address, each link is followed by its target."""
    reader = _Reader(address)
    reader.feed(html)
    reader.close()
    lines = (" ".join("".join(block).split()) for block in reader.blocks)
    return [line for line in lines if line]


def absolute(link: str, address: str) -> str:
    """Return a link resolved against the page's address, without a user or password."""
    try:
        return without_user(urljoin(address, link.strip()))
    except ValueError:
        return without_user(link)


class _Reader(HTMLParser):
    def __init__(self, address: str | None) -> None:
        super().__init__()
        self.blocks: list[list[str]] = [[]]
        self._address = address
        self._hidden: list[str] = []
        self._target = ""
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _HIDDEN:
            self._hidden.append(tag)
        if self._hidden:
            return
        if tag in _BLOCKS:
            self.blocks.append([])
            self._preformatted |= tag == "pre"
        elif tag in _CELLS:
            self.blocks[-1].append(" | ")
        elif tag == "a" and self._address:
            self._end_link()
            link = (dict(attrs).get("href") or "").strip()
            if link and not link.lower().startswith(("#", "javascript:", "data:")):
                # Cloudflare scrambles a mail address anew for each visitor.
                self._target = "" if "/cdn-cgi/l/email-protection" in link else absolute(link, self._address)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden:
            while self._hidden.pop() != tag:
                pass
        elif self._hidden:
            return
        elif tag == "a":
            self._end_link()
        elif tag in _BLOCKS:
            self.blocks.append([])
            self._preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            first, *rest = data.split("\n") if self._preformatted else [data]
            self.blocks[-1].append(first)
            self.blocks += [[line] for line in rest]

    def close(self) -> None:
        super().close()
        self._end_link()

    def _end_link(self) -> None:
        if self._target:
            self.blocks[-1].append(f" <{self._target}> ")
        self._target = ""
