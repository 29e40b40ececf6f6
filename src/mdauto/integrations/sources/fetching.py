"""Asking for URLs, and what comes back. The requests are made in a child, by `downloading`."""

from collections.abc import Sequence
from typing import NamedTuple

from mdauto.integrations import offload
from mdauto.integrations.decoding import decode
from mdauto.integrations.sources.model import CannotRead, Json


class FetchRequest(NamedTuple):
    url: str
    validators: Json


class Document(NamedTuple):
    address: str  # where the redirects ended, without credentials
    content_type: str
    body: bytes
    validators: Json

    def text(self) -> str:
        return decode(self.body, self.content_type)


Answer = Document | CannotRead | None  # None: not modified


def fetch_all(wanted: Sequence[FetchRequest], timeout: float) -> list[Answer]:
    """Fetch the URLs side by side, and return their answers in order."""
    try:
        return list(offload.call_by_name("mdauto.integrations.sources.downloading:download_all", wanted, timeout))
    except offload.ChildDied as death:
        return [CannotRead(death.message.rstrip("."), passing=True)] * len(wanted)
