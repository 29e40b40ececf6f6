"""Keeping other people's text as text, in a page or on a terminal."""

import posixpath
import re
from urllib.parse import quote

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*\[\]<>|$~]|(?<!\w)_|_(?!\w)|(?<!\S)#|&(?=#?\w+;)|%(?=%)|\{(?=[{%])")


def decode(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def printable(text: str) -> str:
    """Spell out the characters that would drive a terminal, or that no encoding can store."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def is_plain_name(path: str) -> bool:
    """Return whether a name has no control character.

    Unlike `str.isprintable`, it allows other scripts' spaces and joiners, and new emoji.
    """
    return path.isprintable() or not (_CONTROLS.search(path) or re.search("[\t\n\u2028\u2029]", path))


def spelt(path: str) -> str:
    """Return a file's name on one line, with nothing left out."""
    return re.sub("[\t\n\u2028\u2029]", lambda found: ascii(found[0])[1:-1], printable(path.replace("\r", r"\r")))


def one_line(text: str, width: int = 200) -> str:
    line = printable(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def inline(text: str, width: int = 200) -> str:
    """Return one line of markdown that renders as `text`."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text, width))


def plain(line: str) -> str:
    """Return the text that `inline` was given."""
    return re.sub(r"\\([\\`*\[\]<>|$~_#&%{])", r"\1", line)


def plain_lines(markdown: str) -> list[str]:
    """Return the runner's own markdown as lines for a terminal.

    What it fenced is indented, and otherwise left as it was.
    """
    lines, fence = [], ""
    for line in markdown.splitlines():
        if fence and line != fence:
            lines.append(f"  {line}")
        elif line.startswith("```"):
            fence = "" if fence else "`" * line.count("`")
        elif line:
            lines.append(plain(re.sub(r"(?<!\\)\[((?:\\.|[^\]\\])*)\]\([^()]*\)", r"\1", line)))
    return lines


def words_of(line: str) -> str:
    """Return one line of markdown as it reads: without its bullet, emphasis, backticks and addresses."""
    line = re.sub(r"^(?:\s*(?:>|(?:[-*+]|#{1,6})\s))+", "", line[:2000]).strip()
    if not any(mark in line for mark in "*_`[\\"):
        return line
    pieces = (
        r"\\([^\w\s]|_)",
        r"`([^`]+)`",
        r"!?\[\[(?:[^\[\]|]*\|)?([^\[\]]+)\]\]",
        r"!?\[([^\[\]]*)\]\((?:[^()]|\([^()]*\))*\)",
        r"\*\*(\S(?:.*?\S)??)\*\*",
        r"(?<![\w*/])\*([^\s*](?:[^*]*[^\s*])?)\*(?![\w*])",
    )

    def inside(found: re.Match[str]) -> str:
        group = found.lastindex or 0
        return found[group] if group <= 2 else re.sub("|".join(pieces), inside, found[group])

    return re.sub("|".join(pieces), inside, line)


def link(text: str, target: str, *, on_page: str) -> str:
    """Return a relative link from one workspace path to another."""
    folder = posixpath.dirname(on_page)
    inside = f"{folder}/" if folder else ""
    address = (
        target.removeprefix(inside) if target.startswith(inside) else posixpath.relpath(f"/{target}", f"/{folder}")
    )
    return f"[{inline(text)}]({quote(address, errors='surrogateescape')})"


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], limit: int = 5) -> str:
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest:,} more" if rest > 0 else "")
