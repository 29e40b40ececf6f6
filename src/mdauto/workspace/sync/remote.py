"""The remote's branch and claims: fetching them, and pushing without force."""

import re
import time
from contextlib import suppress

from mdauto import markup
from mdauto.contract.settings import Sync
from mdauto.errors import AutoError
from mdauto.workspace.db import sync
from mdauto.workspace.db.database import Database
from mdauto.workspace.git import network
from mdauto.workspace.git.command import Git
from mdauto.workspace.git.network import reason_for
from mdauto.workspace.workspace import Workspace

CLAIMS = "refs/auto/claims"
TIMEOUT = 60.0
_FETCH = ("--no-tags", "--prune", "--no-prune-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap=")
# Another git is updating the same refs, or a claim was deleted as it was fetched. The words vary with git's version.
_CONTENDED = r"cannot lock ref|to update (local )?ref|reference already exists|incorrect old value|not our ref"
_PAUSES = (0.02, 0.05, 0.15, 0.4)


class SyncError(AutoError):
    exit_code = 1


class Offline(SyncError):
    exit_code = 75


class Remote:
    """The remote branch that a workspace syncs with."""

    def __init__(self, workspace: Workspace, settings: Sync, timeout: float = TIMEOUT) -> None:
        repo = workspace.repo
        self.name, self._repo, self._timeout = settings.remote, repo, timeout
        if self.name not in repo.git.line("remote").split():  # git would take the name for a folder
            fix = f"Run `git remote add {self.name} ADDRESS`."
            raise SyncError(f"`sync` names the remote {self.name}, which this clone does not have.", fix)
        # With the person's hooks: pre-push uploads LFS files, and may have its own say on what is published.
        self._git = network.unprompted(Git.with_hooks(repo.top))
        checked_out = (repo.head().branch or "").removeprefix("refs/heads/")
        self.branch = settings.branch or self._default_branch(workspace.database, checked_out)
        if not checked_out or checked_out != self.branch:
            fix = f"Check out {self.branch or 'a branch'}, or name another as `sync.branch` in auto.yaml."
            raise SyncError(f"{checked_out or 'A detached HEAD'} is checked out, which is not synced.", fix)
        self._tracking = f"refs/remotes/{self.name}/{self.branch}"

    def _default_branch(self, database: Database, checked_out: str) -> str:
        """Return the remote's default branch, or if it has none the first that was synced here.

        Were it whichever is checked out, a clone on another branch would serve every slot a second time.
        """
        known = sync.BRANCHES.get(database, self.name)
        if known == checked_out:
            return checked_out
        with suppress(TimeoutError):
            said, complaint = network.within(self._timeout, self._git, "ls-remote", "--symref", self.name, "HEAD")
            if not complaint:
                found = re.match(r"ref: refs/heads/(\S+)", said)
                if known := found[1] if found else known or checked_out:
                    sync.BRANCHES.set(database, known, self.name)
        return known or checked_out

    def __str__(self) -> str:
        return f"{self.name}/{self.branch}"

    def tip(self) -> str | None:
        """Return the remote's commit as last fetched."""
        return self._repo.git.line("rev-parse", "--quiet", "--verify", self._tracking, ok=(0, 1)) or None

    def fetch(self) -> str:
        """Fetch the branch and the claims, and return the branch's commit."""
        refs = (f"+refs/heads/{self.branch}:{self._tracking}", f"+{CLAIMS}/*:{CLAIMS}/*")
        complaint = self._call("fetch", *_FETCH, self.name, *refs)
        if complaint and "couldn't find remote ref" in complaint:
            fix = f"Run `git push -u {self.name} {self.branch}` once, or check out a branch that it has."
            raise SyncError(f"{self.name} has no branch {self.branch}.", fix)
        if complaint:
            raise self.refusal("fetch", complaint)
        return str(self.tip())

    def push(self, commit: str, ref: str | None = None) -> str | None:
        """Push a commit, and return git's complaint if it has one.

        Only a fetch can tell whether that was a lost race.
        """
        flags = ("--no-verify",) if ref else ()
        return self._call("push", *network.PUSH, *flags, self.name, f"{commit}:{ref or f'refs/heads/{self.branch}'}")

    def delete(self, claims: dict[str, str]) -> None:
        """Delete claims, each only if it is still that commit, since another machine may have taken it over."""
        unchanged = [f"--force-with-lease={ref}:{commit}" for ref, commit in claims.items()]
        if not self._call("push", *network.PUSH, "--no-verify", *unchanged, self.name, *(f":{ref}" for ref in claims)):
            self._repo.git.run("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in claims).encode())

    def refusal(self, verb: str, complaint: str) -> SyncError:
        said = [line for line in complaint.splitlines() if line.strip() and not line.startswith("hint:")]
        cause = markup.one_line(" ".join(said), 500)
        # A folder that is not there is a disk or share that is not mounted.
        if reason_for(complaint) == "network" or "does not appear to be a git repo" in complaint:
            return Offline(f"{self.name} cannot be reached: {cause}", "Runs go out once it can.")
        fix = f"Make `git {verb} {self.name}` work here without asking anything."
        return SyncError(f"git {verb} failed for {self}: {cause}", fix)

    def _call(self, verb: str, *args: str) -> str | None:
        for pause in _PAUSES:
            complaint = self._call_once(verb, *args)
            if not re.search(_CONTENDED, complaint or ""):
                return complaint
            time.sleep(pause)
        return self._call_once(verb, *args)

    def _call_once(self, verb: str, *args: str) -> str | None:
        try:
            return network.within(self._timeout, self._git, verb, "--quiet", "--no-recurse-submodules", *args)[1]
        except TimeoutError:
            fix = "Runs go out once it does. For a large transfer run `auto sync`, which waits longer."
            raise Offline(f"{self.name} did not answer within {self._timeout:g} s.", fix) from None
