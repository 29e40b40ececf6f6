"""Read one markdown page: its links, the anchors it offers, and its frontmatter."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import unquote

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
FRONTMATTER_START = re.compile(r"---[ \t]*\n[\w-]+:\s")
WIKILINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")
MATH = re.compile(r"\$\$[^$`]+\$\$|\$[^\s$`](?:[^$`\n]*[^\s$`])?\$(?!\w)")
FOOTNOTE_LABEL = re.compile(r"\[\^[^\[\]\s]+\]:")
BLOCK_ID = re.compile(r"(?<!\w)\^[A-Za-z0-9-]+$", re.MULTILINE)
HEADING_ID = re.compile(r"\{:? *#([^\s}]+)[^}]*\}$")
HTML_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
NOT_A_PATH = re.compile(r"[a-z][a-z0-9+.-]*:|//|.*\{[{%]", re.IGNORECASE)  # a URL, or a site generator's template


@dataclass(frozen=True)
class Link:
    target: str  # empty in a link to the same page
    anchor: str
    is_wikilink: bool


@dataclass
class Page:
    links: list[Link] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)
    aliases: list[str] = field(default_factory=list)
    frontmatter_error: str | None = None

    def has_anchor(self, anchor: str) -> bool:
        if re.fullmatch(r"|top|L\d+(-L\d+)?", anchor):  # GitHub offers these on every page
            return True
        if fold(anchor).removeprefix("user-content-") in self.anchors:
            return True
        # Obsidian's [[Page#Heading#Subheading]]
        return all(obsidian_anchor(heading) in self.anchors for heading in anchor.split("#") if heading)

    def add_wikilink(self, inside: str) -> None:
        destination = re.split(r"\\?\|", inside)[0]  # in a table, the bar before an alias is escaped
        target, _, anchor = destination.partition("#")
        if target.upper().strip("_") != "TOC":  # [[_TOC_]] asks for a table of contents
            self.links.append(Link(target.strip(), anchor.strip(), is_wikilink=True))

    def add_url(self, url: str) -> None:
        if not NOT_A_PATH.match(unquote(url)):
            location, _, anchor = url.partition("#")
            target = unquote(location.partition("?")[0], errors="surrogateescape")
            self.links.append(Link(target, unquote(anchor), is_wikilink=False))


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def obsidian_anchor(heading: str) -> str:
    """Obsidian compares headings without case or punctuation. The prefix keeps these apart from GitHub's anchors."""
    return "#" + " ".join(re.findall(r"^\^|[\w-]+", fold(heading).replace("_", " ")))


def github_anchor(heading: str) -> str:
    kept = (letter for letter in fold(heading) if letter in " -_" or unicodedata.category(letter)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def wikilink_or_math(state: StateInline, silent: bool) -> bool:
    """A markdown-it rule. Math is stepped over, because $[[1, 2]]$ is a matrix."""
    match = (MATH if state.src[state.pos] == "$" else WIKILINK).match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        token = state.push("wikilink" if match.re is WIKILINK else "text", "", 0)
        token.content = match[0].strip("[]")
    state.pos = match.end()
    return True


MARKDOWN = MarkdownIt("commonmark")
MARKDOWN.inline.ruler.after("image", "wikilink", wikilink_or_math)  # last, so that [[1]](url) stays a markdown link


class HtmlReader(HTMLParser):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        self.text = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in HTML_HEADINGS:
            self.text = ""
        for name, value in attrs:
            if value and name in ("id", "name"):
                self.page.anchors.add(fold(value).removeprefix("user-content-"))
            elif value and (tag, name) in (("a", "href"), ("img", "src")):
                self.page.add_url(value.strip())

    def handle_data(self, data: str) -> None:
        self.text += data

    def handle_endtag(self, tag: str) -> None:
        if tag in HTML_HEADINGS:
            self.page.anchors.add(github_anchor(self.text.strip()))


def read_frontmatter(page: Page, text: str) -> str:
    """Take in the frontmatter, and return the text after it."""
    block = FRONTMATTER.match(text)
    if not block:
        if FRONTMATTER_START.match(text):
            page.frontmatter_error = "it has no closing ---"
        return text
    try:
        properties = yaml.load(block[1], yaml.BaseLoader) or {}  # this loader builds only text, lists and dicts
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 1
        page.frontmatter_error = f"line {line}: {error.problem}"
    except (yaml.YAMLError, RecursionError):
        page.frontmatter_error = "it is not YAML"
    else:
        if isinstance(properties, dict):
            read_properties(page, properties)
        else:
            page.frontmatter_error = "it is not made of key: value lines"
    return text[block.end() :]


def read_properties(page: Page, properties: dict[str, object]) -> None:
    for key, values in properties.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, str) and key in ("alias", "aliases"):
                page.aliases.append(value)
            elif isinstance(value, str) and (wikilink := WIKILINK.fullmatch(value)):
                page.add_wikilink(wikilink[1])


def read_heading(page: Page, heading: Token, seen: Counter[str]) -> None:
    shown = "".join(part.content for part in heading.children or [] if part.type not in ("html_inline", "image"))
    anchor = github_anchor(shown)
    page.anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
    seen[anchor] += 1
    page.anchors.update([obsidian_anchor(shown), obsidian_anchor(heading.content)])
    page.anchors.update(map(fold, HEADING_ID.findall(heading.content)))


def parse_page(text: str) -> Page:
    page = Page()
    # CommonMark has no footnotes, and would take "[^1]: Ibid." for a link to the file "Ibid.".
    blocks = MARKDOWN.parse(FOOTNOTE_LABEL.sub("note:", read_frontmatter(page, text)))
    headings: Counter[str] = Counter()
    for position, block in enumerate(blocks):
        if block.type == "heading_open":
            read_heading(page, blocks[position + 1], headings)
        elif block.type == "inline":
            page.anchors.update(map(obsidian_anchor, BLOCK_ID.findall(block.content)))
        for token in block.children or [block]:
            if token.type == "wikilink":
                page.add_wikilink(token.content)
            elif token.type in ("link_open", "image"):
                page.add_url(str(token.attrGet("href") or token.attrGet("src") or ""))
            elif token.type in ("html_block", "html_inline"):
                with suppress(AssertionError):  # how HTMLParser rejects a malformed <![ section
                    HtmlReader(page).feed(token.content)
    return page
