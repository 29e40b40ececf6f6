"""The claims in the lines that a change adds to a page: what can be looked up in a source, letter by letter."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

import pyromark

from mdauto.wiki import tokens

Phrase = tuple[str, ...]

_QUOTED_WORDS = 8
_UNSPACED_WEIGHT = 2 / 3  # of a word, for each character
_UNSPACED = re.compile(f"[{tokens.UNSPACED}]")
_FRONTMATTER = re.compile(r"---[ \t]*\n.*?\n---[ \t]*(?:\n|\Z)", re.S)
# List numbers, and the names of pages and blocks.
_NO_CLAIM = re.compile(r"(?m)^[ \t>#]*+\d++[.)](?=\s)|\[\[[^\[\]|\n]*+\]\]|(?<= )\^[\w-]++$")
_QUOTED = re.compile(r'"([^"]++)"|“([^“”]++)”|„([^„“”]++)[“”]|«([^«»]++)»|「([^「」]++)」|『([^『』]++)』')
_LEFT_OUT = re.compile(r"\.\.\.|…|(?<!\[)\[[^\[\]]{0,40}+\](?![\](]|  )")
_CALLOUT = re.compile(r"[ \t>]*\[!(\w+)\]")
_ATTRIBUTION = re.compile(r"(?:\n[ \t>]*+(?:[\u2013-\u2015]|--)|\s[\u2014\u2015] )[^\n]{0,80}+\Z")


class Claim(NamedTuple):
    """A URL, date or number, which is found by any one of its `keys`, or a quotation, found by all of its `phrases`."""

    line: int
    text: str
    keys: tuple[str, ...] = ()
    phrases: tuple[Phrase, ...] = ()


def added(old: str, new: str, today: str) -> list[Claim]:
    """Return the claims of the lines that only the new text has, in order. `today` is an ISO date, and is no claim."""
    new = new.replace("\r\n", "\n")
    known, code, lines = Counter(old.replace("\r\n", "\n").split("\n")), _code_lines(new), new.split("\n")
    header = found[0].rstrip("\n").count("\n") + 1 if (found := _FRONTMATTER.match(new)) else 0
    fresh = set()
    for number, line in enumerate(lines, 1):
        known[line] -= 1
        if known[line] < 0:
            fresh.add(number)

    def kind(number: int) -> str:
        line = lines[number - 1]
        if number in code or not line.strip():
            return ""
        return "header" if number <= header else "block" if line.lstrip().startswith(">") else "prose"

    claims: dict[Claim, None] = {}
    for name, group in groupby(range(1, len(lines) + 1), kind):
        numbers = list(group)
        if name and not fresh.isdisjoint(numbers):
            paragraph = [tokens.unescaped(lines[number - 1]) for number in numbers]
            claims |= dict.fromkeys(_in_paragraph(paragraph, numbers[0], name, fresh))
    return sorted((claim for claim in claims if today not in claim.keys), key=lambda claim: claim.line)


def _code_lines(text: str) -> set[int]:
    starts = [0, *accumulate(len(line) + 1 for line in text.encode().split(b"\n"))]
    found: set[int] = set()
    for event, span in pyromark.events_with_range(text, options=pyromark.Options.ENABLE_FOOTNOTES):
        if isinstance(event, dict) and isinstance(tag := event.get("Start"), dict) and "CodeBlock" in tag:
            found.update(range(bisect_right(starts, span["start"]), bisect_right(starts, span["end"] - 1) + 1))
    return found


def _in_paragraph(lines: list[str], first: int, kind: str, fresh: set[int]) -> Iterator[Claim]:
    prose = []
    for number, line in enumerate(lines, first):
        rest = list(tokens.blanked(_NO_CLAIM, tokens.without_markup(tokens.narrowed(line))))
        urls = [url for url in tokens.urls(line) if url.is_telling]
        for url in urls:
            rest[url.start : url.end] = " " * (url.end - url.start)
        if number in fresh:
            for token in (*urls, *_figures(rest)):
                yield Claim(number, line[token.start : token.end], token.keys + token.or_else)
        prose.append(tokens.without_markup(tokens.narrowed(line)))
    if kind == "header":  # its quotation marks are YAML's
        return
    written, text = "\n".join(lines), "\n".join(prose)
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    for start, end in _quotations(text, is_block=kind == "block"):
        spanned = range(first + bisect_right(starts, start) - 1, first + bisect_right(starts, end - 1))
        parts = (tuple(map(tokens.word_key, tokens.WORD.findall(part))) for part in _LEFT_OUT.split(text[start:end]))
        phrases = tuple(filter(None, parts))
        if phrases and (number := next((each for each in spanned if each in fresh), 0)):
            yield Claim(number, " ".join(re.sub(r"(?m)^[ \t>]+", "", written[start:end]).split()), phrases=phrases)


def _figures(characters: list[str]) -> Iterator[tokens.Token]:
    """Yield the dates of a line, and then the numbers outside them."""
    for date in tokens.dates("".join(characters)):
        if date.is_telling and "\0" not in characters[date.start : date.end]:
            characters[date.start : date.end] = "\0" * (date.end - date.start)
            yield date
    yield from (number for number in tokens.numbers("".join(characters)) if number.is_telling)


def _quotations(text: str, *, is_block: bool) -> Iterator[tuple[int, int]]:
    """Yield where a paragraph quotes. Of a block that starts with a quotation mark, the rest is its attribution."""
    start = 0
    if is_block and (callout := _CALLOUT.match(text)):
        is_block, start = callout[1].lower() in ("quote", "cite"), len(text.partition("\n")[0])
    start = len(text) - len(text[start:].lstrip(" \t\n>*_"))
    if is_block and not _QUOTED.match(text, start):
        attribution = _ATTRIBUTION.search(text, start)
        yield start, attribution.start() if attribution else len(text)
        return
    for found in _QUOTED.finditer(text):
        inside = found.lastindex or 0
        weight = sum(_UNSPACED_WEIGHT if _UNSPACED.match(word) else 1 for word in tokens.WORD.findall(found[inside]))
        if (is_block or round(weight) >= _QUOTED_WORDS) and not found[inside][0].isspace():  # not from inch to inch
            yield found.span(inside)
