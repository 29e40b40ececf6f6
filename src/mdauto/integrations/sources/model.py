"""The results and errors of a scan of sources."""

import hashlib
import json
from typing import Any, NamedTuple

Json = dict[str, Any]


class Unreadable(NamedTuple):
    """A source that could not be read, as a scan reports it."""

    source: str
    cause: str
    passing: bool  # likely to mend itself: offline, a timeout, 429 or 5xx


class ScanResult(NamedTuple):
    """What a scan of all the sources found, with the cursor for the next."""

    cursor: Json
    changes: list[Json]
    unreadable: list[Unreadable]
    digest: str


class SourceScan(NamedTuple):
    """What a scan found in one source. `state` is its part of the cursor, and holds at least `kind` and `digest`."""

    state: Json
    change: Json | None = None
    unread_part: str = ""


class CannotRead(Exception):
    """The failure to read one source."""

    def __init__(self, cause: str, *, passing: bool = False) -> None:
        super().__init__(cause)
        self.cause = cause
        self.passing = passing


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
