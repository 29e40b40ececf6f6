"""The parsing of RSS, Atom and JSON Feed, and the comparison of their entries."""

import io
import re
import time
from collections import Counter
from typing import Any, NamedTuple
from xml.sax import SAXException

from mdauto.integrations.html_text import absolute, readable_lines
from mdauto.integrations.sources import bounds
from mdauto.integrations.sources.fetching import Document
from mdauto.integrations.sources.model import CannotRead, Json, SourceScan, digest_of
from mdauto.markup import one_line

_CLOSING_TAG = re.compile(rb"</(?:\w+:)?(?:rss|feed|rdf)\s*>", re.I)
_KEY_LENGTH = 16


class Entry(NamedTuple):
    id: str
    title: str
    link: str
    date: str | None
    summary: str
    rest: list[str]  # the full text and the attachments: compared, but not shown

    def record(self) -> str:
        """Return a digest of which entry this is, followed by one of what it says.

        Its date is left out, since some feeds renew that at each build.
        """
        content = digest_of([self.title, self.link, self.summary, self.rest])
        return digest_of(self.id or self.link or self.title or content)[:_KEY_LENGTH] + content[:_KEY_LENGTH]

    def shown(self) -> Json:
        """Return the entry as a change lists it."""
        return {
            "title": one_line(self.title),
            "link": one_line(self.link, bounds.LINK_CHARACTERS),
            "date": self.date and one_line(self.date),
            "summary": one_line(self.summary, bounds.SUMMARY_CHARACTERS),
        }


def compare(entries: list[Entry], before: Json) -> SourceScan:
    """Return a feed's state, with the entries that are new or updated since `before`."""
    newest_first = sorted(entries, key=lambda entry: entry.date or "", reverse=True)
    current = {entry.record(): entry for entry in newest_first[: bounds.WATCHED_ENTRIES]}
    remembered: list[str] = before.get("entries", [])
    known, known_keys = set(remembered), {record[:_KEY_LENGTH] for record in remembered}
    # Where several entries share an id or a link, none is a version of another.
    uses = Counter(record[:_KEY_LENGTH] for record in current)
    groups: dict[str, list[Entry]] = {"new": [], "updated": []}
    replaced = set()
    for record, entry in current.items():
        key = record[:_KEY_LENGTH]
        if record in known:
            continue
        if key in known_keys and uses[key] == 1:
            replaced.add(key)
        groups["updated" if key in replaced else "new"].append(entry)

    dropped = [record for record in remembered if record not in current and record[:_KEY_LENGTH] not in replaced]
    kept = [*current, *dropped][: bounds.REMEMBERED_ENTRIES]
    state = {"kind": "feed", "digest": digest_of(sorted(current)), "entries": kept}
    if not any(groups.values()):
        return SourceScan(state)
    limit = bounds.LISTED_ENTRIES
    listed = {name: [entry.shown() for entry in group[:limit]] for name, group in groups.items()}
    left_out = {name: len(group) - limit for name, group in groups.items() if len(group) > limit}
    if len(entries) > bounds.WATCHED_ENTRIES:
        left_out["uncompared_entries"] = len(entries) - bounds.WATCHED_ENTRIES
    return SourceScan(state, {**listed, "left_out": left_out})


def xml_entries(document: Document) -> list[Entry]:
    import feedparser  # type: ignore[import-untyped]

    # A stream, because feedparser would take bytes for the name of a file to open.
    feed = feedparser.parse(
        io.BytesIO(document.body),
        response_headers={"content-type": document.content_type},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not feed.get("version"):
        raise CannotRead("The answer is not a feed")
    # Many feeds are a little malformed, and are read all the same; one that never ends has lost entries.
    if isinstance(feed.get("bozo_exception"), SAXException) and not _CLOSING_TAG.search(document.body[-4096:]):
        raise CannotRead("The feed is cut short")
    return [_xml_entry(item, document.address) for item in feed.entries]


def _xml_entry(item: Any, address: str) -> Entry:
    contents = [_plain(content) for content in item.get("content", [])]
    date = item.get("published_parsed") or dict(item).get("updated_parsed")
    return Entry(
        id=item.get("id", ""),
        title=_plain(item.get("title_detail", {})),
        link=absolute(item["link"], address) if item.get("link") else "",
        date=time.strftime("%Y-%m-%dT%H:%M:%S+00:00", date) if date else None,
        summary=_plain(item.get("summary_detail", {})) or " ".join(contents),
        rest=contents + [_file_of(enclosure.get("href", "")) for enclosure in item.get("enclosures", [])],
    )


def _plain(detail: Any) -> str:
    text = detail.get("value", "")
    return " ".join(readable_lines(text) if "html" in detail.get("type", "") else text.split())


def _file_of(link: str) -> str:
    """Return a link without its query, which podcast hosts sign anew for each request."""
    return link.partition("?")[0]


def json_entries(feed: Json, address: str) -> list[Entry]:
    items = feed.get("items")
    if not isinstance(items, list):
        raise CannotRead("The feed has no list of items")
    return [_json_entry(item, address) for item in items if isinstance(item, dict)]


def _json_entry(item: Json, address: str) -> Entry:
    def text(key: str) -> str:
        return "" if item.get(key) is None else " ".join(str(item[key]).split())

    content = text("content_text") or " ".join(readable_lines(text("content_html")))
    link = text("url") or text("external_url")
    return Entry(
        id=text("id"),
        title=text("title"),
        link=link and absolute(link, address),
        date=text("date_published") or text("date_modified") or None,
        summary=text("summary") or content,
        rest=[content, *(_file_of(str(each.get("url"))) for each in item.get("attachments") or [])],
    )
