"""The `files` trigger. Each scan is compared with the last, so that nothing is missed while no watcher runs."""

import os
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from mdauto import clock, markup
from mdauto.contract.targets import Targets, is_glob
from mdauto.contract.triggers import Trigger
from mdauto.events.triggers.base import ReadReport, Watch, shown_name
from mdauto.workspace.db import events
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.rules import SEEN_FILES
from mdauto.workspace.record import outputs
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_DIGEST_LENGTH = 20  # a file's record starts with the digest of its content


def matches(trigger: Trigger, event: Event, _: ReadReport) -> bool:
    counts = event.fields["change"] in (trigger.keys.get("changes") or ("added", "changed"))
    return counts and Targets(trigger.globs).matches(event.name)


def describe(event: Event) -> str:
    return f"{shown_name(event)} was {event.fields['change']}"


def collect(workspace: Workspace, watches: Sequence[Watch]) -> None:
    """Queue an event for each watched file that has changed. What lay there before its rule is not news."""
    from mdauto.integrations import sources  # slow to load, and only a `files` trigger needs it

    oldest_last = sorted(watches, key=lambda watch: -watch.since)
    globs = {glob: watch.since for watch in oldest_last for glob in watch.trigger.globs}
    database = workspace.database
    seen = SEEN_FILES.get(database) or {"commit": None, "cursor": {}}
    before, commit = seen["cursor"], workspace.repo.head().commit
    ours = Targets([*workspace.ledgers, outputs.FOLDER]).matches
    # A glob keeps its marks while its rule has a typo, or all of its files would be new once that is mended.
    cursor = before | sources.look(workspace.root, list(map(_as_path, globs)), before, is_ours=ours).cursor
    differences = {}
    for glob in globs:
        source = _as_path(glob)
        if source not in cursor:  # it has never been readable
            continue
        cursor[source] = _mark_of_missing(workspace, source, before.get(source, cursor[source])) or cursor[source]
        differences[glob] = _differences(before.get(source, {}).get("files", {}), cursor[source].get("files", {}))
    if cursor == before:
        return
    scan, now, found = os.urandom(4).hex(), clock.now().timestamp(), []
    if any(differences.values()):
        from mdauto.events.triggers import file_causes  # loads the lander, which an idle tick does not need

        changes: dict[str, str] = {}
        for glob, its in differences.items():
            news = set(its) if _as_path(glob) in before else file_causes.written_since(workspace, its, globs[glob])
            changes |= {path: its[path] for path in news}
        chains = file_causes.chains(workspace, changes, seen["commit"]) if changes else {}
        found = [_event(scan, path, changes[path], now, chains.get(path, [])) for path in sorted(changes)]
    with database.transaction():
        events.insert(database, found)
        SEEN_FILES.set(database, {"commit": commit, "cursor": cursor})


def _mark_of_missing(workspace: Workspace, source: str, earlier: dict[str, Any]) -> dict[str, Any] | None:
    """Return the mark of a missing source, else None. Its files count as removed, unless it may be only unmounted."""
    start = workspace.root.joinpath(*takewhile(lambda part: not is_glob(part), Path(source).parts))
    if start.exists() or (workspace.root / source).exists():
        return None
    is_inside = Path(os.path.realpath(start)).is_relative_to(os.path.realpath(workspace.root))
    was_one_file = [os.path.normpath(path) for path in earlier.get("files", ())] == [os.path.normpath(source)]
    return earlier | {"files": {}} if is_inside or (was_one_file and start.parent.exists()) else earlier


def _differences(known: Mapping[str, str], found: Mapping[str, str]) -> dict[str, str]:
    return {
        path: "removed" if path not in found else "changed" if path in known else "added"
        for path in {*known, *found}
        if known.get(path, "")[:_DIGEST_LENGTH] != found.get(path, "")[:_DIGEST_LENGTH]
    }


def _as_path(glob: str) -> str:
    """Return a glob as a source's path, since a bare word would be taken for free text."""
    return glob if os.path.isabs(glob) else f"./{glob}"


def _event(scan: str, path: str, change: str, now: float, chain: list[str]) -> Event:
    shown = markup.printable(os.path.normpath(path))
    fields: dict[str, Any] = {"path": shown, "file": os.path.basename(shown), "change": change}
    return Event(f"files:{scan}:{digest(os.fsencode(path))[:12]}", "files", shown, now, chain, None, fields)
