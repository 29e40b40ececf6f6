"""The git commands for one other repository, on this machine and against its remote, under one deadline."""

import time
from pathlib import Path

from mdauto import markup
from mdauto.run.repos import pull_requests
from mdauto.run.repos.address import Address
from mdauto.run.repos.errors import RepoError
from mdauto.vocabulary import Reason
from mdauto.workspace.git import network, objects
from mdauto.workspace.git.command import Git
from mdauto.workspace.git.network import reason_for

_CREDENTIAL_HELPER = r'!f() { printf "username=%s\npassword=%s\n" "$AUTO_GIT_USER" "$AUTO_GIT_PASSWORD"; }; f'


class GitSession:
    """The deadline and the login that all git commands for one repository share."""

    def __init__(self, address: Address, timeout: float, token: str | None = None) -> None:
        self.address = address
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._login = _login(address, token)

    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def timeout_error(self) -> RepoError:
        return RepoError(Reason.NETWORK, f"Work on {self.address} did not finish within {self._timeout:g} s.")

    def run(self, git: Git, *args: str, stdin: bytes = b"") -> str:
        """Run git within the deadline and return its output, or raise RepoError."""
        try:
            out, stderr = network.within(self.seconds_left(), git, *args, stdin=stdin)
        except TimeoutError:
            raise self.timeout_error() from None
        if stderr:
            stderr = self._redacted(stderr)
            raise RepoError(reason_for(stderr), f"git {args[0]} failed for {self.address}: {stderr}")
        return out

    def make_bare(self, folder: Path, like: str) -> None:
        """Create an empty repository whose objects are named by the same hash as `like`."""
        options = ("--quiet", "--bare", "--template=", f"--object-format={objects.format_of(like)}")
        self.run(isolated_git(folder.parent), "init", *options, str(folder))

    def remote_git(self, git_dir: Path) -> Git:
        """Return a git that can log in to the remote and never prompts. `git_dir` need not exist yet."""
        git = network.unprompted(Git(git_dir.parent).using(GIT_DIR=git_dir, GIT_ALLOW_PROTOCOL="https:http:ssh:file"))
        if self._login:
            # Unlike a header, a helper does not follow a redirect. The empty one drops those that would save it.
            key, (user, password) = f"credential.{self.address.origin}.helper", self._login
            git = git.using(f"{key}=", f"{key}={_CREDENTIAL_HELPER}", AUTO_GIT_USER=user, AUTO_GIT_PASSWORD=password)
        return git

    def _redacted(self, stderr: str) -> str:
        if self._login:
            stderr = stderr.replace(self._login[1], "***")
        return markup.printable(stderr.strip()[-2000:])


def isolated_git(folder: Path) -> Git:
    """Return a git without the settings of this user and machine, which a run may have written."""
    return Git(folder).using(
        "core.attributesFile=/dev/null",
        "core.excludesFile=/dev/null",
        GIT_CONFIG_GLOBAL="/dev/null",
        GIT_CONFIG_NOSYSTEM="1",
        GIT_CONFIG_COUNT="0",
        GIT_CONFIG_PARAMETERS="",
    )


def _login(address: Address, token: str | None) -> tuple[str, str] | None:
    """Return the user and password for the remote: those in its URL, or the token if it is GitHub."""
    if address.password:
        return address.user, address.password
    if token and address.scheme == "https" and pull_requests.api_for(address):
        return "x-access-token", token.strip()
    return None
