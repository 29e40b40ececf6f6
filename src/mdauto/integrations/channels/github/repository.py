"""The requests about one GitHub repository, with their failures worded as a channel's."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from mdauto.integrations import github
from mdauto.integrations.channels import web_service
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.integrations.github import Failure, GitHubError, Record


class Repository:
    """One repository's part of the API. Paths are relative to it, and every failure is a ChannelError."""

    def __init__(self, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        self.name = settings["repo"]
        source = f"a token that may read and write the issues of {self.name}"
        self.service = web_service.WebService("GitHub", settings["token"], source)
        self.client = github.Client(
            settings.get("api_url", github.PUBLIC_API),
            self.service.read_token(secret),
            timeout=lambda: web_service.CALL_SECONDS,
            redirect_writes=False,  # an issue that was transferred redirects too, into another repository
        )

    @cached_property
    def owner_login(self) -> str | None:
        """The login of the token's owner. An app's token has none."""
        try:
            return login(self.client.request("GET", "/user"))
        except GitHubError as error:
            if "not accessible by integration" in error.reason:
                return None
            raise self._channel_error(error, sending=False) from None

    def get(self, path: str) -> Record:
        return dict(self.send("GET", path))

    def paginate(self, path: str, **query: Any) -> Iterator[Record]:
        """Yield the records of a list, fetching each page only when it is reached."""
        try:
            yield from self.client.paginate(f"/repos/{self.name}/{path}", **query)
        except GitHubError as error:
            raise self._channel_error(error, sending=False) from None

    def send(self, method: str, path: str, **fields: Any) -> Any:
        """Send a request with `fields` as its body, and return the answer's JSON."""
        try:
            return self.client.request(method, f"/repos/{self.name}/{path}", body=fields or None)
        except GitHubError as error:
            raise self._channel_error(error, sending=method != "GET") from None

    def _channel_error(self, error: GitHubError, *, sending: bool) -> ChannelError:
        service, status = self.service, error.status
        match error.failure:
            case Failure.BAD_TOKEN:
                return service.bad_token("it holds characters that no token has")
            case Failure.BAD_ADDRESS | Failure.UNREACHABLE | Failure.UNTRUSTED:
                return service.unreachable(error)
            case Failure.NO_ANSWER | Failure.BAD_ANSWER:
                return service.no_answer(error.reason, sending=sending)
            case Failure.REDIRECTED_AWAY:
                return service.refused("it redirected to another address", "Correct `api_url`.")
            case Failure.RATE_LIMITED:
                return service.rate_limited(error.retry_after)
        if status in (403, 404) or status < 400:  # a private repository is "not found"; a renamed one redirects
            fix = f"Check that the repository is named {self.name}, and that the token may read and write its issues."
            return service.refused(error.reason or f"HTTP {status}", fix)
        return service.failed(status, error.reason, None, sending=sending)


def login(account: Record | None) -> str:
    """Return an account's login in lower case, or "" for a deleted account."""
    return str(account["login"]).lower() if account else ""


def created(record: Record) -> float:
    """Return the Unix time at which a record was created."""
    return datetime.fromisoformat(record["created_at"]).timestamp()
