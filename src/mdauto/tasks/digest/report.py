"""A built-in task's items as the facts of a digest. Nothing that a stranger wrote may fail the digest's check."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import urldefrag

from mdauto.markup import one_line
from mdauto.tasks.digest.facts import is_web_address
from mdauto.tasks.digest.schema import SCHEMA

MAX_ITEMS: int = SCHEMA["properties"]["items"]["maxItems"]
_NOTES = SCHEMA["properties"]["notes"]
_FIELDS = SCHEMA["properties"]["items"]["items"]["properties"]

Item = dict[str, str | None]


def facts(items: Sequence[Item], notes: Sequence[str], *, summary: str | None, empty: str) -> str:
    """Return the JSON of a digest, with each text cut to its limit, and without odd addresses or repeated images."""
    fitted: list[dict[str, Any]] = [{key: _fitted(key, value) for key, value in item.items()} for item in items]
    images = set()
    for item in fitted:
        image = urldefrag(item["image"]).url if item["image"] else None
        item["image"] = None if image in images else image
        images.add(image)
    shown = [one_line(note, _NOTES["items"]["maxLength"]) for note in notes[: _NOTES["maxItems"]]]
    return json.dumps({"summary": summary, "empty": empty, "notes": shown, "items": fitted})


def _fitted(key: str, text: str | None) -> str | None:
    limit = _FIELDS[key]["maxLength"]
    if key in ("url", "image"):
        address = (text or "").strip().replace(" ", "%20")
        return address if len(address) <= limit and is_web_address(address) else None
    return one_line(text or "", limit) or None
