"""The code that commands load from the workspace, found by reading it. Nothing is run."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mdauto import limits, markup, text
from mdauto.contract.commands import named_files
from mdauto.wiki import pages
from mdauto.workspace.loaded_code import languages, shell
from mdauto.workspace.loaded_code.references import SOMEWHERE, How, Reference, References, is_code

# Installed packages, and files of variables, whose secrets an approval must not store or show.
_NOT_THE_WORKSPACES_CODE = r"(?:^|/)(?:(?:\.?venv|node_modules)/|\.env(?:\.\w+)?$)"


class LoadedCode(NamedTuple):
    contents: dict[str, bytes]
    paths: set[str]  # also those that would be loaded if they existed


def loaded_by(root: Path, commands: Iterable[str]) -> LoadedCode:
    """Return the files that these commands run, and all that those load in turn."""
    commands, found = list(commands), References()
    for command in commands:
        shell.read(found, "", command)
    waiting = {(path, How.RUN) for path in named_files(commands).programs}
    seen: set[tuple[str, How]] = set()
    contents: dict[str, bytes] = {}
    # A file may name a folder that changes where earlier references lead, so all are resolved again in each round.
    while waiting := (waiting | _resolved(root, found)) - seen:
        seen |= waiting
        for path, how in sorted(waiting):
            if not os.path.isfile(root / path):  # unlike Path.is_file, false for any odd word
                continue
            if how in (How.RUN, How.SOURCED) and not path.endswith(shell.SUFFIXES):
                found.module_folders.add(Reference(path, ".", How.IMPORTED))
            if path not in contents:
                contents[path] = text.to_lf((root / path).read_bytes())
                _read(root, found, path, contents[path][: limits.CONTRACT_BYTES])
    return LoadedCode(dict(sorted(contents.items())), {path for path, _ in seen})


def _resolved(root: Path, found: References) -> set[tuple[str, How]]:
    paths = {(path, each.how) for each in found.files for path in _paths(root, found, each)}
    return {(path, how) for path, how in paths if not re.search(_NOT_THE_WORKSPACES_CODE, path)}


def _read(root: Path, found: References, path: str, content: bytes) -> None:
    real = os.path.relpath(os.path.realpath(root / path), os.path.realpath(root))
    if real != path:
        found.files.add(Reference("", real, How.SOURCED))
    if b"\0" not in content:
        languages.read(found, path, markup.decode(content))


def _paths(root: Path, found: References, reference: Reference) -> Iterator[str]:
    """Yield each workspace path that a reference may mean."""
    if reference.how == How.MODULE:
        starts = {start for each in found.module_folders for start in _places(root, each, _beside(each))}
    elif reference.how == How.IMPORTED:
        starts = _beside(reference)
    else:
        entered = {start for each in found.folders for start in _places(root, each, {"", *_beside(each)})}
        starts = {"", *_beside(reference), *entered}
    for place in _places(root, reference, starts):
        if SOMEWHERE not in place:
            # A line of prose may start with a path, so what is only in a command's place must look like a program.
            if reference.how != How.RUN or is_code(place) or _is_program(root, place):
                yield place
        elif is_code(place):
            yield from glob.glob("*".join(map(glob.escape, place.split(SOMEWHERE))), root_dir=root)


def _is_program(root: Path, path: str) -> bool:
    if pages.is_page(path) or not os.path.isfile(root / path) or not os.access(root / path, os.R_OK):
        return False
    with (root / path).open("rb") as stream:
        return stream.read(2) == b"#!" or (os.access(root / path, os.X_OK) and "." not in posixpath.basename(path))


def _beside(reference: Reference) -> set[str]:
    return {posixpath.dirname(reference.origin)}


def _places(root: Path, reference: Reference, starts: set[str]) -> Iterator[str]:
    """Yield a name as seen from each start. One below an unknown folder is also tried from those above its file."""
    name = os.path.expanduser(reference.name) if reference.name.startswith("~/") else reference.name
    if name.startswith("/"):
        name, starts = os.path.relpath(name, root), {""}
    elif name.partition("/")[0] == SOMEWHERE:
        parts = reference.origin.split("/")
        name, starts = name[2:], starts | {"/".join(parts[:depth]) for depth in range(len(parts))}
    for start in starts:
        place = posixpath.normpath(posixpath.join(start, name))
        if place.partition("/")[0] != ".." and len(place) < 1000 and "\0" not in place:
            yield place
