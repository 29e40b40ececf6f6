"""The context's `feedback`: the newest entries that fit, each cut so that it leaves room for others."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest
from typing import Any, NamedTuple

from mdauto import limits, markup
from mdauto.run import report
from mdauto.run.feedback import corrections
from mdauto.run.feedback.model import Page
from mdauto.vocabulary import Decision
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import DecisionRecord, Receipt
from mdauto.workspace.workspace import Workspace

Json = dict[str, Any]
_ROOM = limits.FEEDBACK_BYTES - 900  # the prompt has words around it
_DETAIL_BYTES, _RUNS, _ITEMS = 2400, 50, 20


class Private(NamedTuple):
    """Text in the feedback that is not committed. It has a `path` if consent to that page is enough to publish it."""

    run: str
    path: str | None
    text: str


class Feedback(NamedTuple):
    entries: list[Json]
    private: list[Private]


def gather(workspace: Workspace, slug: str, head: str | None, returned: Mapping[str, list[str]]) -> Feedback:
    """Return an automation's feedback. `returned` has, by rejected run, the items that this run is handed again."""
    history = workspace.history
    decided = [*history.landed(Kind.HAS_FEEDBACK, slug=slug, limit=_RUNS), *history.landed(runs=returned)]
    runs = {run.run: run for run in decided}
    found: list[DecisionRecord | Json] = [*(corrections.of(workspace, slug, head) if head else ())]
    found += [each for each in history.decision_records(*runs) if _teaches(each, runs[each.run])]
    found.sort(key=_time, reverse=True)
    # Work that is done again matters most, however much has been decided since.
    urgent = [isinstance(each, DecisionRecord) and each.run in returned for each in found]
    taken: dict[int, Feedback] = {}
    room = _ROOM
    for place in sorted(range(len(found)), key=lambda place: not urgent[place]):
        each = found[place]
        if isinstance(each, DecisionRecord):
            one = _of_decision(workspace, runs[each.run], each, returned.get(each.run, []), room)
        else:
            facts = {"run": each["run"], "decision": "corrected", "at": each["at"]}
            one = Feedback([_fitted(facts, [], [Page(*page) for page in each["pages"]], room)], [])
        if (room := room - _size(one.entries[0])) < 0:
            break
        taken[place] = one
    ordered = [taken[place] for place in sorted(taken)]
    return Feedback([one.entries[0] for one in ordered], [text for one in ordered for text in one.private])


def _teaches(record: DecisionRecord, run: Receipt) -> bool:
    if record.decision == Decision.ACCEPTED:
        said = record.remarks
        return bool(said.reason or said.turned_down or said.edited or said.local)
    return record.decision == run.decision  # another machine may have accepted what this one rejected


def _time(found: DecisionRecord | Json) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(
            found.remarks.at if isinstance(found, DecisionRecord) else found["at"]
        ).timestamp()
    return 0


def _of_decision(workspace: Workspace, run: Receipt, record: DecisionRecord, items: list[str], room: int) -> Feedback:
    from mdauto.run.feedback import decisions  # most runs have none to read, and it is slow to import

    remarks = report.whole_remarks(workspace, record)
    pages = decisions.pages_of(workspace, run, record, remarks)
    reason = remarks.reason and markup.one_line(remarks.reason, limits.REASON_CHARACTERS)
    summary = None if run.bare else markup.one_line(run.summary or "")
    facts = {"run": run.run, "decision": str(record.decision), "at": remarks.at[:40], "reason": reason}
    entry = _fitted(facts | ({"summary": summary} if summary else {}), items, pages, room)
    private = [Private(run.run, None, reason)] if reason and not record.remarks.reason else []
    for page in pages:
        if page.is_private:
            lines = [*page.added, *page.removed, *page.instead, *([page.path] if run.bare else [])]
            private += [Private(run.run, None if run.bare else page.path, line) for line in lines]
    return Feedback([entry], private)


def _fitted(facts: Json, items: Sequence[str], pages: Sequence[Page], room: int) -> Json:
    """Return an entry with as many of its items and lines as it has room for, some from each page."""
    entry = dict(facts)
    limit = min(room, _size(entry) + _DETAIL_BYTES)
    listed: dict[str, Json] = {}
    for page, key, text in _details(items, pages):
        before = json.dumps(entry)
        if page and page.path not in listed:
            listed[page.path] = {"path": markup.spelt(page.path), "fate": page.fate}
            entry.setdefault("pages", []).append(listed[page.path])
        if text:
            (listed[page.path] if page else entry).setdefault(key, []).append(text)
        if _size(entry | {"cut_short": True}) > limit:
            return dict(json.loads(before), cut_short=True)
    return entry | ({"cut_short": True} if len(items) > _ITEMS else {})


def _details(items: Sequence[str], pages: Sequence[Page]) -> Iterator[tuple[Page | None, str, str]]:
    """Yield the first item and the first lines of each page, then the second of each, and so on."""
    lists: list[list[tuple[Page | None, str, str]]] = [[(None, "items", name) for name in items[:_ITEMS]]]
    for page in pages:
        sides = {"added": page.added, "instead": page.instead, "removed": page.removed}
        lists += [[(page, key, line) for line in lines] or [(page, key, "")] for key, lines in sides.items()]
    return (each for round_ in zip_longest(*lists) for each in round_ if each)


def _size(entry: Json) -> int:
    """Return an entry's bytes as the prompt has it, inside a list."""
    return len(json.dumps([entry], indent=2, ensure_ascii=False).encode(errors="replace"))
