"""The cursor for polling a service's list of dated entries."""

from collections.abc import Mapping
from typing import Any, NamedTuple

OVERLAP_SECONDS = 600


class Window(NamedTuple):
    """A cursor for lists that are dated only to the second, and may show an entry late.

    It trails the newest entry, by the service's own clock, and remembers what it has seen since.
    """

    since: float
    seen: dict[str, float]

    @classmethod
    def of(cls, cursor: Mapping[str, Any]) -> "Window":
        return cls(cursor["since"], cursor["seen"])

    def including(self, taken: Mapping[str, float]) -> "Window":
        """Return the window with these entries seen, moved up to trail the newest."""
        seen = {**self.seen, **taken}
        since = max(self.since, max(seen.values(), default=0) - OVERLAP_SECONDS)
        return Window(since, {key: second for key, second in seen.items() if second >= since})
