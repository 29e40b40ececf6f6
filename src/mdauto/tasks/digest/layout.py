"""Rendering a digest as a standalone HTML page, and as markdown."""

import hashlib
from base64 import b64encode
from datetime import date
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from mdauto import markup
from mdauto.tasks.digest.facts import Digest, Item

_MAX_TEXT_LENGTH = 2000  # no text that passed the check is cut


def as_html(digest: Digest) -> str:
    page, style, script = (
        (files("mdauto.tasks.digest") / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    day = date.fromisoformat(digest.date)
    return jinja.from_string(page).render(
        digest=digest,
        day=f"{day:%A}, {day.day} {day:%B %Y}",
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def as_markdown(digest: Digest) -> str:
    parts = [f"# {_text(digest.title)}, {digest.date}", _text(digest.summary)]
    for category, items in digest.categories.items():
        parts += [category and f"## {_text(category)}", "\n".join(map(_entry, items))]
    if not digest.items and digest.empty != digest.summary:
        parts.append(_text(digest.empty))
    if digest.notes:
        parts += ["## Notes", "\n".join(f"- {_text(note)}" for note in digest.notes)]
    return "\n\n".join(filter(None, parts))


def _entry(item: Item) -> str:
    address = quote(item.url, safe="%/:?#@!&=+,;~")  # nothing that could end the link
    title = f"[{_text(item.title)}]({address})" if address else _text(item.title)
    byline = f" ({_text(item.byline)})" if item.byline else ""
    return f"- {title}{byline}{': ' if item.summary else ''}{_text(item.summary)}"


def _text(text: str) -> str:
    return markup.inline(text, _MAX_TEXT_LENGTH)
