"""The names of the files that git does not track. A checkout lacks the ignored ones, yet links lead to them."""

import os
from collections.abc import Iterator
from itertools import islice

from mdauto.workspace.git.repository import Repository

_MOST = 200_000
_OF_PROGRAMS = ("node_modules", "__pycache__")


def names(repo: Repository, wiki: str) -> list[str]:
    """Return those in the workspace by their paths from it, the wiki's first. A hidden folder ends in a slash."""
    root = repo.top / repo.prefix
    listed = repo.git.using(folder=root).records("ls-files", "-z", "--others", "--directory")
    listed.sort(key=lambda path: not path.startswith(f"{wiki}/"))

    def expanded(path: str) -> Iterator[str]:
        name = path.rstrip("/").rpartition("/")[2]
        if not path.endswith("/") or (name.startswith(".") and name != ".") or name in _OF_PROGRAMS:
            yield path
        elif path != "outputs/" and not os.path.exists(root / path / "pyvenv.cfg"):
            try:
                entries = list(os.scandir(root / path))
            except OSError:
                return
            for entry in entries:
                yield from expanded(path + entry.name + "/" * entry.is_dir(follow_symlinks=False))

    # Git names a workspace that has no tracked file as `./`.
    return list(islice((name.removeprefix("./") for path in listed for name in expanded(path)), _MOST))
