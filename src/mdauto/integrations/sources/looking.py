"""One look at all of an automation's sources."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mdauto.integrations.sources import credentials
from mdauto.integrations.sources.local import look_at_files
from mdauto.integrations.sources.model import CannotRead, Json, Looked, Seen, Unreadable, digest_of
from mdauto.integrations.sources.naming import is_url, is_watchable
from mdauto.markup import one_line


def look(
    root: Path,
    sources: Sequence[str],
    cursor: Mapping[str, Any],
    *,
    is_ours: Callable[[str], bool],
    timeout: float = 30,
) -> Looked:
    """What changed since the look that returned `cursor`. With `{}`, everything is new.

    `is_ours` is asked about files by their workspace paths. `timeout` is for all the URLs together.
    """
    # A bare name such as `notes` looks like free text once it is deleted, but the cursor knows better.
    named = _by_name([source for source in sources if source in cursor or is_watchable(root, source)])
    urls = {name: source for name, source in named.items() if is_url(source)}
    # Files first: an edit made while a slow URL answers is not in the run's checkout, so it must stay news.
    found: dict[str, Seen | CannotRead] = {
        name: look_at_files(root, source, cursor.get(name, {}), is_ours)
        for name, source in named.items()
        if name not in urls
    }
    if urls:
        from mdauto.integrations.sources.remote import look_at_urls

        found |= look_at_urls(urls, cursor, timeout)

    marks: Json = {}
    changes, unreadable = [], []
    for name in named:
        seen = found[name]
        if isinstance(seen, CannotRead):
            unreadable.append(Unreadable(name, one_line(seen.cause), seen.passing))
            if name in cursor:
                marks[name] = cursor[name]
            continue
        marks[name] = seen.mark
        if seen.change is not None:
            changes.append({"source": name, "kind": seen.mark["kind"], **seen.change})
        if seen.unread_part:
            unreadable.append(Unreadable(name, one_line(seen.unread_part), passing=False))
    return Looked(marks, changes, unreadable, digest_of({name: mark["digest"] for name, mark in marks.items()}))


def _by_name(sources: Sequence[str]) -> dict[str, str]:
    """Each source under the name that results give it. URLs that differ only in credentials are numbered."""
    named: dict[str, str] = {}
    for source in dict.fromkeys(sources):
        name = plain = credentials.shown(source) if is_url(source) else source
        number = 1
        while name in named:
            number += 1
            name = f"{plain} ({number})"
        named[name] = source
    return named
