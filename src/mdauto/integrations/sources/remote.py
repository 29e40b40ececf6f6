"""Reading URLs, each answer as the kind of thing that it is: a feed, data, a document or a page."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from mdauto.integrations.html_text import readable_lines, title_of
from mdauto.integrations.sources import bounds, documents, feeds
from mdauto.integrations.sources.fetching import Answer, Document, FetchRequest, fetch_all
from mdauto.integrations.sources.lines import truncated
from mdauto.integrations.sources.model import CannotRead, Reading, digest_of, digest_of_text
from mdauto.markup import one_line

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_FIRST_TAG = re.compile(r"\s*(?:<[?!][^>]*>\s*|\]>\s*)*<(?:\w+:)?(\w+)")
_HTML_START = re.compile(r"\s*<(?:!doctype html|html|head|body)\b", re.I)
_SNIFFED_CHARACTERS = 8192


def read_urls(urls: Mapping[str, str], before: Mapping[str, Reading]) -> dict[str, Reading | CannotRead]:
    """Return what each URL answers now, by its name. `before` has the last answers."""
    wanted = [FetchRequest(url, before[name]["validators"] if name in before else {}) for name, url in urls.items()]
    answers = fetch_all(wanted, bounds.FETCH_SECONDS)
    return {name: _reading(answer, name, before.get(name)) for name, answer in zip(urls, answers, strict=True)}


def _reading(answer: Answer, name: str, before: Reading | None) -> Reading | CannotRead:
    if answer is None:
        assert before
        return before
    if isinstance(answer, CannotRead):
        return answer
    try:
        reading = _parse(answer, name, before)
    except CannotRead as refusal:
        return refusal
    except Exception as error:  # whatever a stranger's bytes do to a parser, the other sources are still delivered
        return CannotRead(f"The answer cannot be parsed ({type(error).__name__})")
    reading["validators"] = answer.validators
    return reading


def _parse(document: Document, name: str, before: Reading | None) -> Reading:
    if not document.body.strip():
        raise CannotRead("The answer is empty", passing=True)
    if document.body.startswith(b"%PDF-"):
        return _of_text("document", documents.text_of(document.body, "answer.pdf").splitlines())
    media = document.content_type.partition(";")[0].strip().lower()
    text = document.text()
    start = _COMMENT.sub("", text[:_SNIFFED_CHARACTERS])
    first_tag = found[1].lower() if (found := _FIRST_TAG.match(start)) else ""
    is_rss_1 = first_tag == "rdf" and "purl.org/rss/" in start
    if first_tag in ("rss", "feed") or is_rss_1 or media in ("application/rss+xml", "application/atom+xml"):
        return _of_feed(feeds.parse_xml(document), name)

    must_be_json = media.endswith(("/json", "+json"))
    value = _json(text) if must_be_json or start.lstrip().startswith(("{", "[")) else _NOT_JSON
    if isinstance(value, dict) and "jsonfeed.org/version/" in str(value.get("version")):
        return _of_feed(feeds.parse_json(value, document.address), name)
    if before and before["kind"] == "feed":
        raise CannotRead("It was a feed, and now answers with something else")
    if value is not _NOT_JSON:
        lines = json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False).split("\n")
        return _of_text("data", lines) | {"is_json": True}

    is_html = media in ("text/html", "application/xhtml+xml") or _HTML_START.match(start) is not None
    if must_be_json or (before and before["is_json"] and is_html):
        raise CannotRead("The answer is not valid JSON")
    if is_html:
        if not (lines := readable_lines(text, document.address)):
            raise CannotRead("The page has no text, and may need JavaScript", passing=True)
        return _of_text("page", lines) | {"title": one_line(title_of(text))}
    is_text = media.startswith("text/") or media.endswith(("/xml", "+xml", "yaml", "javascript"))
    if "\0" in text or not (is_text or text.encode() == document.body):
        digest = hashlib.sha256(document.body).hexdigest()
        return _of_text("data", []) | {"digest": digest, "facts": {"bytes": len(document.body), "sha256": digest}}
    return _of_text("page", text.splitlines())


def _of_text(kind: Literal["page", "data", "document", "feed"], lines: list[str]) -> Reading:
    kept = truncated(lines, bounds.KEPT_CHARACTERS)
    cut = sum(map(len, lines)) - sum(map(len, kept))
    return Reading(
        kind=kind,
        title="",
        digest=digest_of_text(lines),
        lines=kept,
        entries=[],
        left_out={"characters": cut} if cut else {},
        facts={},
        is_json=False,
        validators={},
    )


def _of_feed(feed: feeds.Feed, name: str) -> Reading:
    entries = feeds.identified(feed.entries, name)
    uncompared = max(0, len(entries) - bounds.WATCHED_ENTRIES)
    return _of_text("feed", []) | {
        "title": one_line(feed.title),
        "digest": digest_of(sorted(entry["version"] for entry in entries)),
        "entries": entries[: bounds.WATCHED_ENTRIES],
        "left_out": {"uncompared_entries": uncompared} if uncompared else {},
    }


_NOT_JSON = object()


def _json(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_number)
    except ValueError:
        return _NOT_JSON


def _number(spelling: str) -> float:
    """Parse a JSON number so that 1.0 is the same value as 1."""
    number = float(spelling)
    return int(number) if number.is_integer() else number
