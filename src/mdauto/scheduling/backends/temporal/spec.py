"""The names and timing of a workspace's schedule on the server.

Every clone arrives at the same names, and servers keep them, so none may change. The schedule names no automation, so
no edit of a contract needs a reinstall.
"""

import os
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from mdauto.errors import AutoError
from mdauto.workspace.catalog import SETTINGS
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

TICK = "mdauto-tick"
EVERY = timedelta(minutes=1)
OFFSET = timedelta(seconds=2)  # a worker whose clock is a little behind still sees the minute's slots
# Contracts have their own `catch_up`, so one tick makes up for any number that were missed.
CATCH_UP = timedelta(minutes=1)
# Ticks may overlap, so that a slow worker delays no other. This bounds how many are open.
TICK_TIMEOUT = timedelta(minutes=3)


class Names(NamedTuple):
    """The ids of a workspace's workflows and task queues, which all start with its schedule's id."""

    schedule: str

    def queue(self, runtime: str | None = None) -> str:
        """Return a runtime's task queue or, with no runtime, the one that every worker polls."""
        return f"{self.schedule}/runtime/{runtime}" if runtime else self.schedule

    def queue_of_worker(self, identity: str) -> str:
        return f"{self.schedule}/worker/{identity}"

    def run(self, slug: str) -> str:
        """Return the id of an automation's workflow. It holds no slot, so at most one is open at a time."""
        return f"{self.schedule}/run/{slug}"

    @property
    def tick(self) -> str:
        return f"{self.schedule}/tick"


def names_of(workspace: Workspace) -> Names:
    """Derive the names from the first commit, the remote's name, the branch and the workspace's folder.

    A remote has many addresses, so only its last part is used. That tells copies of one template apart.
    """
    sync, git = workspace.settings.sync, workspace.repo.git
    if sync is None:
        message = f"Temporal's workers share their runs through a git remote, and {SETTINGS} names none."
        raise AutoError(message, f"Add `sync: {{remote: origin}}` to {SETTINGS}, commit it and push.")
    address = git.line("config", "--get", f"remote.{sync.remote}.url", ok=(0, 1))
    if not address:
        raise AutoError(f"This clone has no remote {sync.remote}.", f"Run `git remote add {sync.remote} URL`.")
    head = workspace.repo.head()
    branch = sync.branch or (head.branch or "").removeprefix("refs/heads/")
    if not (head.commit and branch):
        raise AutoError("This clone is not on a branch that has a commit.", "Check out the branch that is shared.")
    if workspace.repo.is_shallow():
        message = "On Temporal a workspace is known by its first commit, which this shallow clone lacks."
        raise AutoError(message, "Run `git fetch --unshallow`.")
    first = git.line("rev-list", "--first-parent", "--max-parents=0", head.commit)
    name = re.split("[/:]", re.sub(r"/*(\.git)?/*$", "", address.lower()))[-1]
    mark = digest(os.fsencode("\0".join((first, name, branch, workspace.repo.prefix))))[:10]
    return Names("-".join(["mdauto", *re.findall("[a-z0-9]+", name[:32]), mark]))


class ScheduleState(NamedTuple):
    """What a server says of a workspace's schedule and its workers."""

    namespace: str
    exists: bool = True
    is_changed: bool = False
    is_paused: bool = False
    unserved: Sequence[str | None] = ()  # the runtimes whose queues no worker polls; None is the common queue
