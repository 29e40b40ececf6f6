"""Normalise the workspace paths that people type, and refuse those that a run must never write."""

import posixpath
import re
from datetime import date

from mdauto.contract.faults import RETYPE_SPACE, BadValue, has_no_break_space, shown
from mdauto.contract.targets import with_date

_RELATIVE = "Give a path relative to the workspace's folder, such as wiki/notes.md."
_PLACEHOLDER = re.compile(r"\{\{.*?(?:\}\}|$)")
_DATED = (
    "`wiki_targets` and `sources` take {{date}}, or a format as in {{date:YYYY/MM/YYYY-MM-DD}} or {{date:gggg-[W]ww}}."
)


def folder(text: str) -> str:
    """Return a path with forward slashes and nothing redundant; `.` is the workspace itself."""
    _check_typing(text)
    _refuse_placeholder(text)
    typed = text.replace("\\", "/")
    if re.match(r"/|~(/|$)|[A-Za-z]:/|\w+://", typed):
        raise BadValue(f"{shown(text)} is an absolute path", _RELATIVE)
    path = posixpath.normpath(typed)
    parts = path.casefold().split("/")
    if parts[0] == "..":
        raise BadValue(f"{shown(text)} leaves the workspace", _RELATIVE)
    if ".git" in parts:
        raise BadValue(f"{shown(text)} is inside .git, which belongs to git", _RELATIVE)
    if parts[0] == "outputs":
        raise BadValue(f"{shown(text)} is inside outputs/, which only the runner writes", "Choose another folder.")
    return path


def file(text: str) -> str:
    """Return a normalised path that cannot be a folder's."""
    path = folder(text)
    if path == "." or text.endswith(("/", "\\")):
        raise BadValue(f"{shown(text)} is a folder, not a file")
    return path


def target(text: str) -> str:
    """Return a normalised file, folder or glob. A trailing slash stays, since it says that a folder is meant."""
    path = folder(text)
    if path == ".":
        return "**"
    return f"{path}/" if text.endswith(("/", "\\")) else path


def dated_target(text: str) -> str:
    """Return a normalised target that may hold a date. It is checked as a run would see it."""
    normal = target(_on_some_day(text))
    if "{{" not in text:
        return normal
    return posixpath.normpath(text.replace("\\", "/")) + "/" * normal.endswith("/")


def source(text: str) -> str:
    _refuse_placeholder(_on_some_day(text))
    return text


def _on_some_day(text: str) -> str:
    try:
        return with_date(text, date(2026, 3, 2))
    except ValueError as error:
        raise BadValue(str(error), _DATED) from None


def _refuse_placeholder(text: str) -> None:
    if found := _PLACEHOLDER.search(text):
        raise BadValue(f"{shown(found[0])} is not a placeholder that can stand here", _DATED)


def _check_typing(text: str) -> None:
    """Refuse typing mistakes that would pass for a path, and then match no page."""
    if text.startswith("[[") and text.endswith("]]"):
        raise BadValue(f"{shown(text)} is a wikilink, not a path", _RELATIVE)
    if has_no_break_space(text):
        raise BadValue(f"{shown(text)} holds a non-breaking space", RETYPE_SPACE)
    if re.search(r"[\x00-\x1f\x85\u2028\u2029]", text):
        raise BadValue(
            f"{shown(text)} holds a control character",
            "Give one path an item, with forward slashes: in double quotes, a backslash starts an escape.",
        )
    if text.startswith(("-", "\u2013", "\u2014", "\u2022")):
        raise BadValue(
            f"{shown(text)} starts with a dash or a bullet",
            "Start a list item with a plain hyphen and a space. If the name does start so, put ./ before it.",
        )
    if re.search(r"\.md[,; ]|[/*][,;] ", text):
        raise BadValue(f"{shown(text)} looks like several paths", "Write a list: [wiki/a.md, wiki/b.md].")
