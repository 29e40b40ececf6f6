"""What a workspace's things are called on the server. Every clone arrives at the same names."""

import os
import re
from typing import NamedTuple

from mdauto.errors import AutoError
from mdauto.workspace.catalog import SETTINGS
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace


class Names(NamedTuple):
    schedule: str

    def queue(self, runtime: str | None = None) -> str:
        """With no runtime, the one that every worker polls."""
        return f"{self.schedule}/runtime/{runtime}" if runtime else self.schedule

    def queue_of_worker(self, identity: str) -> str:
        return f"{self.schedule}/worker/{identity}"

    def run(self, slug: str) -> str:
        """It holds no slot, so an automation has one open workflow at most."""
        return f"{self.schedule}/run/{slug}"

    @property
    def tick(self) -> str:
        return f"{self.schedule}/tick"


def names_of(workspace: Workspace) -> Names:
    """A remote has many addresses, so only its last part is used. That tells copies of one template apart."""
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
    if git.line("rev-parse", "--is-shallow-repository") == "true":
        message = "On Temporal a workspace is known by its first commit, which this shallow clone lacks."
        raise AutoError(message, "Run `git fetch --unshallow`.")
    first = git.line("rev-list", "--first-parent", "--max-parents=0", head.commit)
    name = re.split("[/:]", re.sub(r"/*(\.git)?/*$", "", address.lower()))[-1]
    mark = digest(os.fsencode("\0".join((first, name, branch, workspace.repo.prefix))))[:10]
    return Names("-".join(["mdauto", *re.findall("[a-z0-9]+", name[:32]), mark]))
