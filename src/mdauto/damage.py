"""The one rule for a damaged file under .git/auto/: it is set aside and named, and counts as absent."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from mdauto import files
from mdauto.errors import AutoError

T = TypeVar("T")
FORMAT = 1  # a release whose files this one would misread gives them a higher `format`
_FOLDER = "set-aside"
_MISREAD = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


class Kind(Enum):
    """What was set aside, with what follows from that. The names are those of folders, and so are stored."""

    DATABASE = (
        "The local database was damaged or lost. History is read from git again. Approvals, pauses, tokens and waiting"
        " events are gone: approve and pause again."
    )
    JOURNAL = "The record of a run that had not landed was damaged. That run will not land, so run it again."
    LANDED = "The record of what was to follow a run was damaged. Its hooks and pull requests may not have followed."
    INTENT = "The record of an unfinished landing was damaged. See that `git status` shows only your own edits."
    OUTBOX = "The record of an unpushed run was damaged. The run is on this branch, but may need your `git push`."
    CURSOR = "The record of what a run had seen of its sources was damaged. They may be handed on once more."
    SIGHTINGS = (
        "This machine's notes on an automation's sources were damaged. Nothing is taken twice, but entries that have"
        " left their feed, and files that a rule had left waiting, are no longer known."
    )
    EDITS = "The record of a run's own lines was damaged. `auto undo` has only its commit to go by."
    PRIVATE = "The record of a run's private text was damaged. That run counts as private, and its report may be lost."
    BUILD = "The record of a build was damaged. Start that build again."
    JOB = "The record of a request to the server was damaged. `auto history` shows whether it was carried out."
    SCHEDULER = "A scheduler's record was damaged. `auto schedule status` shows whether it must be installed again."
    SAVE = "A file was saved just as it was replaced, and the two versions do not merge. This is the other one."


class SetAside(NamedTuple):
    file: Path
    what: str

    @property
    def message(self) -> str:
        return f"{self.what} It is kept as {self.file}."


class Newer(AutoError):
    """A file that only a later release can read. It is not damaged, and stays where it is."""

    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} was written by a newer mdauto.", "Upgrade mdauto.")


def load(file: Path, kind: Kind, parse: Callable[[Any], T]) -> T | None:
    """Return what `parse` makes of a stored JSON value. None if there is no file, or it was damaged."""
    before = files.status(file)
    try:
        if (content := files.read(file)) is None:
            return None
        value = files.from_json(content)
        if isinstance(value, dict) and isinstance(value.get("format"), int) and value["format"] > FORMAT:
            raise Newer(file)
        return parse(value)
    except _UnknownFields:
        raise Newer(file) from None
    except (*_MISREAD, IsADirectoryError):
        now = files.status(file)
        if before and now and before.st_ino == now.st_ino:  # else its owner has just written it anew
            set_aside(file, kind)
        return None


class _UnknownFields(Exception):
    pass


def record(cls: type[T], data: Any, build: Callable[[Any], T] | None = None) -> T:
    """Build a dataclass or named tuple in a `parse`. A sound one with further fields is a newer release's."""
    known = {name: value for name, value in data.items() if name in cls.__annotations__}
    built = shaped(build(known) if build else cls(**known), cls)
    if data.keys() - known.keys() - {"format"}:
        raise _UnknownFields
    return built


def shaped(value: Any, annotation: type[T]) -> T:
    """Return the value, or raise TypeError if it, its items or its fields are not of the annotated types."""
    if not _fits(value, annotation):
        raise TypeError(f"not a {annotation}")
    return value  # type: ignore[no-any-return]


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(_fits(value, option) for option in arguments)
    if origin is list:
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, arguments[1]) for item in value.values())
    if annotation is Any or not isinstance(annotation, type):
        return True
    fields = getattr(annotation, "__annotations__", {})
    if hasattr(annotation, "__required_keys__"):
        return isinstance(value, dict) and annotation.__required_keys__ <= value.keys()
    if annotation in (int, float, bool):
        return isinstance(value, int | float)
    if issubclass(annotation, str):
        return isinstance(value, str)
    return isinstance(value, annotation) and all(_fits(getattr(value, name), fields[name]) for name in fields)


def _home(inside: Path) -> Path:
    """Return the folder for what is set aside, given any path in or of .git/auto/."""
    places = (inside, *inside.parents)
    found = (folder for folder in places if folder.name == "auto" and (folder.parent / "HEAD").exists())
    return next(found, inside.parent) / _FOLDER


def set_aside(file: Path, kind: Kind, name: str = "") -> None:
    """Move a file of .git/auto/ to where the audit names it until a person deletes it, and warn."""
    kept = _home(file) / kind.name.lower() / f"{os.urandom(3).hex()}-{(name or file.name)[-60:]}"
    kept.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # another process was quicker
        file.rename(kept)
        _warn(SetAside(kept, kind.value))


def listed(local: Path) -> list[SetAside]:
    """Return what has been set aside, and not deleted since."""
    if not (home := _home(local)).is_dir():
        return []
    return [SetAside(file, kind.value) for kind in Kind for file in sorted((home / kind.name.lower()).glob("[!.]*"))]


@contextmanager
def warning_for_child(local: Path) -> Iterator[None]:
    """Warn of what a process that has no stderr sets aside meanwhile."""
    before = listed(local)
    try:
        yield
    finally:
        for each in listed(local):
            if each not in before:
                _warn(each)


def _warn(each: SetAside) -> None:
    # Not through an observer: any reader may meet the damage, and most have none.
    with suppress(OSError):
        print(f"Warning: {each.message}", file=sys.stderr, flush=True)
