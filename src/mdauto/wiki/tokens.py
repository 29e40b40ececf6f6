"""The URLs, dates, numbers and words of a text, each with keys that stay the same however it is spelt.

Every pattern repeats possessively or within bounds, so that reading takes time linear in the text.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import unquote

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"

_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})++|\\[nrt]|\\[!-/:-@\[-`{-~]|&#?\w{1,8};")
_VARIANT = re.compile(r"[^\D0-9]|[\uff01-\uff5e\xa0\u2009\u202f\u3000\u066a-\u066c\u2010\u2011\u2019]")
_ASCII = dict(zip("\u066a\u066b\u066c\u2010\u2011\u2019", "%.,--'", strict=True))
_MARKUP = re.compile(
    r"\]\((?:[^()\n]|\([^()\n]*+\))*+\)|</?[a-zA-Z][a-zA-Z0-9]*+(?:\s[^<>\n]*+)?/?>|\[\^[^\[\]\n]*+\]|\[\d{1,3}\]"
    r"|(?<=\[\[)[^\[\]|\n]*+\|"
)
_BETWEEN = r"\s\x00-/:-@\[-`{-\xbf" "\u060c\u061b\u061f\u0964\u0965\u2000-\u2bff\u3000-\u303f\ufe0f\ufeff"
_LETTERS = f"[^{_BETWEEN}{UNSPACED}]++"
_JOINER = r"(?:-\r?\n|[-*\xad\u200b-\u200d]{1,3}|(?<=\d)[.,](?=\d))"
WORD = re.compile(f"[{UNSPACED}]|{_LETTERS}(?:{_JOINER}{_LETTERS})*+")
_JOINERS = re.compile(r"[-*.,\r\n\xad\u200b-\u200d]")

_IN_URL = r"""[^\s<>"`|\\()\[\]{}\u2014\u201c\u201d\u3000-\u303f\uff01-\uff5e]"""
_URL = re.compile(
    rf"(?:(https?://)|(?<![a-z0-9.@/-])(?=[a-z0-9-]{{1,63}}+\.[a-z]))(?:{_IN_URL}|\({_IN_URL}*+\))++", re.I
)

_MONTH_NAMES = """
    january jan januar janvier enero janeiro gennaio januari января
    february feb februar février febrero fevereiro febbraio februari февраля
    march mar märz mars marzo março maart марта
    april apr avril abril aprile апреля
    may mai mayo maio maggio mei мая
    june jun juni juin junio junho giugno июня
    july jul juli juillet julio julho luglio июля
    august aug août agosto augustus августа
    september sep sept septembre septiembre setembro settembre сентября
    october oct oktober octobre octubre outubro ottobre октября
    november nov novembre noviembre novembro ноября
    december dec dezember décembre diciembre dezembro dicembre декабря"""
_MONTHS = {name: n for n, line in enumerate(_MONTH_NAMES.strip().split("\n"), 1) for name in line.split()}
_GAP = r"[\s*_]{0,4}+"
_DAY = rf"(?P<d>\d\d?)(?!\d)(?:st|nd|rd|th|er|\.)?{_GAP}"
_NAME = rf"(?P<m>[^\W\d_]{{3,10}}+)\.?,?{_GAP}"
_YEAR = r"(?:de )?(?P<y>[12]\d{3})(?!\d)"
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"(?<!\d)(?P<y>[12]\d{3})(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)(?!\d)",
        r"(?<!\d)(?:(?P<y>[12]\d{3}) ?[年년] ?)?(?P<m>\d\d?) ?[月월](?: ?(?P<d>\d\d?) ?[日일号])?",
        r"(?<![\d.])(?P<d>\d\d?)(?P<either>[-/.])(?P<m>\d\d?)(?P=either)(?P<y>[12]\d{3})(?!\d)",
        rf"(?<![\d.,:]){_DAY}(?:of |de |-)?{_NAME}(?:-?{_YEAR})?",
        rf"(?<![^\W_]){_NAME}(?=\d|de )(?:{_DAY},?{_GAP})?(?:{_YEAR})?",
    )
]

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "milliard": 9, "trillion": 12, "万": 4, "萬": 4, "億": 8, "亿": 8}
_SHORT_SCALES = {"k": 3, "m": 6, "mio": 6, "b": 9, "bn": 9, "mrd": 9}
_CURRENCY = "[$€£¥₹₩₽￥]|USD|EUR|GBP|JPY|CHF"
_NUMBER = re.compile(
    rf"""(?:(?P<price>{_CURRENCY}){_GAP}|(?<![a-z])(?P<version>v|version\ ))?(?<!\d)
    (?P<digits>\d{{1,9}}+(?:\.\d{{1,9}}+){{2,6}}+(?:,\d\d?(?!\d))?
      | \d\d?(?:,\d\d){{1,5}},\d{{3}}(?!\d)
      | [1-9]\d{{0,2}}(?P<group>[,.'_\ ])\d{{3}}(?:(?P=group)\d{{3}}){{0,6}}(?!\d)(?:(?!(?P=group))[.,]\d++)?
      | \d++(?:\.\d++|,\d\d?(?![\d,]))? | (?<![\w.])\.\d++)
    (?:{_GAP}(?P<scale>{"|".join(_SCALES)}|(?:{"|".join(_SHORT_SCALES)})(?![a-z0-9])))?
    (?:{_GAP}(?:(?P<percent>%(?!%)|per\ ?cent|pro[cz]ent|pour\ ?cent|por\ ciento|процент|パーセント)
      |(?P<currency>(?:{_CURRENCY})(?!\ ?\d)|dollars?|euros?|円|元|ドル)))?""",
    re.X | re.I,
)
_SIGNS = {
    **dict.fromkeys(("usd", "dollar", "dollars", "ドル"), "$"),
    **dict.fromkeys(("eur", "euro", "euros"), "€"),
    **dict.fromkeys(("jpy", "￥", "円", "元"), "¥"),
    "gbp": "£",
}
_MAX_DIGITS = 25


class Token(NamedTuple):
    """A stretch of text. Two are the same if a key of the one that is looked for is among all that the other offers."""

    start: int
    end: int
    keys: tuple[str, ...]
    implied: tuple[str, ...] = ()  # what else it vouches for, as a date does for its year
    is_telling: bool = True  # so it is worth looking for
    or_else: tuple[str, ...] = ()  # what will do for it too, though it does not vouch for that


def unescaped(text: str) -> str:
    """Return a text without the escapes of markdown, HTML and JSON. It keeps its lines."""

    def plain(found: re.Match[str]) -> str:
        escape = found[0]
        if escape.startswith("\\u"):
            return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace").replace("\n", " ")
        if escape[0] == "&":
            return html.unescape(escape).replace("\n", " ")
        return " " if escape[1] in "nrt" else escape[1]

    return _ESCAPE.sub(plain, text)


def narrowed(text: str) -> str:
    """Return a text with any script's digits, and full-width signs, in ASCII. Each character keeps its place."""

    def plain(found: re.Match[str]) -> str:
        sign = found[0]
        return str(int(sign)) if sign.isdecimal() else _ASCII.get(sign) or unicodedata.normalize("NFKC", sign)

    return text if text.isascii() else _VARIANT.sub(plain, text)


def blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)


def without_markup(text: str) -> str:
    """Return a text with spaces in place of tags, footnote marks and the addresses of links."""
    return blanked(_MARKUP, text)


def word_key(word: str) -> str:
    if word.isascii() and word.isalnum():
        return word.lower()
    return _JOINERS.sub("", unicodedata.normalize("NFKC", word).casefold())


def urls(text: str) -> Iterator[Token]:
    """Yield the addresses. One without `http` only vouches."""
    for found in _URL.finditer(text):
        url = found[0].rstrip(".,;:!?'*_~")
        # Where words have no spaces, the sentence goes on right after the address.
        if cut := re.search(f"(?<=[a-zA-Z0-9])[{UNSPACED}\uac00-\ud7a3][^/]{{0,500}}+$", url[:2000]):
            keys: tuple[str, ...] = (_url_key(url), _url_key(url := url[: cut.start()]))
        else:
            keys = (_url_key(url),)
        yield Token(found.start(), found.start() + len(url), keys, is_telling=bool(found[1]) and "." in keys[0] + url)


def _url_key(url: str) -> str:
    address, _, query = re.sub(r"^https?://(?:[^/@]*+@)?", "", url.lower()).partition("#")[0].partition("?")
    wanted = sorted(part for part in query.split("&") if not part.startswith("utm_"))
    return unquote(f"//{address.removeprefix('www.').rstrip('/')}?{'&'.join(wanted)}").lower()


def dates(text: str) -> Iterator[Token]:
    """Yield the dates in a narrowed text, the most exact forms first. Their places may overlap."""
    for pattern in _DATES:
        for found in pattern.finditer(text):
            year, name, day = found["y"] or "", found["m"], int(found["d"] or 0)
            month = int(name) if name.isdecimal() else _MONTHS.get(name.lower(), 0)
            if not (month and (year or day)):
                continue
            readings = [(month, day), *([(day, month)] if found.groupdict().get("either") in ("/", "-") else [])]
            if readings := [(m, d) for m, d in readings if 0 < m <= 12 and d <= 31]:
                keys = tuple(f"{year}-{m:02}-{d:02}" for m, d in readings)
                parts = tuple(key for m, d in readings for key in (f"{year}-{m:02}-00", f"-{m:02}-{d:02}", year))
                end = found.start() + len(found[0].rstrip(" \t\r\n*_.,"))
                yield Token(found.start(), end, keys, parts, bool(year) or not name.islower())  # "2 may be"


def numbers(text: str) -> Iterator[Token]:
    """Yield the numbers in a narrowed text. Telling are those of three digits, percentages, prices and versions."""
    for found in _NUMBER.finditer(text):
        digits, (start, end) = found["digits"], found.span("digits")
        before, after = text[max(found.start() - 2, 0) : found.start()], text[end : end + 7]
        if len(digits) > _MAX_DIGITS or re.fullmatch(r"\d[a-f]", before) or re.match(r"[a-f]+\d", after):
            continue  # part of a hash
        values, scale = _values(digits, found["group"]), (found["scale"] or "").lower()
        power = _SCALES.get(scale) or _SHORT_SCALES.get(scale)
        scaled = [_spelt(Decimal(value).scaleb(power)) for value in values] if power else []
        unit = "%" if found["percent"] else "$" if found["price"] or found["currency"] else ""
        is_version = digits.count(".") > 1 or bool(found["version"] and "." in digits)
        count = sum(map(str.isdigit, digits))
        if is_version and (found["version"] or not values):
            keys = [f"v{digits}"]
        elif scale in _SCALES:
            keys = scaled
        elif unit and count < 3 and digits.isdigit():  # any text has a bare 12
            keys = [unit + values[0], *scaled]
        else:
            keys = [*values, *scaled]
        implied = [f"v{digits}", *values, *(unit + value for value in values)]
        if found["group"] == " " or "," in (text[max(start - 1, 0) : start], after[:1].strip(",") or after[:2].strip()):
            implied += re.split("[, ]", digits)  # cells of a table
        elif not found["group"]:
            implied += digits.split(",")
        is_name = before[-1:].isascii() and before[-1:].isalpha() and not found["price"]
        is_telling = (count >= 3 or is_version or bool(unit) or scale in _SCALES) and not is_name
        # A price is found in its own currency, or where the number has none.
        named = (found["price"] or found["currency"] or "").lower()
        sign = _SIGNS.get(named, named)
        implied += [*keys, *(f"{key} {sign}" for key in (*keys, *implied))]
        keys, bare = ([f"{key} {each}" for key in keys] for each in (sign, "")) if sign else (keys, [])
        yield Token(found.start(), found.end(), tuple(keys), tuple(implied), is_telling, tuple(bare))


def _values(digits: str, group: str | None) -> list[str]:
    """Return what a number may mean. `1,250` has two meanings, `160,000` one, and `1.2.3` none."""
    if digits.isdigit():
        return [digits.lstrip("0") or "0"]
    if not group and (thousands := re.fullmatch(r"\d{1,3}(\.)\d{3}(?:\.\d{3})+(?:,\d+)?|\d\d?(,)[\d,]+,\d{3}", digits)):
        group = thousands[1] or thousands[2]
    readings = [digits.replace(group, "")] if group else []
    readings += [digits] if group != " " and not (group and digits.endswith(f"{group}000")) else []
    decimals = (reading.replace(",", ".") for reading in readings)
    return [_spelt(Decimal(each)) for each in decimals if re.fullmatch(r"\d*\.?\d+", each)]


def _spelt(value: Decimal) -> str:
    return f"{value.normalize():f}"
