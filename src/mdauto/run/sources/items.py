"""The items of a source that have not been taken: files, a feed's entries, and a page's change."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from mdauto.integrations.sources.local import Files
from mdauto.integrations.sources.model import Entry, Reading
from mdauto.run.sources.ledger import Ledger
from mdauto.run.sources.sightings import Sightings
from mdauto.workspace.record.taken import GONE, VERSION_LENGTH, key_of


class Item(NamedTuple):
    source: str
    name: str  # a path, an entry's id, or the source itself
    change: str  # added, changed or removed for a file; new or updated for an entry; else `page`
    version: str
    keys: list[str]
    entry: Entry | None = None

    @property
    def is_file(self) -> bool:
        return self.change in ("added", "changed", "removed")


def file_key(path: str) -> str:
    """Return a file's key, which for one in the home folder is the same on every machine."""
    if path[0] == "/" and path.startswith(home := os.path.expanduser("~/")):
        path = f"~/{path.removeprefix(home)}"
    return key_of(path)


def of_files(source: str, listing: Files, ledger: Ledger, seen: Sightings) -> Iterator[Item]:
    """Yield the files that are new or changed."""
    is_first_look = source not in seen.listings
    for path, record in listing.items():
        key, version = file_key(path), record[:VERSION_LENGTH]
        if ledger.latest(key) != version and is_news(path, version, ledger, seen, is_first_look=is_first_look):
            yield file_item(source, path, version, ledger)


def is_news(path: str, version: str, ledger: Ledger, seen: Sightings, *, is_first_look: bool = False) -> bool:
    """Return whether a file's version is to be handed on.

    One that was taken before is news only if the file has gone back to it. On another machine it may be merely out of
    date, and the two would hand it on in turns for ever.
    """
    key = file_key(path)
    latest, taker = ledger.latest(key), ledger.taker(key)
    if latest == version:
        return False
    if not ledger.has(key, version):
        return True
    is_back = has_left_latest(path, version, ledger, seen) or (is_first_look and taker is not None and taker.committed)
    return is_back and not ledger.is_back_as_it_was(key, version)


def has_left_latest(path: str, version: str, ledger: Ledger, seen: Sightings) -> bool:
    """Return whether a file has had the version that was taken last, and its change since then has yet to be taken."""
    key, order = file_key(path), seen.changed_at.get(path, ledger.next_order)
    return ledger.latest(key) in seen.earlier.get(path, ()) and not ledger.was_taken_since(key, version, order)


def file_item(source: str, path: str, version: str, ledger: Ledger) -> Item:
    key = file_key(path)
    change = "removed" if version == GONE else "added" if ledger.latest(key) in (None, GONE) else "changed"
    return Item(source, path, change, version, [key])


def of_feed(source: str, entries: list[Entry], ledger: Ledger) -> Iterator[Item]:
    """Yield the entries that are new or say something else, each once."""
    met: set[str] = set()
    for entry in entries:
        keys, version = list(map(key_of, entry["identities"])), entry["version"][:VERSION_LENGTH]
        if met.isdisjoint(keys) and not any(ledger.has(key, version) for key in keys):
            change = "updated" if any(map(ledger.latest, keys)) else "new"
            yield Item(source, entry["id"], change, version, keys, entry)
        met.update(keys)


def of_page(source: str, reading: Reading, ledger: Ledger) -> Iterator[Item]:
    key, version = key_of(source), reading["digest"][:VERSION_LENGTH]
    if ledger.latest(key) != version:
        yield Item(source, source, "page", version, [key])
