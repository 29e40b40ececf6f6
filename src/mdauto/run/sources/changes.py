"""A batch as `changes` in a run's context: one object for each source."""

from collections import Counter
from collections.abc import Sequence

from mdauto import markup
from mdauto.integrations.sources.lines import difference
from mdauto.integrations.sources.model import Json
from mdauto.run.sources.items import Item
from mdauto.run.sources.queue import TRIGGERS, Queue

_SHOWN_OF_AN_ENTRY = ("id", "title", "link", "date", "summary", "image")


def listed(queue: Queue, handed: Sequence[Item], later: Sequence[Item]) -> list[Json]:
    """Return the changes in the order of the contract's sources. `left_out` counts what waits for a later run."""
    found = []
    for source in (*queue.names, TRIGGERS):
        if items := [item for item in handed if item.source == source]:
            change = _files(items) if items[0].is_file else _answer(queue, source, items)
            waiting = Counter(item.change for item in later if item.source == source)
            found.append({"source": source, **change, "left_out": {**waiting, **change.get("left_out", {})}})
    return found


def _files(items: list[Item]) -> Json:
    return {"kind": "files"} | {
        change: sorted(markup.printable(item.name) for item in items if item.change == change)
        for change in ("added", "changed", "removed")
    }


def _answer(queue: Queue, source: str, items: list[Item]) -> Json:
    reading = queue.seen.readings[source]
    common = {"kind": reading["kind"], "title": reading["title"], "left_out": reading["left_out"]}
    if reading["kind"] == "feed":
        changes, groups = {id(item.entry): item.change for item in items}, dict[str, list[Json]](new=[], updated=[])
        for entry in queue.seen.entries[source]:
            if change := changes.get(id(entry)):
                groups[change].append({key: value for key, value in entry.items() if key in _SHOWN_OF_AN_ENTRY})
        return common | groups
    if reading["facts"]:
        return common | reading["facts"]
    taken = queue.ledger.latest(items[0].keys[0])
    before = queue.seen.texts[source].get(taken or "")
    diff, left_out = difference(before or [], reading["lines"])
    unknown = {"earlier_text": 1} if taken and before is None else {}  # only another machine has it
    return common | {"diff": diff, "left_out": left_out | reading["left_out"] | unknown}
