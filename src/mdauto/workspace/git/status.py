"""Asking git which files are not as they were committed."""

import posixpath
from collections import Counter
from collections.abc import Collection

from mdauto.contract.targets import fold
from mdauto.workspace.git.repository import Repository

_MANY = 8  # git compares each name that it is given with each entry of its index


def uncommitted(repo: Repository, paths: Collection[str]) -> set[str]:
    """Return those of these files that are edited, staged, untracked, ignored or outside the repository."""
    inside = {path: repo.full(path) for path in paths if not repo.full(path).startswith("../")}
    if not inside:
        return set(paths)
    folders = Counter(map(posixpath.dirname, inside.values()))
    asked = {
        folder if (folder := posixpath.dirname(name)) and folders[folder] > _MANY else name for name in inside.values()
    }
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    # Git may spell a name otherwise than we do, or give only a folder above it.
    listed = {fold(record[3:]).rstrip("/") for record in repo.git.records("status", *flags, "--", *sorted(asked))}
    return {path for path in paths if path not in inside or _is_among(fold(inside[path]), listed)}


def _is_among(name: str, listed: set[str]) -> bool:
    parts = name.split("/")
    return any("/".join(parts[: depth + 1]) in listed for depth in range(len(parts)))
