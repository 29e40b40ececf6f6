"""Making the paths in `sources` readable in a checkout, ignored or not."""

import glob
import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress

from mdauto import files
from mdauto.contract.targets import is_glob
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.scratch.checkout import Checkout

_OPEN_CHECKOUT = re.compile(r"(^|/)auto-[0-9a-f]{12}/")  # `auto begin --dir` may put one inside a source


def paths_of(repo: Repository, source: str) -> list[str]:
    """Return the files and folders that a source names, if it is a path at all."""
    source = os.path.expanduser(source) if "\0" not in source else ""
    if "://" in source or not source:
        return []
    if os.path.lexists(os.path.join(repo.root, source)):
        return [posixpath.normpath(source)]
    return sorted(glob.glob(source, root_dir=repo.root, recursive=True)) if is_glob(source) else []


def bring_in(checkout: Checkout, sources: Sequence[str]) -> list[str]:
    """Copy the ignored files that `sources` names into a checkout.

    Return the sources as the run is told them: one that lies elsewhere by its absolute path.
    """
    repo, told = checkout.repo, []
    for source in sources:
        paths = paths_of(repo, source)
        inside = [path for path in paths if is_inside(repo, path)]
        for path in inside:
            folder = repo.root / path
            for name in [posixpath.normpath(f"{path}/{name}") for name in files.walk(folder)] or [path]:
                if _OPEN_CHECKOUT.search(name):
                    continue
                if not os.path.lexists(checkout.file(name)) and files.is_regular(repo.root / name):
                    with suppress(FileNotFoundError):
                        checkout.lay(name, repo.root / name)
        told.append(source if inside == paths else os.path.normpath(repo.root / os.path.expanduser(source)))
    return told


def is_inside(repo: Repository, path: str) -> bool:
    """Return whether a path lies in the repository, and not by way of a link."""
    file = os.path.normpath(repo.root / path)
    within = f"{file}/".startswith(f"{repo.top}/") and ".git" not in path.split("/")
    return within and not os.path.isabs(path) and os.path.realpath(file) == file
