"""The cached checks of each automation, which go out of date with time as well as with their cache keys."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from mdauto.workspace.db.cache import cached
from mdauto.workspace.db.database import Database

_KIND = "audited"

# Declared by a call, because `from` is a keyword. An entry holds from one Unix time until just before the other.
Entry = TypedDict("Entry", {"checked": Any, "from": float, "until": float})


def entries(
    database: Database, cache_keys: Mapping[str, str], now: float, compute: Callable[[str], Entry]
) -> dict[str, Entry]:
    """Return an entry for each slug, computing those that have expired or whose cache key has changed."""
    expired = "NOT (json_extract(value, '$.from') <= ?2 AND ?2 < json_extract(value, '$.until'))"
    database.execute(f"DELETE FROM cache WHERE kind = ?1 AND {expired}", _KIND, now)
    return cached(database, _KIND, cache_keys, lambda slugs: {slug: compute(slug) for slug in slugs})
