"""Events from files: each look is compared with the last, so that nothing is missed while no watcher runs."""

import json
import os
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from mdauto import clock, files, markup
from mdauto.contract.targets import Targets, is_glob
from mdauto.integrations import sources
from mdauto.workspace.db import events as queue
from mdauto.workspace.db.events import Event
from mdauto.workspace.record import outputs
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_SEEN = "events/files"
_CONTENT = 20  # of a record, the part that is the content's digest


def collect(workspace: Workspace, globs: Mapping[str, float]) -> None:
    """`globs` gives for each the time from which files count: what lay there before its rule is not news."""
    seen = workspace.database.fact(_SEEN) or {"cursor": {}}
    before, commit = seen["cursor"], workspace.repo.head().commit
    ours = Targets([*workspace.ledgers, outputs.FOLDER]).matches
    # A glob keeps its marks while its rule has a typo, or all of its files would be new once that is mended.
    cursor = before | sources.look(workspace.root, list(map(_as_path, globs)), before, is_ours=ours).cursor
    changes: dict[str, str] = {}
    for glob, start in globs.items():
        source = _as_path(glob)
        if source not in cursor:  # it has never been readable
            continue
        cursor[source] = _mark_of_missing(workspace, source, before.get(source, cursor[source])) or cursor[source]
        found = _differences(before.get(source, {}).get("files", {}), cursor[source].get("files", {}))
        changes |= found if source in before else _newer_than(workspace, found, start)
    if cursor == before:
        return
    look, now, chains = os.urandom(4).hex(), clock.now().timestamp(), {}
    if changes:
        from mdauto.events.triggers import file_causes

        chains = file_causes.chains(workspace, changes, seen.get("commit"))
    events = [_event(look, path, changes[path], now, chains.get(path, [])) for path in sorted(changes)]
    with workspace.database.transaction() as connection:
        queue.insert(workspace.database, events)
        connection.execute(
            "REPLACE INTO facts VALUES (?, ?)", (_SEEN, json.dumps({"commit": commit, "cursor": cursor}))
        )


def _mark_of_missing(workspace: Workspace, source: str, earlier: dict[str, Any]) -> dict[str, Any] | None:
    """None if the file or folder is there. Its files were removed, unless it may be only unmounted."""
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
        if known.get(path, "")[:_CONTENT] != found.get(path, "")[:_CONTENT]
    }


def _newer_than(workspace: Workspace, found: Mapping[str, str], start: float) -> dict[str, str]:
    from mdauto.events.triggers import file_causes

    newer = {path for path in found if (status := files.status(workspace.root / path)) and status.st_ctime >= start}
    return {path: found[path] for path in newer - file_causes.already_committed(workspace, newer, start)}


def _as_path(glob: str) -> str:
    """A bare word would be taken for free text."""
    return glob if os.path.isabs(glob) else f"./{glob}"


def _event(look: str, path: str, change: str, now: float, chain: list[str]) -> Event:
    shown = markup.printable(os.path.normpath(path))
    fields: dict[str, Any] = {"path": shown, "file": os.path.basename(shown), "change": change}
    return Event(f"files:{look}:{digest(os.fsencode(path))[:12]}", "files", shown, now, chain, None, fields)
