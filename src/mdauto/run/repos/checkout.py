"""A run's checkout of another repository, and the edits that it is left with."""

import functools
import os
import stat
from pathlib import Path
from tempfile import TemporaryDirectory

from mdauto import files, limits
from mdauto.run.repos.address import Repo, locate
from mdauto.run.repos.errors import RepoError
from mdauto.run.repos.git_session import GitSession, isolated_git
from mdauto.run.repos.mirror import Mirror
from mdauto.vocabulary import Reason
from mdauto.workspace.git.command import Git, nul_separated
from mdauto.workspace.git.objects import SUBMODULE

# Files hold exactly the committed bytes, so that no conversion can pass for an edit.
_ATTRIBUTES = b"* -text -ident -filter -working-tree-encoding !diff\n"
_SECONDS_TO_COMPARE = 600


def clone(
    repo: Repo,
    *,
    workspace: Path,
    cache: Path,
    into: Path,
    timeout: float,
    token: str | None = None,
    commit: str | None = None,
) -> str:
    """Replace `into` with a checkout of the branch as it is now, or at an earlier clone's `commit`.

    Return its commit.
    """
    session, into = GitSession(locate(repo, workspace), timeout, token), into.absolute()
    mirror = Mirror(cache, session)
    with mirror.locked():
        default = mirror.update()
        branch = mirror.require_branch(repo.branch or default)
        files.remove(into)
        into.mkdir(parents=True)
        git = isolated_git(into)
        # Objects are borrowed, which git treats as read-only. Hard links would let a write reach the cache.
        options = ("--quiet", "--shared", "--no-checkout", "--template=", f"--branch={branch}")
        session.run(git, "clone", *options, "--", str(mirror.folder), ".")
    for section in ("remote.origin", f"branch.{branch}"):
        session.run(git, "config", "--remove-section", section)
    files.replace(into / ".git/info/attributes", _ATTRIBUTES)
    session.run(git, "reset", "--quiet", "--hard", commit or "HEAD", "--")
    return session.run(git, "rev-parse", "HEAD")


def changes(repo: Repo, *, workspace: Path, cache: Path, folder: Path, base: str) -> bytes:
    """Return a patch from `base` to the files in `folder`. Its `.git` is not consulted."""
    found = files.status(folder)
    if found is None:  # a script that tidies up has not asked to delete every file
        return b""
    if not stat.S_ISDIR(found.st_mode):
        message = f"The run replaced the checkout of {repo.folder_name} with a link or a file."
        raise RepoError(Reason.CONFIG, message, "Have it edit the files in place.")
    session, folder = GitSession(locate(repo, workspace), _SECONDS_TO_COMPARE), folder.absolute()
    mirror = Mirror(cache, session)
    mirror.require_commit(base)
    with TemporaryDirectory(prefix="auto-repo-") as temporary:
        git_dir, patch = Path(temporary), Path(temporary, "patch")
        session.make_bare(git_dir, like=base)
        files.replace(git_dir / "objects/info/alternates", os.fsencode(mirror.folder / "objects"))
        files.replace(git_dir / "info/attributes", _ATTRIBUTES)
        git = isolated_git(folder).using(GIT_DIR=git_dir, GIT_WORK_TREE=folder)
        session.run(git, "read-tree", base)
        _stage(session, git, repo)
        session.run(git, "diff-index", "--cached", "--binary", "--find-renames", f"--output={patch}", base, "--")
        if patch.stat().st_size > limits.PAGE_BYTES:
            raise _too_large(repo)
        return patch.read_bytes()


def _stage(session: GitSession, git: Git, repo: Repo) -> None:
    """Stage the checkout's files and links.

    `git add --all` would start git inside nested repositories, under settings that the run wrote.
    """

    @functools.cache
    def is_real_folder(path: str) -> bool:
        return files.obstacle(git.folder, f"{path}/") is None

    def is_file(path: str) -> bool:
        found = files.status(git.folder / path) if is_real_folder(os.path.dirname(path)) else None
        return found is not None and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode))

    def listed(*options: str) -> list[str]:
        return session.run(git, "ls-files", "-z", *options).split("\0")[:-1]

    tracked = {entry.partition("\t")[2] for entry in listed("--stage") if not entry.startswith(SUBMODULE)}
    kept = set(filter(is_file, tracked))
    session.run(git, "update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(sorted(tracked - kept)))
    new = set(filter(is_file, listed("--others", "--exclude-standard")))
    if sum((git.folder / path).lstat().st_size for path in new) > limits.CHANGE_BYTES:
        raise _too_large(repo)
    session.run(git, "update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(sorted(kept | new)))


def _too_large(repo: Repo) -> RepoError:
    message = f"The edits in {repo.folder_name} are over {limits.PAGE_BYTES // limits.MB} MB."
    return RepoError(
        Reason.CONFIG, message, "Have the run delete what it builds or downloads, or list that in .gitignore."
    )
