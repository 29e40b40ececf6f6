"""Making the paths in `sources` readable in a checkout, ignored or not."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from mdauto import files
from mdauto.contract.model import Contract, Sandbox, grants_of
from mdauto.contract.targets import is_glob
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.workspace import Workspace

_OPEN_CHECKOUT = re.compile(r"(^|/)auto-[0-9a-f]{12}/")  # `auto begin --dir` may put one inside a source


def paths_of(repo: Repository, source: str) -> list[str]:
    """Return the files and folders that a source names, if it is a path at all."""
    source = os.path.expanduser(source) if "\0" not in source else ""
    if "://" in source or not source:
        return []
    if os.path.lexists(os.path.join(repo.root, source)):
        return [posixpath.normpath(source)]
    return sorted(glob.glob(source, root_dir=repo.root, recursive=True)) if is_glob(source) else []


def bring_in(checkout: Checkout, snapshot: Snapshot, sources: Sequence[str]) -> list[str]:
    """Copy the ignored files that `sources` names into a checkout.

    Return the sources as the run is told them: one that lies elsewhere by its absolute path.
    """
    repo, told = checkout.repo, []
    gaps = {*snapshot.left_out(), *map(repo.relative, checkout.submodules)} if sources else set()
    for source in sources:
        paths = paths_of(repo, source)
        inside = [path for path in paths if is_inside(repo, path)]
        for path in {*_below(inside, gaps), *_below(gaps, set(inside))}:
            for name in [f"{path}/{each}" for each in files.walk(repo.root / path)] or [path]:
                is_lacking = not (os.path.lexists(checkout.file(name)) or _OPEN_CHECKOUT.search(name))
                if is_lacking and files.is_regular(repo.root / name) and is_inside(repo, name):
                    with suppress(FileNotFoundError):
                        checkout.lay(name, repo.root / name)
        told.append(source if inside == paths else os.path.normpath(repo.root / os.path.expanduser(source)))
    return told


def _below(paths: Iterable[str], places: set[str]) -> list[str]:
    """Return the paths that are one of these places, or lie in one."""

    @cache
    def lies_in_one(path: str) -> bool:
        is_top = path == "." or path.endswith("..")
        return path in places or (not is_top and lies_in_one(path.rpartition("/")[0] or "."))

    return list(filter(lies_in_one, paths))


def is_inside(repo: Repository, path: str) -> bool:
    """Return whether a path lies in the repository, and not by way of a link."""
    file = os.path.normpath(repo.root / path)
    within = f"{file}/".startswith(f"{repo.top}/") and ".git" not in path.split("/")
    return within and not os.path.isabs(path) and os.path.realpath(file) == file


class Links:
    """Which symbolic links in the repository the runner follows for a run. Anyone who can push can add one."""

    def __init__(self, workspace: Workspace, contract: Contract) -> None:
        self._workspace, self._contract = workspace, contract

    def leads_out(self, path: str) -> bool:
        """Return whether a link takes this path to something that is neither in the checkout nor named."""
        repo = self._workspace.repo
        spelt = Path(os.path.normpath(repo.root / path))
        target = Path(os.path.realpath(spelt))
        if target == spelt or not spelt.is_relative_to(repo.top) or any(map(target.is_relative_to, self._named)):
            return False
        if not target.is_relative_to(repo.top) or ".git" in target.relative_to(repo.top).parts:
            return True
        return bool(repo.ignored([os.path.relpath(target, repo.root)], even_if_tracked=False))

    @cached_property
    def _named(self) -> list[Path]:
        """The places that the contract names. Naming a link names its target, unless it lies in the wiki."""
        contract, root = self._contract, self._workspace.root
        grants, wiki = grants_of(contract.sandbox) or Sandbox(), root / self._workspace.wiki
        watched = [trigger["files"] for trigger in contract.triggers if "files" in trigger]
        globs = [name for each in watched for name in (each["glob"] if isinstance(each, dict) else each)]
        found = [(root / os.path.expanduser(path)).resolve() for path in (*grants.read, *grants.write)]
        for source in (*contract.sources, *globs):
            parts = Path(os.path.expanduser(source.replace("\0", ""))).parts
            start = Path(os.path.normpath(root.joinpath(*takewhile(lambda part: not is_glob(part), parts))))
            if not (start.is_relative_to(wiki) or root.is_relative_to(start)):
                found.append(Path(os.path.realpath(start)))
        return found
