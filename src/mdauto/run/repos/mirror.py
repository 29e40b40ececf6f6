"""The cache of other repositories: one bare copy of each, which only the runner writes."""

import hashlib
import os
from pathlib import Path

from mdauto import files, locks, markup
from mdauto.run.repos.errors import RepoError
from mdauto.run.repos.git_session import GitSession, isolated_git
from mdauto.vocabulary import Reason

_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_FETCH = ("--quiet", "--prune", "--update-shallow", "--no-write-fetch-head", "--no-recurse-submodules")
# Tidying stays under our lock, and drops nothing: checkouts borrow objects, and a held run needs its base later.
_GC_SETTINGS = ("gc.autoDetach=false", "maintenance.autoDetach=false", "gc.pruneExpire=never")


class Mirror:
    def __init__(self, cache: Path, session: GitSession) -> None:
        self.session = session
        self.folder = cache.absolute() / f"{hashlib.sha256(os.fsencode(str(session.address))).hexdigest()[:24]}.git"
        self.git = isolated_git(self.folder).using(GIT_DIR=self.folder)

    def locked(self) -> locks.Lock:
        """Take the mirror's lock within the deadline, and return it."""
        lock = locks.attempt(self.folder.with_suffix(".lock"), self.session.seconds_left())
        if lock is None:
            raise self.session.timeout_error()
        return lock

    def update(self) -> str | None:
        """Fetch from the remote, and return its default branch, if it has one. The caller holds the lock."""
        remote, url = self.session.remote_git(self.folder).using(*_GC_SETTINGS), self.session.address.url
        listing = self.session.run(remote, "ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*").splitlines()
        if not listing:
            raise RepoError(
                Reason.CONFIG, f"{self.session.address} has no default branch.", "Push a first commit to it."
            )
        self._prepare(like=listing[-1].partition("\t")[0])
        self.session.run(remote, "fetch", *_FETCH, "--", url, *_REFS)
        for line in listing:
            if line.startswith("ref: refs/heads/") and line.endswith("\tHEAD"):
                return line.removeprefix("ref: refs/heads/").removesuffix("\tHEAD")
        return None

    def branches(self) -> dict[str, str]:
        """Return each branch's commit, by the branch's name."""
        listing = self.session.run(self.git, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listing.split("\n") if line)

    def require_branch(self, branch: str | None) -> str:
        """Return the branch's name, or raise RepoError if the remote has no such branch."""
        branches = self.branches()
        if branch in branches:
            return branch
        missing = f"branch `{markup.one_line(branch)}`" if branch else "default branch"
        fix = f"Set `branch` to one of: {markup.some(list(branches))}."
        raise RepoError(Reason.CONFIG, f"{self.session.address} has no {missing}.", fix)

    def require_commit(self, commit: str) -> None:
        if not (self.folder.is_dir() and self.git.succeeds("cat-file", "-e", "--", f"{commit}^{{commit}}")):
            message = f"The commit that the run started from, {commit[:12]} of {self.session.address}, is gone."
            raise RepoError(Reason.CONFIG, message, "Run the automation again.")

    def _prepare(self, like: str) -> None:
        """Create the mirror, or clear what a killed git left in it."""
        if (self.folder / "HEAD").exists():
            # Nobody else works here while we hold the lock, so these are from a git that was killed.
            for pattern in ("*.lock", "ref*/**/*.lock", "objects/info/**/*.lock", "objects/pack/tmp_*"):
                for leftover in list(self.folder.glob(pattern)):
                    files.remove(leftover)
            return
        draft = self.folder.with_suffix(".new")
        files.remove(draft)
        files.remove(self.folder)
        self.session.make_bare(draft, like)
        draft.rename(self.folder)
