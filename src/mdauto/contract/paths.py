"""Normalise the workspace paths that people type, and refuse those that a run must never write."""

import posixpath
import re

from mdauto.contract.faults import RETYPE_SPACE, BadValue, has_no_break_space, shown

_RELATIVE = "Give a path relative to the workspace's folder, such as wiki/notes.md."


def folder(text: str) -> str:
    """Return a path with forward slashes and nothing redundant; `.` is the workspace itself."""
    _check_typing(text)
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
