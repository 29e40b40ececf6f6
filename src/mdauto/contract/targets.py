"""Which paths a run may change, and what a date in one stands for."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from unicodedata import normalize

from mdauto import markup
from mdauto.contract.model import Contract

_PROTECTED_TOP = ("automations", "scripts", "auto.yaml")
INSTRUCTION_FILES = (
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md"),
    *("gemini.md", "heartbeat.md", "opencode.json", "opencode.jsonc"),
)
# HFS+ leaves these out when it compares names.
_INVISIBLE = dict.fromkeys((*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF))
_DATE = re.compile(r"\{\{\s*date\s*(?::\s*([^{}]*?)\s*)?\}\}", re.I)


def fold(path: str) -> str:
    """Return a path as a file system that ignores case and Unicode form compares it."""
    return path.lower() if path.isascii() else normalize("NFC", path.translate(_INVISIBLE)).casefold()


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def glob_regex(pattern: str) -> str:
    """Return the regex for a glob: `*` stops at a slash, `**` does not, and a folder stands for all in it."""
    pieces = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def translate(found: re.Match[str]) -> str:
        if found["choice"] and all(first <= last for first, last in re.findall(r"(\w)-(\w)", found["choice"])):
            return f"[{'^/' if found['not'] else ''}{found['choice']}]"
        return pieces.get(found[0]) or re.escape(found[0])

    tokens = r"\*\*/|\*\*|\[(?P<not>!)?(?P<choice>(?:\w-\w|\w)++)\]|."
    body = re.sub(tokens, translate, re.sub(r"\*{3,}", "**", pattern.rstrip("/")), flags=re.S)
    below = "/.+" if pattern.endswith("/") else "" if is_glob(pattern) else "(?:/.*)?"
    return ".*" if pattern in (".", "./") else body + below


class Targets:
    """A list of files, folders and globs to match paths against."""

    def __init__(self, patterns: Sequence[str], command_files: Iterable[str] = ()) -> None:
        patterns = [normalize("NFC", pattern) for pattern in patterns]
        self._literal = set(patterns)
        # Brackets may be part of a folder's name, as in `[2026] Plans/`.
        self._folders = tuple(f"{pattern.rstrip('/')}/" for pattern in patterns)
        self._pattern = re.compile("|".join(map(glob_regex, patterns)) or "(?!)", re.S)
        self._command_files = set(map(fold, command_files))

    def names(self, path: str) -> bool:
        """Return whether the path is listed literally."""
        return normalize("NFC", path) in self._literal

    def matches(self, path: str) -> bool:
        path = normalize("NFC", path)
        return path in self._literal or path.startswith(self._folders) or self._pattern.fullmatch(path) is not None

    def is_protected(self, path: str) -> bool:
        """Return whether the path is configuration, a script, an agent's instructions, or hidden."""
        parts = fold(path).split("/")
        return (
            parts[0] in _PROTECTED_TOP
            or parts[-1] in INSTRUCTION_FILES
            or any(part.startswith(".") for part in parts)
            or fold(path) in self._command_files
        )

    def allows(self, path: str) -> bool:
        """Return whether a change may be proposed. A protected path must be named literally."""
        parts = fold(path).split("/")
        if parts[0] in ("outputs", "") or {"..", ".git", "git~1"} & set(parts) or not markup.is_plain_name(path):
            return False
        return self.names(path) if self.is_protected(path) else self.matches(path)


def on_date(contract: Contract, day: str) -> Contract:
    """Return the contract with `{{date}}` in its targets and sources filled in for an ISO date."""
    written = (*contract.wiki_targets, *contract.sources)
    filled = {each: with_date(each, date.fromisoformat(day)) for each in written if _DATE.search(each)}
    if not filled:
        return contract
    return contract._replace(
        wiki_targets=tuple(filled.get(each, each) for each in contract.wiki_targets),
        sources=tuple(filled.get(each, each) for each in contract.sources),
        as_written={new: old for old, new in filled.items()},
    )


def with_date(text: str, day: date) -> str:
    """Fill in `{{date}}` and `{{date:FORMAT}}`. Raises ValueError for letters that stand for no part of a date."""
    parts = _date_parts(day)

    def part(found: re.Match[str]) -> str:
        if found["literal"] is None and found[0] not in parts:
            raise ValueError(f"`{found[0]}` is no part of a date")
        return parts.get(found[0]) or found["literal"]

    tokens = r"\[(?P<literal>[^\[\]]*)\]|Do|([A-Za-z%])\2*"
    return _DATE.sub(lambda found: re.sub(tokens, part, found[1] or "YYYY-MM-DD"), text)


def _date_parts(day: date) -> dict[str, str]:
    """Return what the tokens of Moment.js, which Obsidian uses, give in English."""
    iso, month, weekday = day.isocalendar(), f"{day:%B}", f"{day:%A}"
    # An English week starts on Sunday, and belongs to the year of its Saturday.
    saturday = day + timedelta(days=6 - day.isoweekday() % 7)
    week = (saturday.timetuple().tm_yday + 6) // 7
    ending = "th" if day.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    parts = {"MMMM": month, "MMM": month[:3], "dddd": weekday, "ddd": weekday[:3], "dd": weekday[:2]}
    parts |= {"Do": f"{day.day}{ending}", "Q": str((day.month + 2) // 3)}
    for letter, number in (("M", day.month), ("D", day.day), ("W", iso.week), ("w", week)):
        parts |= {letter: str(number), letter * 2: f"{number:02}"}
    for letter, year in (("Y", day.year), ("G", iso.year), ("g", saturday.year)):
        parts |= {letter * 4: str(year), letter * 2: f"{year % 100:02}"}
    return parts
