"""The scan of URLs, which compares each answer as the kind of thing that it is: a feed, data or a page."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from mdauto.integrations.html_text import readable_lines
from mdauto.integrations.sources import feeds
from mdauto.integrations.sources.fetching import Answer, Document, FetchRequest, fetch_all
from mdauto.integrations.sources.lines import compare_lines
from mdauto.integrations.sources.model import CannotRead, Json, SourceScan

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_FIRST_TAG = re.compile(r"\s*(?:<[?!][^>]*>\s*|\]>\s*)*<(?:\w+:)?(\w+)")
_HTML_START = re.compile(r"\s*<(?:!doctype html|html|head|body)\b", re.I)
_SNIFFED_CHARACTERS = 8192


def scan_urls(urls: Mapping[str, str], cursor: Mapping[str, Any], timeout: float) -> dict[str, SourceScan | CannotRead]:
    wanted = [FetchRequest(url, cursor.get(name, {}).get("validators", {})) for name, url in urls.items()]
    answers = fetch_all(wanted, timeout)
    return {name: _scan_answer(answer, cursor.get(name, {})) for name, answer in zip(urls, answers, strict=True)}


def _scan_answer(answer: Answer, before: Json) -> SourceScan | CannotRead:
    if answer is None:
        return SourceScan(before)
    if isinstance(answer, CannotRead):
        return answer
    try:
        scanned = _compare(answer, before)
    except CannotRead as refusal:
        return refusal
    except Exception as error:  # whatever a stranger's bytes do to a parser, the other sources are still delivered
        return CannotRead(f"The answer cannot be parsed ({type(error).__name__})")
    return scanned._replace(state={**scanned.state, "validators": answer.validators})


def _compare(document: Document, before: Json) -> SourceScan:
    media = document.content_type.partition(";")[0].strip().lower()
    text = document.text()
    start = _COMMENT.sub("", text[:_SNIFFED_CHARACTERS])
    first_tag = found[1].lower() if (found := _FIRST_TAG.match(start)) else ""
    is_rss_1 = first_tag == "rdf" and "purl.org/rss/" in start
    if first_tag in ("rss", "feed") or is_rss_1 or media in ("application/rss+xml", "application/atom+xml"):
        return feeds.compare(feeds.xml_entries(document), before)

    must_be_json = media.endswith(("/json", "+json"))
    value = _json(text) if must_be_json or start.lstrip().startswith(("{", "[")) else _NOT_JSON
    if isinstance(value, dict) and "jsonfeed.org/version/" in str(value.get("version")):
        return feeds.compare(feeds.json_entries(value, document.address), before)
    if before.get("kind") == "feed":
        raise CannotRead("It was a feed, and now answers with something else")
    if value is not _NOT_JSON:
        lines = json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False).split("\n")
        scanned = compare_lines("data", lines, before)
        return scanned._replace(state={**scanned.state, "json": True})

    is_html = media in ("text/html", "application/xhtml+xml") or _HTML_START.match(start) is not None
    if must_be_json or (before.get("json") and (is_html or not text.strip())):
        raise CannotRead("The answer is not valid JSON")
    if is_html:
        return compare_lines("page", readable_lines(text, document.address), before)
    # Two different bytes that are not text would both read as the replacement character.
    if "\0" in text or ("\ufffd" in text and not media.startswith("text/")):
        return _compare_binary(document.body, before)
    return compare_lines("page", text.splitlines(), before)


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


def _compare_binary(body: bytes, before: Json) -> SourceScan:
    digest = hashlib.sha256(body).hexdigest()
    change = {"bytes": len(body), "sha256": digest, "left_out": {}}
    return SourceScan({"kind": "data", "digest": digest}, None if digest == before.get("digest") else change)
