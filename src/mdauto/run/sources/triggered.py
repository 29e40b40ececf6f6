"""The files that `files` triggers watch. Each scan is compared with the last, so none is missed while nothing runs."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from mdauto import files, markup
from mdauto.contract.model import Contract
from mdauto.contract.targets import Targets, is_glob
from mdauto.contract.triggers import Trigger, triggers_of
from mdauto.integrations.sources import local
from mdauto.integrations.sources.model import CannotRead, Json
from mdauto.wiki import pages
from mdauto.workspace.db import events
from mdauto.workspace.db.rules import SEEN_FILES, WRITTEN_AT
from mdauto.workspace.record import outputs
from mdauto.workspace.workspace import Workspace


def is_for(trigger: Trigger, path: str, change: str) -> bool:
    return change in (trigger.keys.get("changes") or ("added", "changed")) and Targets(trigger.globs).matches(path)


def scan(workspace: Workspace, globs: Mapping[str, float], before: Json) -> tuple[Json, dict[str, str]]:
    """Return the listings to keep, and how each file has changed since those `before`.

    Each glob comes with the time of its rule, since what lay there earlier is not news.
    """
    ours = Targets([*workspace.ledgers, pages.rotated_log(workspace.log_path, "*"), outputs.FOLDER]).matches
    # A glob keeps its listing while its rule has a typo, or all of its files would be new once that is mended.
    cursor, changes = dict(before), dict[str, str]()
    for glob, since in globs.items():
        source = glob if os.path.isabs(glob) else f"./{glob}"
        known = before.get(source, {}).get("files", {})
        now = known if source in before else None
        with suppress(CannotRead):
            now = local.list_files(workspace.root, source, known, ours).files
        if now is None:  # it has never been readable
            continue
        if _is_missing(workspace, source):
            now = {} if _was_deleted(workspace, source, known) else known
        cursor[source], found = {"files": now}, local.differences(known, now)
        changes |= (
            found if source in before else {path: found[path] for path in _written_since(workspace, found, since)}
        )
    return cursor, changes


def fields_of(path: str, change: str) -> dict[str, Any]:
    shown = markup.printable(os.path.normpath(path))
    return {"path": shown, "file": os.path.basename(shown), "change": change}


def unfired(workspace: Workspace, rule: Contract) -> list[Mapping[str, Any]]:
    """Return, in the form of events, the files that a rule has yet to run for. A run by hand takes them too."""
    database, triggers = workspace.database, [each for each in triggers_of(rule) if each.kind == "files"]
    found = [event.fields for event in events.of_unfinished_firings(database, rule.slug) if event.kind == "files"]
    if not rule.match:  # else only routing can tell which of them count
        written, edited = WRITTEN_AT.all(database), (workspace.root / rule.path).stat().st_mtime
        globs = {glob: written.get(trigger.id, edited) for trigger in triggers for glob in trigger.globs}
        seen = SEEN_FILES.get(database)
        new = [fields_of(*change) for change in scan(workspace, globs, seen["cursor"] if seen else {})[1].items()]
        new += [event.fields for event in events.unrouted(database) if event.kind == "files"]
        found += [each for each in new if any(is_for(trigger, each["path"], each["change"]) for trigger in triggers)]
    return [{"id": None, "fields": fields} for fields in found]


def _fixed_part(workspace: Workspace, source: str) -> Path:
    return workspace.root.joinpath(*takewhile(lambda part: not is_glob(part), Path(source).parts))


def _is_missing(workspace: Workspace, source: str) -> bool:
    return not (_fixed_part(workspace, source).exists() or (workspace.root / source).exists())


def _was_deleted(workspace: Workspace, source: str, known: local.Files) -> bool:
    """Return whether a missing source's files count as removed. A folder elsewhere may be only unmounted."""
    start = _fixed_part(workspace, source)
    is_inside = Path(os.path.realpath(start)).is_relative_to(os.path.realpath(workspace.root))
    was_one_file = [os.path.normpath(path) for path in known] == [os.path.normpath(source)]
    return is_inside or (was_one_file and start.parent.exists())


def _written_since(workspace: Workspace, paths: Collection[str], start: float) -> set[str]:
    """Return the files that were written after this time, and not merely checked out."""
    newer = {path for path in paths if (status := files.status(workspace.root / path)) and status.st_ctime >= start}
    return newer - _already_committed(workspace, newer, start)


def _already_committed(workspace: Workspace, paths: Collection[str], before: float) -> set[str]:
    """Return the files that are as a commit before this time had them. In a fresh clone every file looks new."""
    git, full = workspace.repo.git, workspace.repo.by_full_name(paths)
    if not full or workspace.repo.head().commit is None:
        return set()
    base = git.line("rev-list", "-1", "--first-parent", f"--min-age={int(before) - 1}", "HEAD", "--")
    if not base:
        return set()
    listed = git.records("ls-tree", "-r", "-z", "--name-only", "--full-tree", base)
    differing = git.records("diff", "-z", "--name-only", "--no-renames", "--no-relative", base, "--")
    return {full[name] for name in set(listed) - set(differing) if name in full}
