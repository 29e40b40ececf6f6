"""`feed-digest`: the feeds' waiting entries as a digest."""

import hashlib
import textwrap
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any
from urllib.parse import urljoin, urlsplit

from mdauto.errors import AutoError
from mdauto.markup import counted, one_line, some
from mdauto.tasks.digest import report
from mdauto.tasks.digest.facts import is_web_address
from mdauto.tasks.protocol import Context, Result

Entry = dict[str, Any]  # one of a change's `new`, with its `feed`'s name and its `source`

_SUMMARY_WIDTH = 240


def run(context: Context) -> Result:
    feeds = [each for each in context["fetched"] if each["kind"] == "feed"]
    notes = [f"{each['source']} could not be read: {each['cause']}." for each in context["unreadable"]]
    notes += [f"{each['source']} is not a feed." for each in context["fetched"] if each not in feeds]
    if not feeds:
        raise AutoError(" ".join(notes[:3]) or "It has no feed.", "List the feeds' own addresses under `sources`.")
    unread = len(notes)

    days, seen = context["with"]["days"], set(context["memory"].get("seen", ()))
    # Counted from the last digest, so that a holiday costs no entry.
    oldest = datetime.fromisoformat(context["since"] or context["until"]) - timedelta(days=days)
    per_feed = max(1, min(context["with"]["per_feed"], report.MAX_ITEMS // len(feeds)))
    recent: list[Entry] = []
    first: list[Entry] = []
    for change in (each for each in context["changes"] if each["kind"] == "feed"):
        feed = {"feed": one_line(change["title"] or change["source"], 60), "source": change["source"]}
        # An entry that was only edited has been in a digest already.
        new = [entry | feed for entry in change["new"] if not _was_seen(entry | feed, seen)]
        if old := [f"{_title(entry)} {entry['link']}".strip() for entry in new if _is_before(entry, oldest)]:
            notes.append(
                f"{feed['feed']} has {len(old):,} older than {counted(days, 'day')}, left out: {some(old, 20)}"
            )
        its = [entry for entry in new if not _is_before(entry, oldest)]
        recent, first = recent + its, first + its[:per_feed]

    left = _ids_to_leave(recent, first)
    waiting = Counter(entry["feed"] for entry in recent if entry["id"] in left)
    notes += [f"{name} has {number:,} more, which wait for the next digest." for name, number in waiting.items()]
    shown = [entry for entry in recent if entry["id"] not in left]
    if crowded_out := [_title(entry) for entry in shown[report.MAX_ITEMS :]]:
        notes.append(f"The digest has no room for {len(crowded_out):,} more: {some(crowded_out, 20)}")
    items = [_item(entry) for entry in shown[: report.MAX_ITEMS]]
    summary = (
        f"{len(items)} new from {len(feeds)} of {counted(len(feeds) + unread, 'feed')}." if items or notes else None
    )
    return Result(
        report.facts(items, notes, summary=summary, empty="Nothing new in your feeds."),
        metrics={"unread": unread},
        memory={} if seen and not (unread or left) else None,  # the queue has taken all that `seen` stood for
        left=sorted(left) or None,
    )


def _ids_to_leave(recent: list[Entry], first: list[Entry]) -> set[str]:
    """Return the ids of the entries after the first.

    `left` gives back every entry with that id or link, so one that shares it with an entry that is shown is shown too.
    """
    left, shown = {entry["id"] for entry in recent}, first
    while shared := left & {entry[key] for entry in shown for key in ("id", "link")}:
        left -= shared
        shown = [entry for entry in recent if entry["id"] not in left]
    return left


def _was_seen(entry: Entry, seen: set[str]) -> bool:
    """Return whether an entry is in the `memory.seen` that release 0.1.0's script kept."""
    if not seen:
        return False
    names = [entry["id"], entry["title"]]
    with suppress(ValueError):
        names.append(urljoin(entry["source"], entry["id"]))  # that script took an id for an address
    spellings = map(" ".join, product(names, (entry["link"], *names[2:])))
    return any(hashlib.sha256(ascii(each).encode()).hexdigest()[:10] in seen for each in spellings)


def _published(entry: Entry) -> datetime | None:
    try:
        moment = datetime.fromisoformat(entry["date"] or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _is_before(entry: Entry, oldest: datetime) -> bool:
    return (_published(entry) or oldest) < oldest


def _title(entry: Entry) -> str:
    return one_line(entry["title"]) or one_line(entry["summary"], 80) or "Untitled"


def _item(entry: Entry) -> report.Item:
    summary, published = entry["summary"], _published(entry)
    return {
        "title": _title(entry),
        "url": entry["link"],
        "summary": f"{textwrap.wrap(summary, _SUMMARY_WIDTH - 1)[0]}…" if len(summary) > _SUMMARY_WIDTH else summary,
        "category": entry["feed"],
        "image": entry["image"],
        "source": urlsplit(entry["link"]).netloc if is_web_address(entry["link"]) else None,
        "date": published.date().isoformat() if published else None,
    }
