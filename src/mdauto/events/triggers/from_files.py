"""The `files` trigger: an event for each file that has changed, and again for those that a run has left waiting."""

import os
from collections.abc import Sequence

from mdauto import clock
from mdauto.contract.triggers import Trigger
from mdauto.events.triggers import file_causes
from mdauto.events.triggers.base import ReadReport, Watch, shown_name
from mdauto.run.sources import sightings, triggered
from mdauto.run.sources.queue import REMINDER, Queue
from mdauto.workspace.db import events
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.rules import REMINDED, SEEN_FILES
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace


def matches(trigger: Trigger, event: Event, _: ReadReport) -> bool:
    return triggered.is_for(trigger, event.name, event.fields["change"])


def describe(event: Event) -> str:
    return f"{shown_name(event)} was {event.fields['change']}"


def collect(workspace: Workspace, watches: Sequence[Watch]) -> None:
    """Queue an event for each watched file that has changed. What lay there before its rule is not news."""
    oldest_last = sorted(watches, key=lambda watch: -watch.since)
    globs = {glob: watch.since for watch in oldest_last for glob in watch.trigger.globs}
    database, commit = workspace.database, workspace.repo.head().commit
    seen = SEEN_FILES.get(database) or {"commit": None, "cursor": {}}
    for watch in {watch.rule.slug: watch for watch in watches}.values():
        _remind(workspace, watch, commit)
    cursor, changes = triggered.scan(workspace, globs, seen["cursor"])
    if cursor == seen["cursor"]:
        return
    scan, found = os.urandom(4).hex(), []
    if changes:
        chains = file_causes.chains(workspace, changes, seen["commit"])
        found = [_event(f"files:{scan}", path, changes[path], chains.get(path, [])) for path in sorted(changes)]
    with database.transaction():
        events.insert(database, found)
        SEEN_FILES.set(database, {"commit": commit, "cursor": cursor})


def _remind(workspace: Workspace, watch: Watch, commit: str | None) -> None:
    """Fire a rule again for the files that wait, once a run has taken others, or has been rejected or reverted.

    A run that took nothing changes none of that, so it is not repeated.
    """
    database, rule = workspace.database, watch.rule
    reminded = REMINDED.get(database, rule.slug) or {"commit": None, "records": []}
    if reminded["commit"] == commit or not sightings.file_of(workspace, rule.slug).exists():
        return
    workspace.history.refresh()
    queue = Queue(workspace, rule)
    records = [
        digest(" ".join(sorted(its)).encode())
        for its in ({each.run for each in queue.ledger.records}, queue.ledger.rejected)
    ]
    found = []
    if records != reminded["records"] and (reminded["records"] or queue.ledger.records):
        queue.look_at_announced()
        firing = {event.name for event in events.of_unfinished_firings(database, rule.slug, dead=False)}
        scan = f"{REMINDER}{os.urandom(4).hex()}"
        waiting = [item for item in queue.waiting() if item.name not in firing and not queue.is_textless(item)]
        found = [_event(scan, item.name, item.change, [])._replace(rule=watch.trigger.id) for item in waiting]
    with database.transaction():
        events.insert(database, found)
        REMINDED.set(database, {"commit": commit, "records": records}, rule.slug)


def _event(scan: str, path: str, change: str, chain: list[str]) -> Event:
    fields, now = triggered.fields_of(path, change), clock.now().timestamp()
    return Event(f"{scan}:{digest(os.fsencode(path))[:12]}", "files", fields["path"], now, chain, None, fields)
