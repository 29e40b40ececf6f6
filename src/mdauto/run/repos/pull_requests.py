"""GitHub's REST API, as far as a draft pull request needs it."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from mdauto import markup
from mdauto.run.repos.address import Address
from mdauto.run.repos.errors import RepoError
from mdauto.vocabulary import Reason

if TYPE_CHECKING:
    import httpx

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_HEADERS = {"Accept": "application/vnd.github+json", "User-Agent": "mdauto"}
_BODY_CHARACTERS = 60_000  # GitHub refuses more than 65,536
_ACCESS = "Give the token write access to this repository's contents and pull requests."


def api_for(address: Address) -> str | None:
    """None for a host that is not known to be GitHub, which must never see the token."""
    named = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    host = address.host
    if host in ("github.com", "www.github.com", "ssh.github.com"):
        return named or "https://api.github.com"
    if host.endswith(".ghe.com"):
        return named or f"https://api.{host}"
    if host.startswith("github."):
        return named or f"https://{host}{address.port if address.scheme == 'https' else ''}/api/v3"
    # GitHub Actions always sets the variable, so it says nothing about other hosts.
    return named if urlsplit(named).hostname in ((host,) if host else _THIS_MACHINE) else None


class PullRequests:
    def __init__(self, api: str, address: Address, token: str, seconds_left: Callable[[], float]) -> None:
        *_, self._owner, name = ["", *address.path.strip("/").removesuffix(".git").split("/")]
        self._url = f"{api}/repos/{self._owner}/{name}/pulls"
        self._address, self._token, self._seconds_left = address, token.strip(), seconds_left

    def find(self, branch: str) -> str | None:
        """Closed ones count: what a person has merged or turned down is not proposed again."""
        found = self._answer(self._send("GET", params={"head": f"{self._owner}:{branch}", "state": "all"}))
        return self._link(found[0] if isinstance(found, list) else found) if found else None

    def open_draft(self, branch: str, target: str, title: str, body: str) -> str:
        if len(body) > _BODY_CHARACTERS:
            body = body[:_BODY_CHARACTERS] + "\n\n… (cut short)"
        response = self._send(
            "POST", json={"head": branch, "base": target, "title": title, "body": body, "draft": True}
        )
        if response.status_code == 422:
            if earlier := self.find(branch):
                return earlier
            if "draft pull requests are not supported" in response.text.lower():
                message = f"The branch {branch} is pushed, but {self._address} does not offer draft pull requests."
                raise RepoError(Reason.CONFIG, message, "Open the pull request yourself, from that branch.")
        return self._link(self._answer(response))

    def _send(self, method: str, **content: Any) -> "httpx.Response":
        import httpx

        if not (self._token.isascii() and self._token.isprintable()):
            raise RepoError(Reason.AUTH, "The GitHub token has characters that no token has.", "Set the secret again.")
        headers = _HEADERS | {"Authorization": f"Bearer {self._token}"}
        timeout = max(self._seconds_left(), 0.01)
        try:  # A renamed repository redirects. httpx drops the token on the way to another host.
            return httpx.request(method, self._url, headers=headers, timeout=timeout, follow_redirects=True, **content)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise RepoError(Reason.CONFIG, "GitHub's API has no valid address.", "Check GITHUB_API_URL.") from None
        except httpx.HTTPError as error:
            raise RepoError(Reason.NETWORK, f"GitHub's API could not be reached for {self._address}: {error}") from None

    def _answer(self, response: "httpx.Response") -> Any:
        if response.is_success:
            try:
                return response.json()
            except ValueError:
                raise self._not_github() from None
        status, words = response.status_code, markup.one_line(response.text.replace(self._token, "***"), 400)
        message = f"GitHub answered {status} for {self._address}: {words}"
        if status >= 500 or status == 429 or (status == 403 and "rate limit" in words.lower()):
            raise RepoError(Reason.NETWORK, message, "Try again later.")
        if status in (401, 403, 404):  # 404 is also what a private repository says to a stranger
            raise RepoError(Reason.AUTH, message, _ACCESS)
        raise RepoError(Reason.CONFIG, message)

    def _link(self, pull_request: Any) -> str:
        if not isinstance(pull_request, dict) or "html_url" not in pull_request:
            raise self._not_github()
        return markup.one_line(str(pull_request["html_url"]), 2000)

    def _not_github(self) -> RepoError:
        message = f"The API for {self._address} does not answer as GitHub does."
        return RepoError(Reason.CONFIG, message, "Set GITHUB_API_URL to the API's address.")
