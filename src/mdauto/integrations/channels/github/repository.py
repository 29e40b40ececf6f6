"""One repository's part of GitHub's REST API.

PyGithub makes the requests. Its objects are not used, because each would fetch itself again for any field that a list
leaves out, such as `pull_request`.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any

from github import Auth, Consts, Github

from mdauto.integrations.channels import web_service
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.integrations.channels.requests_errors import translate_errors

Record = dict[str, Any]


class Repository:
    def __init__(self, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        self.name = settings["repo"]
        source = f"a token that may read and write the issues of {self.name}"
        self.service = web_service.WebService("GitHub", settings["token"], source)
        self.requester = Github(
            auth=Auth.Token(self.service.read_token(secret)),
            base_url=settings.get("api_url", Consts.DEFAULT_BASE_URL).rstrip("/"),
            timeout=web_service.CALL_SECONDS,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    @cached_property
    def owner_login(self) -> str | None:
        """The login of the token's owner. An app's token has none."""
        try:
            return login(self._request("GET", "/user")[0])
        except ChannelError as error:
            if "not accessible by integration" in error.message:
                return None
            raise

    def get(self, path: str) -> Record:
        return dict(self._request("GET", f"/repos/{self.name}/{path}")[0])

    def paginate(self, path: str, **query: Any) -> Iterator[Record]:
        """A page is fetched only when it is reached."""
        for page in count(1):
            records, headers = self._request(
                "GET", f"/repos/{self.name}/{path}", query | {"per_page": 100, "page": page}
            )
            if not isinstance(records, list):
                raise self.service.no_answer("it was not a list", sending=False)
            yield from records
            if 'rel="next"' not in headers.get("link", ""):
                return

    def send(self, method: str, path: str, **fields: Any) -> Any:
        return self._request(method, f"/repos/{self.name}/{path}", fields=fields or None)[0]

    def _request(
        self, method: str, path: str, query: Record | None = None, fields: Record | None = None
    ) -> tuple[Any, Record]:
        sending = method != "GET"
        with translate_errors(self.service, sending=sending):
            try:
                status, headers, text = self.requester.requestJson(method, path, query, input=fields)
            except RuntimeError:
                raise self.service.refused("it redirected to another address", "Correct `api_url`.") from None
            if status >= 300:
                raise self._failure(status, headers, text, sending)
            return (None if status == 204 else json.loads(text)), headers

    def _failure(self, status: int, headers: Record, text: str, sending: bool) -> ChannelError:
        try:
            reason = str(json.loads(text)["message"])
        except (ValueError, KeyError, TypeError):
            reason = ""
        if status in (403, 429):
            if "retry-after" in headers:
                return self.service.rate_limited(headers["retry-after"])
            if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
                return self.service.rate_limited(max(1, int(headers["x-ratelimit-reset"]) - int(time.time())))
            if self.requester.isRateLimitError(reason):
                return self.service.rate_limited(None)
        if status in (403, 404) or status < 400:  # a private repository is "not found"; a renamed one redirects
            fix = f"Check that the repository is named {self.name}, and that the token may read and write its issues."
            return self.service.refused(reason or f"HTTP {status}", fix)
        return self.service.failed(status, reason, None, sending=sending)


def login(account: Record | None) -> str:
    """A deleted account has none."""
    return str(account["login"]).lower() if account else ""


def created(record: Record) -> float:
    return datetime.fromisoformat(record["created_at"]).timestamp()
