"""Values that are slow to compute, each stored with the key that says when it is out of date."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from mdauto.workspace.db.database import Database
from mdauto.workspace.db.facts import Facts

Described = dict[str, list[str | None]]  # each page's title and summary


class LastBlock(TypedDict):
    """The index's block as it was last made, which spares a run that only edits pages from going through them all."""

    lines: str
    commit: str  # whose pages it lists
    key: str  # of all else that it depends on
    described: Described  # empty where it only counts pages
    edited: list[str]  # the pages that it took from a run, and not from the commit


LAST_BLOCK = Facts[LastBlock]("index/block")


def cached(
    database: Database, kind: str, cache_keys: Mapping[str, str], compute: Callable[[list[str]], Mapping[str, Any]]
) -> dict[str, Any]:
    """Return a value for each name in `cache_keys`, computing only those whose cache key has changed."""
    if not cache_keys:
        return {}
    stored = database.query(
        "SELECT cache.key, cache.value FROM json_each(?) AS asked CROSS JOIN cache"
        " WHERE kind = ? AND cache.key = asked.key AND stamp = asked.value",
        json.dumps(cache_keys),
        kind,
    )
    values = dict(zip([name for name, _ in stored], json.loads(f"[{','.join(v for _, v in stored)}]"), strict=True))
    if missing := [name for name in cache_keys if name not in values]:
        fresh = compute(missing)
        rows = [(kind, name, cache_keys[name], json.dumps(value)) for name, value in fresh.items()]
        database.execute_many("REPLACE INTO cache VALUES (?, ?, ?, ?)", rows)
        values.update(fresh)
    return values
