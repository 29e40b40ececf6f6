"""Turning a patch into one pushed branch and one draft pull request, however often it is tried."""

from pathlib import Path
from tempfile import TemporaryDirectory

from mdauto import markup
from mdauto.run.repos.address import Repo, locate
from mdauto.run.repos.errors import RepoError
from mdauto.run.repos.git_session import GitSession
from mdauto.run.repos.mirror import Mirror
from mdauto.run.repos.pull_requests import PullRequests, api_for
from mdauto.vocabulary import Reason
from mdauto.workspace.git import network
from mdauto.workspace.git.command import Git

_PUSH = ("--quiet", "--no-recurse-submodules", *network.PUSH)


def publish(
    repo: Repo,
    *,
    workspace: Path,
    cache: Path,
    base: str,
    patch: bytes,
    branch: str,
    title: str,
    body: str,
    token: str | None,
    timeout: float,
) -> str:
    """Push a patch as a branch, and open a draft pull request.

    Return the pull request's URL, or a sentence that names the branch where none can be opened.

    What is already done is read from the remote, so a crash leaves nothing to repair.
    """
    address = locate(repo, workspace)
    session, api = GitSession(address, timeout, token), api_for(address)
    pull_requests = PullRequests(api, address, token, session.seconds_left) if api and token else None
    title = markup.one_line(title) or branch
    mirror = Mirror(cache, session)
    with mirror.locked():
        default = mirror.update()
        target = repo.branch or default
        if branch in (default, target) or not mirror.git.succeeds("check-ref-format", f"refs/heads/{branch}"):
            message = f"`{markup.one_line(branch)}` cannot be a run's own branch in {address}."
            raise RepoError(Reason.CONFIG, message, "Use a new branch, such as auto/SLUG/RUN.")
        # Asked before pushing, because a merged pull request's branch is often deleted.
        if pull_requests and (earlier := pull_requests.find(branch)):
            return earlier
        target = mirror.require_branch(target)
        mirror.require_commit(base)
        _push_once(mirror, branch, base, _patched_tree(mirror, base, patch), title, _author(workspace))
        if pull_requests:
            return pull_requests.open_draft(branch, target, title, markup.printable(body))
    why = "the contract's `secrets` hold no GITHUB_TOKEN" if api else "it is not on GitHub"
    return f"Pushed the branch {branch} to {address}. No pull request was opened, as {why}."


def _patched_tree(mirror: Mirror, base: str, patch: bytes) -> str:
    with TemporaryDirectory(prefix="auto-repo-") as temporary:
        git = mirror.git.using(GIT_INDEX_FILE=Path(temporary, "index"))
        mirror.session.run(git, "read-tree", base)
        mirror.session.run(git, "apply", "--cached", "--whitespace=nowarn", stdin=patch)
        return mirror.session.run(git, "write-tree")


def _author(workspace: Path) -> tuple[str, ...]:
    """Return git's settings for the person's identity in the workspace, or for a stand-in."""
    stand_ins = {"user.name": "auto", "user.email": "auto@localhost"}
    git = Git(workspace)
    return tuple(f"{key}={git.line('config', key, ok=(0, 1)) or stand_in}" for key, stand_in in stand_ins.items())


def _push_once(mirror: Mirror, branch: str, base: str, tree: str, title: str, author: tuple[str, ...]) -> None:
    if _is_pushed(mirror, branch, base, tree):
        return
    session = mirror.session
    commit = session.run(mirror.git.using(*author), "commit-tree", "-p", base, tree, stdin=f"{title}\n".encode())
    try:
        session.run(
            session.remote_git(mirror.folder),
            "push",
            *_PUSH,
            "--",
            session.address.url,
            f"{commit}:refs/heads/{branch}",
        )
    except RepoError as error:
        if error.reason != Reason.CONFIG:
            raise
        mirror.update()  # the push of a runner that was killed may have arrived meanwhile
        if not _is_pushed(mirror, branch, base, tree):
            raise


def _is_pushed(mirror: Mirror, branch: str, base: str, tree: str) -> bool:
    """Return whether the branch holds this change, with or without a person's commits on top."""
    tip = mirror.branches().get(branch)
    if tip is None:
        return False
    commits = mirror.session.run(mirror.git, "log", "--format=%T %P", f"{base}..{tip}", "--")
    if f"{tree} {base}" in commits.splitlines():
        return True
    message = f"{mirror.session.address} already has a branch {branch}, with other changes."
    raise RepoError(Reason.CONFIG, message, "Rename or delete that branch, or apply the run's patch yourself.")
