"""Which paths a run may change."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from mdauto import markup

_PROTECTED_TOP = ("automations", "scripts", "auto.yaml")
INSTRUCTION_FILES = (
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md"),
    *("gemini.md", "heartbeat.md", "opencode.json", "opencode.jsonc"),
)
# HFS+ leaves these out when it compares names.
_INVISIBLE = dict.fromkeys((*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF))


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
