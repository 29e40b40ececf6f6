"""A request, its reply and its failure."""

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
    """A request failed. The message names only the host, since anything else may hold a credential."""
