"""The parsing of RSS, Atom and JSON Feed, and what makes two of their entries the same."""

import io
import re
import time
from collections import Counter
from typing import Any, NamedTuple
from xml.sax import SAXException

from mdauto.integrations.html_text import absolute, readable_lines
from mdauto.integrations.sources import bounds
from mdauto.integrations.sources.fetching import Document
from mdauto.integrations.sources.model import CannotRead, Entry, Json, digest_of, identity
from mdauto.markup import one_line

_CLOSING_TAG = re.compile(rb"</(?:\w+:)?(?:rss|feed|rdf)\s*>", re.I)
_KEY_LENGTH = 16


class RawEntry(NamedTuple):
    id: str
    title: str
    link: str
    date: str | None
    summary: str
    contents: list[str]
    attachments: list[str]
    image: str | None


class Feed(NamedTuple):
    title: str
    entries: list[RawEntry]


def identified(entries: list[RawEntry], source: str) -> list[Entry]:
    """Return the entries, newest first, each with what identifies it: its id, its link and its whole content.

    What several entries share identifies none. Dates are left out, since some feeds renew them at each build.
    """
    newest_first = sorted(entries, key=lambda entry: entry.date or "", reverse=True)
    candidates = [_candidates(entry, source) for entry in newest_first]
    # An entry that a feed merely lists twice shares nothing with another.
    uses = Counter(each for its in set(candidates) for each in its)
    return [
        _entry(entry, [each for each in its if each and uses[each] == 1] or [" ".join(its)])
        for entry, its in zip(newest_first, candidates, strict=True)
    ]


def _candidates(entry: RawEntry, source: str) -> tuple[str, ...]:
    name = entry.id or entry.link or entry.title
    whole = digest_of([entry.title, entry.link, entry.summary, entry.contents + entry.attachments])
    # With its title, since a feed that shows one entry at a time may give each the same link.
    return (
        name and identity(source, digest_of(name)),
        entry.link and f"{entry.link} {entry.title}",
        identity(source, whole),
    )


def _entry(raw: RawEntry, identities: list[str]) -> Entry:
    return Entry(
        id=one_line(raw.id or raw.link, bounds.LINK_CHARACTERS) or digest_of(identities)[:_KEY_LENGTH],
        title=one_line(raw.title),
        link=one_line(raw.link, bounds.LINK_CHARACTERS),
        date=raw.date and one_line(raw.date),
        summary=one_line(raw.summary, bounds.SUMMARY_CHARACTERS),
        text=one_line(" ".join(raw.contents) or raw.summary, bounds.ENTRY_CHARACTERS),
        image=raw.image and one_line(raw.image, bounds.LINK_CHARACTERS),
        version=digest_of([raw.title, raw.summary, raw.contents, raw.attachments]),
        identities=identities,
    )


def parse_xml(document: Document) -> Feed:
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
    return Feed(
        _plain(feed.feed.get("title_detail", {})), [_xml_entry(item, document.address) for item in feed.entries]
    )


def _xml_entry(item: Any, address: str) -> RawEntry:
    contents = [_plain(content) for content in item.get("content", [])]
    date = item.get("published_parsed") or dict(item).get("updated_parsed")
    media = [*item.get("media_content", ()), *item.get("enclosures", ())]
    pictures = [each for each in media if each.get("medium", each.get("type", "")).startswith("image")]
    images = (each.get("url") or each.get("href") for each in (*item.get("media_thumbnail", ()), *pictures))
    return RawEntry(
        id=item.get("id", ""),
        title=_plain(item.get("title_detail", {})),
        link=absolute(item["link"], address) if item.get("link") else "",
        date=time.strftime("%Y-%m-%dT%H:%M:%S+00:00", date) if date else None,
        summary=_plain(item.get("summary_detail", {})) or " ".join(contents),
        contents=contents,
        attachments=[_file_of(enclosure.get("href", "")) for enclosure in item.get("enclosures", [])],
        image=next((absolute(image, address) for image in images if image), None),
    )


def _plain(detail: Any) -> str:
    text = detail.get("value", "")
    return " ".join(readable_lines(text) if "html" in detail.get("type", "") else text.split())


def _file_of(link: str) -> str:
    """Return a link without its query, which podcast hosts sign anew for each request."""
    return link.partition("?")[0]


def parse_json(feed: Json, address: str) -> Feed:
    items = feed.get("items")
    if not isinstance(items, list):
        raise CannotRead("The feed has no list of items")
    return Feed(str(feed.get("title") or ""), [_json_entry(item, address) for item in items if isinstance(item, dict)])


def _json_entry(item: Json, address: str) -> RawEntry:
    def text(key: str) -> str:
        return "" if item.get(key) is None else " ".join(str(item[key]).split())

    content = text("content_text") or " ".join(readable_lines(text("content_html")))
    link = text("url") or text("external_url")
    return RawEntry(
        id=text("id"),
        title=text("title"),
        link=link and absolute(link, address),
        date=text("date_published") or text("date_modified") or None,
        summary=text("summary") or content,
        contents=[content],
        attachments=[_file_of(str(each.get("url"))) for each in item.get("attachments") or []],
        image=absolute(text("image"), address) if text("image") else None,
    )
