"""The scan of all of an automation's sources for changes."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mdauto.integrations.sources import credentials
from mdauto.integrations.sources.classify import is_url, is_watchable
from mdauto.integrations.sources.local import scan_files
from mdauto.integrations.sources.model import CannotRead, Json, ScanResult, SourceScan, Unreadable, digest_of
from mdauto.markup import one_line


def look(
    root: Path,
    sources: Sequence[str],
    cursor: Mapping[str, Any],
    *,
    is_ours: Callable[[str], bool],
    timeout: float = 30,
) -> ScanResult:
    """Return what changed since the scan that returned `cursor`. With `{}`, everything is new.

    `is_ours` is asked about files by their workspace paths. `timeout` is for all the URLs together.
    """
    # A bare name such as `notes` looks like free text once it is deleted, but the cursor knows better.
    named = _by_name([source for source in sources if source in cursor or is_watchable(root, source)])
    urls = {name: source for name, source in named.items() if is_url(source)}
    # Files first: an edit made while a slow URL answers is not in the run's checkout, so it must stay news.
    found: dict[str, SourceScan | CannotRead] = {
        name: scan_files(root, source, cursor.get(name, {}), is_ours)
        for name, source in named.items()
        if name not in urls
    }
    if urls:
        # httpx is slow to import, and a tick that watches only files must not pay for it.
        from mdauto.integrations.sources.remote import scan_urls

        found |= scan_urls(urls, cursor, timeout)

    states: Json = {}
    changes, unreadable = [], []
    for name in named:
        scanned = found[name]
        if isinstance(scanned, CannotRead):
            unreadable.append(Unreadable(name, one_line(scanned.cause), scanned.passing))
            if name in cursor:
                states[name] = cursor[name]
            continue
        states[name] = scanned.state
        if scanned.change is not None:
            changes.append({"source": name, "kind": scanned.state["kind"], **scanned.change})
        if scanned.unread_part:
            unreadable.append(Unreadable(name, one_line(scanned.unread_part), passing=False))
    return ScanResult(states, changes, unreadable, digest_of({name: state["digest"] for name, state in states.items()}))


def _by_name(sources: Sequence[str]) -> dict[str, str]:
    """Return each source under the name that results give it. URLs that differ only in credentials are numbered."""
    named: dict[str, str] = {}
    for source in dict.fromkeys(sources):
        name = plain = credentials.shown(source) if is_url(source) else source
        number = 1
        while name in named:
            number += 1
            name = f"{plain} ({number})"
        named[name] = source
    return named
