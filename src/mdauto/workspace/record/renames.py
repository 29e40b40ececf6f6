"""outputs/renamed/: a file for each `auto rename`, by which every clone knows an automation's earlier names."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from mdauto.workspace.record import outputs

FOLDER = f"{outputs.FOLDER}/renamed"


class Rename(NamedTuple):
    order: int
    old: str
    new: str
    until: str  # runs of `old` that start later are those of another automation, which has taken that name
    triggers: dict[str, str]  # the new id of each trigger that it changed

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.order}.{self.old}.{self.new}.json"

    def undone(self, order: int, until: str) -> "Rename":
        return Rename(order, self.new, self.old, until, {new: old for old, new in self.triggers.items()})

    def to_bytes(self) -> bytes:
        return f"{json.dumps(self._asdict(), indent=2)}\n".encode()


def parsed(contents: Iterable[bytes]) -> list[Rename]:
    """Return the renames in some files, oldest first. A damaged one is left out, and hides no other."""
    found = []
    for content in contents:
        with suppress(ValueError, LookupError, TypeError):
            said = json.loads(content)
            triggers = {str(old): str(new) for old, new in dict(said["triggers"]).items()}
            rename = Rename(int(said["order"]), str(said["old"]), str(said["new"]), said["until"], triggers)
            if datetime.fromisoformat(rename.until).tzinfo and f"{rename.old}{rename.new}".replace("-", "").isalnum():
                found.append(rename)
    return sorted(found, key=lambda rename: rename[:3])


def on_disk(root: Path) -> list[Rename]:
    return parsed(file.read_bytes() for file in (root / FOLDER).glob("*.json")) if (root / FOLDER).is_dir() else []


def name_now(renames: Iterable[Rename], slug: str, started: datetime | None = None) -> str:
    """Return the name of the automation that had this slug when a run started, or before all of these renames."""
    for rename in renames:
        if slug == rename.old and (started is None or started <= datetime.fromisoformat(rename.until)):
            slug = rename.new
    return slug
