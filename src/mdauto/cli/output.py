"""Printing. What runs wrote is never taken for markup or codes, and rich is imported only to lay out."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from mdauto import clock, markup
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rich.console import Console

NO_AUTOMATIONS = "There are no automations yet. `auto new SLUG` writes one."
_MIN_LAST_COLUMN_WIDTH = 28
Cell = str | tuple[str, str | None]  # a text, or a text with its colour
COLOURS = {
    **dict.fromkeys(("promoted", "fresh"), "green"),
    **dict.fromkeys(("held", "pending", "late", "blocked", "warning"), "yellow"),
    **dict.fromkeys(("failed", "stale", "error", "invalid"), "red"),
    "running": "cyan",
}
_HUES = {hue: hue for hue in ("red", "green", "yellow", "blue", "magenta", "cyan")}
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, indent=2))


def say(text: str, colour: str | None = None, *, to_stderr: bool = False) -> None:
    """Print a line, with its control characters made harmless."""
    click.echo(_styled(markup.printable(text), colour), err=to_stderr)


def warn_of_shallow_clone(consequence: str) -> None:
    say(
        f"This is a shallow clone, so {consequence}. `git fetch --unshallow` brings the rest.", "yellow", to_stderr=True
    )


def _styled(text: str, colour: str | None) -> str:
    if not (colour and text) or os.environ.get("NO_COLOR"):
        return text
    return click.style(text, bold=colour == "bold" or None, dim=colour == "dim" or None, fg=_HUES.get(colour))


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False, width=1000 if piped else None)


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Print a table whose last column wraps, or moves below its row. No cell is cut, since ids are copied from it."""
    from shutil import get_terminal_size

    from rich.cells import cell_len

    lines = [[_cell(cell) for cell in row] for row in ([(heading, "bold") for heading in headings], *rows)]
    *widths, widest_last = (max(cell_len(text) for text, _ in column) for column in zip(*lines, strict=True))
    indent = sum(widths) + 2 * len(widths)
    screen = get_terminal_size().columns if sys.stdout.isatty() else indent + widest_last
    goes_below = screen - indent < min(widest_last, _MIN_LAST_COLUMN_WIDTH)
    indent = 2 if goes_below else indent
    for number, (*cells, (last, last_colour)) in enumerate(lines):
        padded = zip(cells, widths, strict=True)
        start = "".join(_styled(text, colour) + " " * (width - cell_len(text) + 2) for (text, colour), width in padded)
        parts = [_styled(part, last_colour) for part in _wrapped(last, screen - indent)]
        if goes_below:
            start, parts = start.rstrip(), ["", *parts] if number else []
        click.echo((start + f"\n{' ' * indent}".join(parts)).rstrip())


def _cell(cell: Cell) -> tuple[str, str | None]:
    text, colour = (cell, None) if isinstance(cell, str) else cell
    return markup.one_line(text), colour


def _wrapped(text: str, width: int) -> list[str]:
    from rich.cells import cell_len

    lines: list[str] = []
    for word in text.split():
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def prose(text: str) -> None:
    """Print markdown, rendered on a terminal and as written elsewhere."""
    if not sys.stdout.isatty() or len(text) > 200_000:
        say(text)
        return
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown

    # Left to itself, rich hides what looks like HTML, and runs the lines that a script printed together.
    page = Markdown("", hyperlinks=False)
    page.parsed = MarkdownIt("commonmark", {"html": False}).enable("table").parse(markup.printable(text))
    for token in (child for block in page.parsed for child in block.children or ()):
        token.type = "hardbreak" if token.type == "softbreak" else token.type
        token.content = markup.printable(token.content)  # an entity may spell a control character
    console().print(page)


def diff(text: str, remarks: Mapping[int, Sequence[tuple[str, str]]] | None = None) -> None:
    """Print a git diff in colour, without its `index` lines and binary patches.

    `remarks` are texts with their colours, by the index of the line that they follow.
    """
    in_header, is_binary, lines = False, False, []
    for index, line in enumerate(markup.printable(text).removesuffix("\n").split("\n")):
        if line.startswith("diff --git "):
            in_header, is_binary = True, False
        in_header = in_header and not line.startswith("@@")
        if in_header and line == "GIT binary patch":
            is_binary = True
            lines.append("(not text)")
        if not (is_binary or (in_header and line.startswith("index "))):
            lines.append(_styled(line, "bold" if in_header else DIFF_COLOURS.get(line[:1])))
        lines += [_styled(markup.printable(remark), colour) for remark, colour in (remarks or {}).get(index, ())]
    click.echo("\n".join(lines))


def when(moment: str | None, layout: str = "%Y-%m-%d %H:%M") -> str:
    """Format a timestamp in the workspace's zone, so that the runs of automations in several zones compare."""
    if not moment:
        return ""
    context = click.get_current_context().find_root()
    if "zone" not in context.meta:
        context.meta["zone"] = Workspace.find(context.obj).zone_name
    return clock.shown(moment, context.meta["zone"], layout)
