"""A digest's facts, and the check that they must pass."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urldefrag, urlsplit

from jsonschema import Draft202012Validator

from mdauto import markup
from mdauto.tasks.digest.schema import SCHEMA


class InvalidDigest(ValueError):
    """The error for facts that do not pass the check."""


class Item(NamedTuple):
    title: str
    url: str = ""
    summary: str = ""
    category: str = ""
    image: str = ""
    source: str = ""
    date: str = ""

    @property
    def initial(self) -> str:
        return next(filter(str.isalnum, self.title), "").upper()

    @property
    def byline(self) -> str:
        return " · ".join(filter(None, (self.source, self.date)))


class Digest(NamedTuple):
    title: str
    date: str
    summary: str
    empty: str
    notes: list[str]
    items: list[Item]

    @property
    def categories(self) -> dict[str, list[Item]]:
        """The items, by category. If no item has a category, there is one group with a blank name."""
        rest = "Other" if any(item.category for item in self.items) else ""
        groups: dict[str, list[Item]] = {}
        for item in sorted(self.items, key=lambda item: not item.category):
            groups.setdefault(item.category or rest, []).append(item)
        return groups

    @property
    def headline(self) -> str:
        return self.summary or (f"{markup.counted(len(self.items), 'item')}." if self.items else self.empty)


def checked(document: Any, *, title: str, date: str) -> Digest:
    """Return the digest that a JSON document describes. Raises InvalidDigest."""
    if faults := list(_schema_faults(document)) or list(_address_faults(document["items"])):
        more = f"; and {len(faults) - 3:,} more" if len(faults) > 3 else ""
        raise InvalidDigest("; ".join(faults[:3]) + more)
    return Digest(
        title=_line(document.get("title")) or title,
        date=date,
        summary=_line(document.get("summary")),
        empty=_line(document.get("empty")) or "Nothing new this time.",
        notes=[line for note in document.get("notes", ()) if (line := _line(note))],
        items=[Item(**{key: _line(value) for key, value in item.items()}) for item in document["items"]],
    )


def _line(text: str | None) -> str:
    return markup.printable(" ".join((text or "").split()))


def _schema_faults(document: Any) -> Iterator[str]:
    for error in Draft202012Validator(SCHEMA).iter_errors(document):
        # The library's own words start with the whole value, which would crowd out what is wrong with it.
        message = error.message.replace(repr(error.instance), markup.one_line(repr(error.instance), 40), 1)
        yield f"at {error.json_path}, {markup.one_line(message)}"


def _address_faults(items: list[dict[str, Any]]) -> Iterator[str]:
    first_with: dict[str, int] = {}
    for number, item in enumerate(items):
        for key in ("url", "image"):
            if not (address := item.get(key)):
                continue
            if not is_web_address(address):
                yield f"at $.items[{number}].{key}, {markup.one_line(address, 60)!r} is not a plain http(s) address"
            elif key == "image" and (first := first_with.setdefault(urldefrag(address).url, number)) != number:
                yield f"at $.items[{number}].image, the image of item {first} is repeated"


def is_web_address(address: str) -> bool:
    """Return whether an address is plain http(s).

    Browsers skip blanks and take a backslash for a slash, and a name before `@` can pass for the host.
    """
    if not address.isprintable() or " " in address or "\\" in address:
        return False
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and "@" not in parts.netloc
