"""The phrases by which a text is recognised in another: a line, or six words in a row, in any markup or case."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain

from mdauto import markup
from mdauto.workspace.record.receipt import digest

Phrase = tuple[str, ...]

_IN_A_ROW = 6
# In a script without spaces each character is taken apart, and counts as this many quarters of a word.
_QUARTERS = {
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff": 1,
    "\u3040-\u30ff": 2,
    "\u3400-\u9fff\U00020000-\U0003ffff": 3,
}
_UNSPACED = "".join(_QUARTERS)
_SCRIPT = re.compile("|".join(f"([{script}])" for script in _QUARTERS))
_WORD = re.compile(rf"[{_UNSPACED}]|[^\x00-/:-@\[-`{{-\xbf\u2000-\u2bff\u3000-\u303f\ufe0f\ufeff{_UNSPACED}]+")
_MARKUP = re.compile(r"\]\([^()\s]*+\)|(?<=\[\[)[^\[\]|\n]*+\||</?[a-zA-Z][^<>\n]*+>|\[\^\w++\]|\\[nrt]")
_EMPHASIS = re.compile(r"[*~`=\xad\u200b-\u200d]+")
_ESCAPED = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_DATED = re.compile(r"(?:\S+ )?\d{4} \d\d \d\d(?:t?[ \d]*z?)")


def text_of(content: bytes | None) -> str:
    """Return a file's text. One that is not text is a single word, so that a copy of it is recognised."""
    if content and content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content.decode("utf-16", errors="replace")
    return digest(content) if content and b"\0" in content else markup.decode(content or b"")


def strings_in(value: object) -> Iterator[str]:
    """Yield the keys and values in JSON data."""
    if isinstance(value, dict):
        yield from strings_in([*chain.from_iterable(value.items())])
    elif isinstance(value, list | tuple):
        yield from chain.from_iterable(map(strings_in, value))
    elif value is not None:
        yield str(value)


def added(old: str, new: str) -> list[str]:
    """Return the passages of a text that an older version lacks. Neighbouring lines are one passage."""
    known, passages = {line.strip() for line in old.splitlines()} - {""}, [list[str]()]
    for line in new.splitlines():
        if line.strip() not in known:
            passages[-1].append(line)
        elif passages[-1]:
            passages.append([])
    return [passage for lines in passages if (passage := "\n".join(lines).strip())]


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _readings(text: str) -> set[str]:
    """Return a text as it is written, and as it reads without links' addresses, tags, emphasis and escapes."""
    plain = _ESCAPED.sub(lambda found: bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "replace"), text)
    return {text, _EMPHASIS.sub("", html.unescape(_MARKUP.sub(" ", plain)))}


def _weight(word: str) -> int:
    found = len(word) == 1 and _SCRIPT.match(word)
    return list(_QUARTERS.values())[(found.lastindex or 1) - 1] if found else 4


def _windows(words: Sequence[str]) -> Iterator[Phrase]:
    weights, end, weight = list(map(_weight, words)), 0, 0
    for start in range(len(words)):
        while end < len(words) and weight < 4 * _IN_A_ROW:
            weight, end = weight + weights[end], end + 1
        if weight >= 4 * _IN_A_ROW:
            yield tuple(words[start:end])
        weight -= weights[start]


def _is_telling(line: Sequence[str]) -> bool:
    """Return whether a short line says something of its own, as `## Notes` does not."""
    weight, spelt = sum(map(_weight, line)), "".join(line)
    if weight >= 4 * _IN_A_ROW:
        return False
    has_digit = any(map(str.isdigit, spelt))
    return weight >= 12 or len(spelt) >= (5 if has_digit else 8 if weight >= 8 else 12)


def of(passages: Iterable[str], vocabulary: set[str] | None = None) -> set[Phrase]:
    """Return the phrases of some passages. A vocabulary leaves out, quickly, those with any other word."""
    found: set[Phrase] = set()
    for reading in chain.from_iterable(map(_readings, passages)):
        # Any two pages of one day may say `created: 2026-03-02`. The empty word in its place is in no text.
        lines = [[""] if _DATED.fullmatch(" ".join(line)) else line for line in map(words_of, reading.splitlines())]
        known = (line for line in lines if line and (vocabulary is None or vocabulary.issuperset(line)))
        found.update(map(tuple, filter(_is_telling, known)))
        words = [*chain.from_iterable(lines)]
        is_known = bytes(map(bool if vocabulary is None else vocabulary.__contains__, words))
        for stretch in re.finditer(b"\1{%d,}" % _IN_A_ROW, is_known):
            found.update(_windows(words[stretch.start() : stretch.end()]))
    return found


class Text:
    """Some texts, in which phrases are looked up in time linear in the size of both."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._readings = [words_of(reading) for text in texts for reading in _readings(text)]
        self.vocabulary = set(chain.from_iterable(self._readings))

    def having(self, phrases: Set[Phrase]) -> set[Phrase]:
        """Return those of the phrases that stand here."""
        lengths = set(map(len, phrases))
        return {
            phrase
            for words in self._readings
            for length in lengths
            for phrase in filter(phrases.__contains__, zip(*(words[at:] for at in range(length)), strict=False))
        }
