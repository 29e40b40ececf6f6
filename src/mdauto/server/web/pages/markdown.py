"""The dashboard's markdown: CommonMark with wikilinks, tasks and tables, laid out as its writer saw it."""

import re
from collections.abc import Sequence
from unicodedata import bidirectional

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_WIKILINK = re.compile(r"!?\[\[([^\[\]\n]+)\]\](?!\((?:https?://|#))")  # [[1]](url) is a markdown link
_COMMENT = re.compile(r"<!--.{0,5000}?-->|%%.{0,5000}?%%", re.S)
_TASK = re.compile(r"\[([ xX])\][ \t]+")
_COLUMN_GAP = re.compile(r"[^\s.!?](?: {2,}|\t)\s*\S|\S {3,}\S")  # two spaces after a full stop are only a habit
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


def parser(*, keeps_lines: bool, hides_comments: bool = False) -> MarkdownIt:
    """Return a parser that takes HTML as text. A wikilink is a token `wikilink`, which the caller must replace."""
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": keeps_lines}).enable(["table", "strikethrough"])
    markdown.inline.ruler.before("link", "wikilink", _wikilink)
    if hides_comments:
        markdown.inline.ruler.before("link", "comment", _comment)
    if keeps_lines:
        markdown.core.ruler.before("inline", "spacing", _keep_spacing)
    markdown.core.ruler.before("inline", "tasks", _mark_tasks)
    markdown.core.ruler.push("alignment", _align_cells)
    markdown.core.ruler.push("direction", _set_directions)
    return markdown


def words_of(inline: Token) -> str:
    """Return a line's text without its markup."""
    return "".join(child.content for child in inline.children or ())


def _wikilink(state: StateInline, silent: bool) -> bool:
    # A silent call looks for the end of a link's text, where a wikilink would count as a link inside a link.
    if silent or state.linkLevel or not (found := _WIKILINK.match(state.src, state.pos, state.posMax)):
        return False
    target, _, label = found[1].partition("|")
    token = state.push("wikilink", "", 0)
    token.markup, token.info, token.content = found[0], target.strip(), label.strip() or target.strip()
    state.pos = found.end()
    return True


def _comment(state: StateInline, silent: bool) -> bool:
    if found := _COMMENT.match(state.src, state.pos, state.posMax):
        state.pos = found.end()
    return found is not None


def _keep_spacing(state: StateCore) -> None:
    """Keep the indentation of a paragraph's lines, and mark one whose lines are set in columns."""
    source = state.src.split("\n")
    for block, inline in zip(state.tokens, state.tokens[1:], strict=False):
        if block.type != "paragraph_open" or block.level or not block.map:
            continue
        lines = source[block.map[0] : block.map[1]]
        if len(lines) > 1:
            if sum(bool(_COLUMN_GAP.search(line)) for line in lines) > 1:
                block.attrs["class"] = "in-columns"
            kept = "\n".join(line.expandtabs() for line in lines).rstrip()
            inline.content = re.sub(r"(?m)^ +", lambda indent: "\N{NO-BREAK SPACE}" * len(indent[0]), kept)


def _mark_tasks(state: StateCore) -> None:
    for item, inline in zip(state.tokens, state.tokens[2:], strict=False):
        if item.type == "list_item_open" and inline.type == "inline" and (box := _TASK.match(inline.content)):
            item.attrs["class"] = "task" if box[1] == " " else "task done"
            inline.content = inline.content[box.end() :]


def _align_cells(state: StateCore) -> None:
    """Align a table's cells by a class, since the pages allow no inline style."""
    for token in state.tokens:
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).replace("text-align:", "to-")


def _set_directions(state: StateCore) -> None:
    """Give each block the direction of its first letter. `dir=auto` would fail a list whose items have it too."""
    if state.src.isascii():
        return
    undecided: list[Token] = []
    for token in state.tokens:
        if token.nesting == 1:
            undecided.append(token)
        elif token.nesting == -1:
            undecided = undecided[:-1]
        elif direction := _direction_of(token.children or ()):
            for block in undecided:
                block.attrs["dir"] = direction
            undecided = []


def _direction_of(tokens: Sequence[Token]) -> str | None:
    kinds = (bidirectional(letter) for token in tokens if token.type != "code_inline" for letter in token.content)
    return next((_DIRECTIONS[kind] for kind in kinds if kind in _DIRECTIONS), None)
