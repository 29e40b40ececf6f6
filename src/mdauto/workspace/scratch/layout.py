"""All of a repository except the workspace's outputs/, said in the two ways that git handles quickly."""

import os
import re
from functools import lru_cache

from mdauto.workspace.git import objects
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import outputs

_MAX_PATHSPECS = 50


class Layout:
    """The folders of a repository that a checkout shows: all but the workspace's outputs/."""

    def __init__(self, repo: Repository, commit: str | None) -> None:
        self._repo = repo
        parts = repo.prefix.split("/")[:-1]
        self._levels = ["".join(f"{part}/" for part in parts[:depth]) for depth in range(len(parts) + 1)]
        self._passed = {repo.full(outputs.FOLDER), ".git", *(level.rstrip("/") for level in self._levels)}
        listed = objects.tree_entries(repo.git, commit, [level or "." for level in self._levels])
        self._entries = {name: entry for name, entry in listed.items() if name not in self._passed}
        self.folders = [
            name for name, entry in self._entries.items() if entry.mode in (objects.TREE, objects.SUBMODULE)
        ]

    def sparse_patterns(self) -> bytes:
        """Return the sparse-checkout patterns, in git's cone form, which has no way to say "all but"."""
        lines = ["/*", "!/*/"]
        for level in self._levels[1:]:
            lines += [f"/{_escaped(level)}", f"!/{_escaped(level)}*/"]
        lines += [f"/{_escaped(folder)}/" for folder in self.folders if "\n" not in folder]
        return os.fsencode("\n".join([*lines, ""]))

    def pathspecs(self) -> list[str]:
        """Return the pathspecs for `git status`.

        Naming the folders is several times quicker than excluding one, until there are many.
        """
        top = self._repo.top
        on_disk = {level + name for level in self._levels for name in os.listdir(top / level)}
        names = sorted((on_disk | set(self._entries)) - self._passed)
        if len(names) > _MAX_PATHSPECS:
            return [f":(exclude,literal){self._repo.full(outputs.FOLDER)}"]
        return [f":(literal){name}" for name in names]


layout_of = lru_cache(maxsize=1)(Layout)  # a run asks twice


def _escaped(name: str) -> str:
    return re.sub(r"[\\*?\[]", r"\\\g<0>", name)
