"""The record of what was installed for a workspace, kept so that an audit need not ask every scheduler."""

import os
import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

from mdauto import clock, damage, files
from mdauto.errors import AutoError
from mdauto.scheduling.backends import environment, workflow_file
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

# The backend that all clones share. Its entry is a committed file. That is its only record.
SHARED = "github"


class Entry(NamedTuple):
    """One scheduler's installation, as things stood when it was made. The fields are stored as JSON."""

    name: str
    root: str
    local: str
    python: str
    env: dict[str, str]
    at: str
    awake: float  # the monotonic clock, which stands still while the machine sleeps
    source: str | None = None  # what a person said that other machines install mdauto from

    @classmethod
    def new(cls, workspace: Workspace, name: str) -> "Entry":
        """Return an entry with this machine's present paths and environment."""
        paths = str(workspace.root), str(workspace.local), sys.executable
        if name == SHARED:  # nothing of this machine goes into it
            return cls(name, *paths, {}, "", 0)
        for path in paths:
            if not environment.fits_on_a_line(path):
                fault = "has a newline, another control character or bytes that are not UTF-8"
                raise AutoError(f"No scheduler can be given {path!r}: it {fault}.", "Rename that folder.")
        return cls(name, *paths, environment.capture(), clock.stamp(clock.now()), time.monotonic())

    @property
    def mark(self) -> str:
        """A short digest of the workspace's path, which tells its entries from those of any other."""
        return digest(os.fsencode(self.root))[:8]

    @property
    def label(self) -> str:
        """A name that a person can recognise and every scheduler accepts."""
        words = re.findall("[a-z0-9]+", Path(self.root).name.lower()[:32])
        return "-".join(["mdauto", *words, self.mark])

    def folder(self, variable: str, in_home: str) -> Path:
        """Return the folder that the variable names, or else its default under the home folder."""
        return Path(self.env.get(variable) or Path(self.env["HOME"], in_home))


def record_file(workspace: Workspace, name: str) -> Path:
    return workspace.local / "schedulers" / f"{name}.json"


def load_entry(workspace: Workspace, name: str) -> Entry | None:
    """Return the scheduler's record. A damaged one counts as none: the audit then asks for a new install."""
    if name == SHARED:
        return Entry.new(workspace, name) if workflow_file.read(workspace) else None
    return damage.load(record_file(workspace, name), damage.Kind.SCHEDULER, lambda data: damage.record(Entry, data))


def save_entry(workspace: Workspace, entry: Entry) -> None:
    if entry.name != SHARED:
        files.save_json(record_file(workspace, entry.name), entry._asdict())


def delete_entry(workspace: Workspace, name: str) -> None:
    """Delete the scheduler's record and the mark of its last tick."""
    files.remove(record_file(workspace, name))
    files.remove(workspace.local / "ticked" / name)
