"""Finding and opening a run's draft pull request on GitHub."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from mdauto import markup
from mdauto.integrations import github, offload, tls
from mdauto.integrations.github import Failure, GitHubError
from mdauto.run.repos.address import Address
from mdauto.run.repos.errors import RepoError
from mdauto.vocabulary import Reason

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_BODY_CHARACTERS = 60_000  # GitHub refuses more than 65,536
_ACCESS = "Give the token write access to this repository's contents and pull requests."
_ALLOW_WORKFLOWS = (
    'Turn on "Allow GitHub Actions to create and approve pull requests" in its Settings, Actions, General. '
    "Open this one yourself, from that branch."
)


def api_for(address: Address) -> str | None:
    """Return the URL of the host's GitHub API, or None for a host that is not known to be GitHub.

    Such a host must never see the token.
    """
    named = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    host = address.host
    if host in ("github.com", "www.github.com", "ssh.github.com"):
        return named or github.PUBLIC_API
    if host.endswith(".ghe.com"):
        return named or f"https://api.{host}"
    if host.startswith("github."):
        return named or f"https://{host}{address.port if address.scheme == 'https' else ''}/api/v3"
    # GitHub Actions always sets the variable, so it says nothing about other hosts.
    return named if urlsplit(named).hostname in ((host,) if host else _THIS_MACHINE) else None


class PullRequests:
    """The pull requests of one repository, asked for in a child process. Every failure is an AutoError."""

    def __init__(self, api: str, address: Address, token: str, seconds_left: Callable[[], float]) -> None:
        self._requests: Callable[[], _Requests] = lambda: _Requests(api, address, token, seconds_left())

    def find(self, branch: str) -> str | None:
        """Return the URL of the branch's pull request, if it has one.

        Closed ones count: what a person has merged or turned down is not proposed again.
        """
        return offload.call(self._requests().find, branch)

    def open_draft(self, branch: str, target: str, title: str, body: str) -> str:
        """Open a draft pull request and return its URL, or that of one which was opened meanwhile."""
        return offload.call(self._requests().open_draft, branch, target, title, body)


class _Requests:
    """What the child does for `PullRequests`. Every failure is a RepoError."""

    def __init__(self, api: str, address: Address, token: str, seconds: float) -> None:
        *_, self._owner, name = ["", *address.path.strip("/").removesuffix(".git").split("/")]
        self._path = f"/repos/{self._owner}/{name}/pulls"
        self._address = address
        self._client = github.Client(api, token, timeout=partial(max, seconds, 0.01), redirect_writes=True)

    def find(self, branch: str) -> str | None:
        try:
            found = self._client.request("GET", self._path, query={"head": f"{self._owner}:{branch}", "state": "all"})
        except GitHubError as error:
            raise self._repo_error(error) from None
        return self._link(found[0] if isinstance(found, list) else found) if found else None

    def open_draft(self, branch: str, target: str, title: str, body: str) -> str:
        if len(body) > _BODY_CHARACTERS:
            body = body[:_BODY_CHARACTERS] + "\n\n… (cut short)"
        draft = {"head": branch, "base": target, "title": title, "body": body, "draft": True}
        try:
            return self._link(self._client.request("POST", self._path, body=draft))
        except GitHubError as error:
            if error.status == 422 and (earlier := self.find(branch)):
                return earlier
            if error.status == 422 and "draft pull requests are not supported" in error.body.lower():
                message = f"The branch {branch} is pushed, but {self._address} does not offer draft pull requests."
                raise RepoError(Reason.CONFIG, message, "Open the pull request yourself, from that branch.") from None
            if "github actions is not permitted to create" in error.body.lower():
                message = f"The branch {branch} is pushed, but {self._address} forbids pull requests to workflows."
                raise RepoError(Reason.CONFIG, message, _ALLOW_WORKFLOWS) from None
            raise self._repo_error(error) from None

    def _repo_error(self, error: GitHubError) -> RepoError:
        match error.failure:
            case Failure.BAD_TOKEN:
                message = "The GitHub token has characters that no token has."
                return RepoError(Reason.AUTH, message, "Set the secret again.")
            case Failure.BAD_ADDRESS:
                return RepoError(Reason.CONFIG, "GitHub's API has no valid address.", "Check GITHUB_API_URL.")
            case Failure.UNREACHABLE | Failure.NO_ANSWER:
                return RepoError(Reason.NETWORK, f"GitHub's API could not be reached for {self._address}: {error}")
            case Failure.UNTRUSTED:
                message = f"The certificate of GitHub's API for {self._address} is not trusted: {error}."
                return RepoError(Reason.CONFIG, message, tls.FIX)
            case Failure.BAD_ANSWER | Failure.REDIRECTED_AWAY:
                return self._not_github()
        message = f"GitHub answered {error.status} for {self._address}: {markup.one_line(error.body, 400)}"
        if error.status >= 500 or error.failure is Failure.RATE_LIMITED:
            return RepoError(Reason.NETWORK, message, "Try again later.")
        if error.status in (401, 403, 404):  # 404 is also what a private repository says to a stranger
            return RepoError(Reason.AUTH, message, _ACCESS)
        return RepoError(Reason.CONFIG, message)

    def _link(self, pull_request: Any) -> str:
        if not isinstance(pull_request, dict) or "html_url" not in pull_request:
            raise self._not_github()
        return markup.one_line(str(pull_request["html_url"]), 2000)

    def _not_github(self) -> RepoError:
        message = f"The API for {self._address} does not answer as GitHub does."
        return RepoError(Reason.CONFIG, message, "Set GITHUB_API_URL to the API's address.")
