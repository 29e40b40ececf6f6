"""What goes out and what comes back."""

from typing import NamedTuple

from mdauto.errors import AutoError


class Call(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


class Reply(NamedTuple):
    status: int
    text: str
    cut: bool


class HttpFailed(AutoError):
    """Names the host at most: a path, a query, a header or an error page may hold a credential."""
