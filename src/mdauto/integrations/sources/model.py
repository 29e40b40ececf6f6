"""What reading a source gives, and how it fails."""

import hashlib
import json
from typing import Any, Literal, TypedDict

Json = dict[str, Any]


class Entry(TypedDict):
    """One entry of a feed, in plain text."""

    id: str
    title: str
    link: str
    date: str | None
    summary: str
    text: str
    image: str | None
    version: str  # a digest of what it says
    identities: list[str]  # an entry that has any of these is the same entry


class Reading(TypedDict):
    """What a URL answered, as text or as entries."""

    kind: Literal["page", "data", "document", "feed"]
    title: str
    digest: str  # of all of it, also past what `lines` keeps
    lines: list[str]
    entries: list[Entry]
    left_out: dict[str, int]
    facts: Json  # of an answer that has no text
    is_json: bool
    validators: Json


class CannotRead(Exception):
    """The failure to read one source. It is `passing` if likely to mend itself: offline, a timeout, 429 or 5xx."""

    def __init__(self, cause: str, *, passing: bool = False) -> None:
        super().__init__(cause)
        self.cause = cause
        self.passing = passing


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_of_text(lines: list[str]) -> str:
    """Return a digest of a text that stays the same when only its spacing changes."""
    return digest_of("".join("".join(lines).split()))


def identity(source: str, digest: str) -> str:
    """Return an entry's identity within one source, since two feeds may both have an entry `1`."""
    return f"{source} {digest[:16]}"
