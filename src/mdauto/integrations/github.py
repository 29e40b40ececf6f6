"""The client for GitHub's REST API, which the board channel and pull requests share."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from mdauto.integrations import tls

if TYPE_CHECKING:
    import ssl

    import httpx

PUBLIC_API = "https://api.github.com"
_HEADERS = {"Accept": "application/vnd.github+json", "User-Agent": "mdauto"}
_PAGE_SIZE = 100
_MAX_REDIRECTS = 5
# A secondary rate limit may come as a bare 403, which only these words tell from a lack of permission.
_RATE_LIMIT_PHRASES = ("rate limit", "retry your request again later", "wait a few minutes before you try again")

Record = dict[str, Any]


class Failure(Enum):
    """The ways in which a request fails. Only after NO_ANSWER, BAD_ANSWER or a 5xx may it have had its effect."""

    BAD_TOKEN = auto()  # no header could carry it
    BAD_ADDRESS = auto()
    UNREACHABLE = auto()
    UNTRUSTED = auto()  # its certificate
    NO_ANSWER = auto()
    BAD_ANSWER = auto()  # a success, but not with the JSON that GitHub would send
    REDIRECTED_AWAY = auto()
    RATE_LIMITED = auto()
    HTTP_STATUS = auto()  # any other answer but a success


class GitHubError(Exception):
    """A failed request, which each caller words for its own users. It never holds the token."""

    def __init__(
        self, failure: Failure, reason: str = "", *, status: int = 0, body: str = "", retry_after: int | None = None
    ) -> None:
        super().__init__(reason or failure.name)
        self.failure = failure
        self.reason = reason  # GitHub's `message`, or what became of the connection
        self.status = status
        self.body = body
        self.retry_after = retry_after  # seconds, if GitHub named a wait


class Client:
    """Requests with one token to one API. None is retried, since a write that failed may have had its effect.

    `timeout` gives the seconds for the next request. A repository that was renamed redirects: reads follow it, and
    writes do so with `redirect_writes`.
    """

    def __init__(self, api_url: str, token: str, *, timeout: Callable[[], float], redirect_writes: bool) -> None:
        self._api_url = api_url.rstrip("/")
        self._token = token.strip()
        self._timeout = timeout
        self._redirect_writes = redirect_writes

    def request(
        self, method: str, path: str, *, query: Mapping[str, Any] | None = None, body: Record | None = None
    ) -> Any:
        """Return the answer's JSON, or None for a 204. Raise GitHubError for anything but a success."""
        return _json_of(self._send(method, path, query, body))

    def paginate(self, path: str, **query: Any) -> Iterator[Record]:
        """Yield the records of a list, fetching each page only when it is reached."""
        for page in count(1):
            response = self._send("GET", path, query | {"per_page": _PAGE_SIZE, "page": page}, None)
            records = _json_of(response)
            if not isinstance(records, list):
                raise GitHubError(Failure.BAD_ANSWER, "it was not a list")
            yield from records
            if "next" not in response.links:
                return

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """The TLS settings, kept because loading the authorities is slow."""
        import httpx

        return httpx.create_ssl_context()

    def _send(self, method: str, path: str, query: Mapping[str, Any] | None, body: Record | None) -> httpx.Response:
        import httpx  # slow to import, and most runs with `repos` open no pull request

        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise GitHubError(Failure.BAD_TOKEN)
        headers = _HEADERS | {"Authorization": f"Bearer {self._token}"}
        try:
            http = httpx.Client(headers=headers, verify=self._tls, timeout=self._timeout())
        except (ImportError, OSError, ValueError, httpx.InvalidURL):  # whose text may quote a proxy's password
            raise GitHubError(Failure.UNREACHABLE, "the proxy or certificate variables are unusable") from None
        try:
            with http:
                response = self._follow(http, http.build_request(method, self._api_url + path, params=query, json=body))
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise GitHubError(Failure.BAD_ADDRESS) from None
        except httpx.HTTPError as error:
            if why := tls.distrust(error):
                raise GitHubError(Failure.UNTRUSTED, why) from None
            is_unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            failure = Failure.UNREACHABLE if is_unsent else Failure.NO_ANSWER
            raise GitHubError(failure, self._redacted(str(error) or type(error).__name__)) from None
        if not response.is_success:
            raise self._error_for(response)
        return response

    def _follow(self, http: httpx.Client, request: httpx.Request) -> httpx.Response:
        """Send a request, and follow the redirects that stay on its server and keep its method."""
        response = http.send(request)
        for _ in range(_MAX_REDIRECTS if request.method == "GET" or self._redirect_writes else 0):
            redirected = response.next_request
            if redirected is None or redirected.method != request.method:
                break
            if (redirected.url.scheme, redirected.url.netloc) != (request.url.scheme, request.url.netloc):
                raise GitHubError(Failure.REDIRECTED_AWAY)
            response = http.send(redirected)
        return response

    def _error_for(self, response: httpx.Response) -> GitHubError:
        status, body = response.status_code, self._redacted(response.text)
        try:
            reason = str(json.loads(body)["message"])
        except (ValueError, KeyError, TypeError):
            reason = ""
        wait = _seconds_to_wait(response.headers)
        says_limit = "retry-after" in response.headers or any(words in body.lower() for words in _RATE_LIMIT_PHRASES)
        if status == 429 or (status == 403 and (wait or says_limit)):
            return GitHubError(Failure.RATE_LIMITED, reason, status=status, body=body, retry_after=wait)
        return GitHubError(Failure.HTTP_STATUS, reason, status=status, body=body)

    def _redacted(self, text: str) -> str:
        return text.replace(self._token, "[token]")


def _json_of(response: httpx.Response) -> Any:
    try:
        return None if response.status_code == 204 else response.json()
    except ValueError:
        raise GitHubError(Failure.BAD_ANSWER, "it was not JSON") from None


def _seconds_to_wait(headers: Mapping[str, str]) -> int | None:
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return max(1, int(seconds))
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(1, int(reset) - int(time.time()))
    return None
