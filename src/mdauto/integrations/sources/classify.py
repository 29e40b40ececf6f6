"""The tests that tell a source's URL or path from free text."""

import os
import re
from pathlib import Path

from mdauto.contract.targets import is_glob

_URL = re.compile(r"https?://\S+", re.I)
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}$")
_NEVER_A_PATH = re.compile(r"^$|[\0\n]|://|^\[\[.*\]\]$")


def is_url(source: str) -> bool:
    return _URL.fullmatch(source) is not None


def url_in(source: str) -> str | None:
    """Return the URL that a source starts with, without the note that may follow it."""
    first, *note = source.split(maxsplit=1) or [""]
    url = first.rstrip(",;:") if note else first
    if url.startswith("<") and url.endswith(">"):
        url = url[1:-1]
    return url if is_url(url) else None


def is_watchable(root: Path, source: str) -> bool:
    """Return whether a source is a URL, or is or looks like a path or a glob. The rest is free text."""
    if url_in(source):
        return True
    if _NEVER_A_PATH.search(source):
        return False
    if os.path.lexists(os.path.join(root, os.path.expanduser(source))) or source.startswith(("/", "./", "../", "~/")):
        return True
    if " " not in source:
        return "/" in source or "*" in source or _EXTENSION.search(source) is not None
    # A sentence may hold a slash or end in a file's name, so with spaces one sign is not enough.
    top, slash, _ = source.partition("/")
    ends_like_a_path = source.endswith(("/", "*")) or _EXTENSION.search(source) is not None
    if slash:
        return os.path.isdir(os.path.join(root, top)) or (ends_like_a_path and " " not in top)
    return is_glob(source) and _EXTENSION.search(source) is not None
