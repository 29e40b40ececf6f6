"""The files of git's own from which it answers where a repository is, what HEAD is, and how it is set up."""

import os
from collections.abc import Sequence
from pathlib import Path

from mdauto.workspace.git.repository import Repository

_QUESTIONS = (("rev-parse", "--path-format=absolute"), ("rev-parse", "HEAD"), ("config", "-z"))


def suffice_for(argv: Sequence[str]) -> bool:
    """Return whether a command only asks git one of those questions."""
    words = list(argv[1:])
    while words[:1] == ["-c"]:
        del words[:2]
    return argv[0] == "git" and tuple(words[:2]) in _QUESTIONS


def of(repo: Repository) -> list[Path]:
    """Return the files, whether they exist or not."""
    refs = ("HEAD", "packed-refs", "reftable/tables.list", repo.head().branch or "HEAD")
    names = (*refs, "commondir", "config", "config.worktree")
    inside = [folder / name for folder in (repo.git_dir, repo.common_dir) for name in names]
    nested = [folder / ".git" for folder in (repo.root, *repo.root.parents) if folder.is_relative_to(repo.top)]
    return [*inside, *nested, *_settings(repo)]


def _settings(repo: Repository) -> list[Path]:
    """Return the usual files of settings, and those that git reads or is told to include."""
    home = Path(os.path.expanduser("~"))
    found = [
        Path(os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig"),
        Path(os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"),
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git/config"),
    ]
    records = repo.git.records("config", "-z", "--list", "--show-origin")
    for origin, setting in zip(records[::2], records[1::2], strict=True):
        file, (key, _, value) = repo.top / origin.removeprefix("file:"), setting.partition("\n")
        found += [file] if origin.startswith("file:") else []
        found += [file.parent / os.path.expanduser(value)] if key.startswith("include") else []
    return found
