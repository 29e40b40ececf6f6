"""One look at an automation's sources: what waits, in the order in which it is to be handed on."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.contract.targets import Targets, on_date
from mdauto.integrations.sources import credentials, local
from mdauto.integrations.sources.classify import is_watchable, url_in
from mdauto.integrations.sources.model import CannotRead, Entry, Reading
from mdauto.run.receipts import zone_name
from mdauto.run.sources import items, ledger, order, stored_cursors
from mdauto.run.sources.items import Item
from mdauto.run.sources.sightings import Announcement, Sightings, Verdict
from mdauto.wiki import pages
from mdauto.workspace.git import commits, objects
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.repository import Head
from mdauto.workspace.record import outputs
from mdauto.workspace.record.taken import GONE, VERSION_LENGTH, key_of
from mdauto.workspace.workspace import Workspace

TRIGGERS = "triggers"  # the source of the files that events have named
REMINDER = "waiting:"  # starts the id of an event for a file that an earlier event has named
_GONE_FOLDER = "It has gone with its last file. A `.gitkeep` in it keeps an empty folder"
_KEPT_VERSIONS, _KEPT_PATHS, _KEPT_ANNOUNCED, _KEPT_ENTRIES = 5, 10_000, 1000, 100


class Queue:
    """An automation's waiting items. Each `look_at` adds some, and `save` keeps what this machine saw on the way."""

    def __init__(self, workspace: Workspace, contract: Contract, head: Head | None = None) -> None:
        contract = on_date(contract, clock.local_now(zone_name(workspace, contract)).date().isoformat())
        self._workspace, self._contract, self._head = workspace, contract, head or workspace.repo.head()
        self.seen = Sightings.load(workspace, contract.slug)
        records = ledger.records_of(workspace, contract.slug, self._head)
        self.carried = stored_cursors.Carried(workspace, contract, self.seen, is_needed=not records)
        self.ledger = ledger.Ledger(workspace, [*records, *self.carried.records.values()])
        self.readings: dict[str, Reading] = {}
        self.failures: dict[str, CannotRead] = {}
        self.unread_parts: dict[str, str] = {}
        self._waiting: dict[str, Item] = {}
        self._first_looks: set[str] = set()
        self._passed: dict[str, dict[str, list[str]]] = {}  # by the commit of a source's last look
        # A bare name such as `notes` looks like free text once it is deleted, but the last listing knows better.
        watched = [
            each for each in contract.sources if each in self.seen.listings or is_watchable(workspace.root, each)
        ]
        self.names = _by_name(watched)
        self.urls = {name: url for name, source in self.names.items() if (url := url_in(source))}
        self.paths = [name for name in self.names if name not in self.urls]

    def look_at_files(self) -> None:
        seen, contract = self.seen, self._contract
        targets = [*contract.wiki_targets, *(path for step in contract.generates for path in step.paths)]
        if seen.targets != (stated := [contract.as_written.get(each, each) for each in targets]):
            seen.targets, seen.listings = stated, {source: {} for source in seen.listings}
        record, written, watched = Targets([*self._workspace.ledgers, outputs.FOLDER]), Targets(targets), self.watched

        def is_ours(path: str) -> bool:
            if pages.is_log(path, self._workspace.log_path):
                return True
            # With `sources: [wiki/]` and the same target, a person's edit must still count.
            return record.matches(path) or written.names(path) or (written.matches(path) and not watched.matches(path))

        for source in self.paths:
            try:
                listing = local.list_files(self._workspace.root, source, seen.listings.get(source, {}), is_ours)
            except CannotRead as failure:
                is_missing = isinstance(failure.__cause__, FileNotFoundError)
                if is_missing and source in contract.as_written:
                    listing = local.Listing(local.Files(), "")  # the day's note has yet to be written
                elif is_missing and self._was_removed_by_git(source):
                    listing = local.Listing(local.Files(), _GONE_FOLDER)
                else:
                    self.failures[source] = failure
                    continue
            self.unread_parts |= {source: listing.unread} if listing.unread else {}
            if self.carried.add_files(listing.files):
                self.ledger = ledger.Ledger(self._workspace, self.carried.records.values())
            changed = self._remember_versions(source, listing.files)
            self._remember_pulled_versions(source, listing.files)
            found = list(items.of_files(source, self._in_doubt(source, listing.files, changed), self.ledger, seen))
            waiting, basis = [item.name for item in found], sorted(self.ledger.basis)
            seen.verdicts[source] = Verdict(waiting=waiting, basis=basis, commit=self._head.commit)
            self._add(source, iter(found), source in seen.listings)
            self._add(source, self._removed(source, listing.files), was_seen=True)
            seen.listings[source] = listing.files

    def _was_removed_by_git(self, source: str) -> bool:
        """Return whether a missing source is a folder that the branch once had files in."""
        repo = self._workspace.repo
        inside = repo.by_full_name([source]) if self._head.commit else ()
        return any(repo.git.line("rev-list", "-1", str(self._head.commit), "--", f"{name}/") for name in inside)

    @property
    def watched(self) -> Targets:
        return Targets([source.removeprefix("./") for source in self.paths])

    def _in_doubt(self, source: str, now: local.Files, changed: Collection[str]) -> local.Files:
        """Return the files that may be news. Asking the ledger about all of them takes as long as `git status`."""
        last = self.seen.verdicts.get(source)
        if not (last and source in self.seen.listings and self.ledger.basis.issuperset(last["basis"])):
            return now
        return {path: now[path] for path in (*last["waiting"], *self.seen.earlier, *changed) if path in now}

    def _remember_versions(self, source: str, now: local.Files) -> Collection[str]:
        """Note the version that each changed file had before, and for one that is gone, the source that had it.

        Returns the paths that have changed.
        """
        if source not in self.seen.listings:
            return now
        before, earlier = self.seen.listings[source], self.seen.earlier
        changes = local.differences(before, now)
        for path, change in changes.items():
            if path in before or path in earlier:
                self._note_change(path, [before.get(path, GONE)], now.get(path, GONE))
            if change == "removed":
                self.seen.removed[path] = source
            else:
                self.seen.removed.pop(path, None)
        return changes

    def _remember_pulled_versions(self, source: str, now: local.Files) -> None:
        """Note the versions that came and went between two looks. Another machine may have taken one of them."""
        last, head, repo = self.seen.verdicts.get(source), self._head.commit, self._workspace.repo
        if last and (before := last["commit"]) and head and before != head:
            with suppress(GitError):  # that commit was rewritten, and collected
                if before not in self._passed:
                    self._passed[before] = commits.blobs_passed(repo, before, head)
                passed = {path: oids for path, oids in self._passed[before].items() if path in now}
                for path, digests in commits.digests_of(repo, passed).items():
                    self._note_change(path, [each or GONE for each in digests], now[path])

    def _note_change(self, path: str, had: Sequence[str], has: str) -> None:
        seen, versions = self.seen, [each[:VERSION_LENGTH] for each in had]
        seen.earlier[path] = [*seen.earlier.pop(path, []), *versions][-_KEPT_VERSIONS:]
        seen.changed_at[path] = self.ledger.order_for(items.file_key(path), has[:VERSION_LENGTH], seen.order)

    def _removed(self, source: str, now: local.Files) -> Iterator[Item]:
        for path in [path for path, its in self.seen.removed.items() if its == source and path not in now]:
            latest = self.ledger.latest(key := items.file_key(path))
            was_here = latest != GONE and items.has_left_latest(path, GONE, self.ledger, self.seen)
            if was_here and not self.ledger.is_back_as_it_was(key, GONE):
                yield items.file_item(source, path, GONE, self.ledger)

    def look_at_urls(self) -> None:
        """Fetch the URLs. Their items wait only if the automation takes items."""
        if not self.urls:
            return
        from mdauto.integrations.sources.remote import read_urls  # its parsers are slow to import

        seen = self.seen
        for source, answer in read_urls(self.urls, seen.readings).items():
            before = seen.readings.get(source)
            if isinstance(answer, CannotRead):
                self.failures[source] = answer
            else:
                self.readings[source] = seen.readings[source] = answer
            if not self._contract.takes_items or source not in seen.readings:
                continue
            if seen.readings[source]["kind"] == "feed":
                self._look_at_feed(source, was_seen=before is not None)
            elif source in self.readings:
                self._look_at_page(source, was_seen=before is not None)

    def _look_at_feed(self, source: str, *, was_seen: bool) -> None:
        """Add a feed's entries, and those that it has dropped before a run took them."""
        current = self.seen.readings[source]["entries"]
        known = {identity for entry in current for identity in entry["identities"]}
        dropped = [entry for entry in self.seen.entries.get(source, ()) if known.isdisjoint(entry["identities"])]
        if self.carried.add_entries(current):
            self.ledger = ledger.Ledger(self._workspace, self.carried.records.values())
        found = list(items.of_feed(source, [*current, *dropped], self.ledger))
        self._add(source, iter(found), was_seen)
        waiting = {id(item.entry) for item in found}
        self.seen.entries[source] = [
            entry
            for number, entry in enumerate([*current, *dropped])
            if id(entry) in waiting or number < len(current) + _KEPT_ENTRIES or self._is_reserved(entry)
        ]

    def _is_reserved(self, entry: Entry) -> bool:
        taker = self.ledger.taker(key_of(entry["identities"][0]))
        return taker is not None and taker.run in self.ledger.reserving

    def _look_at_page(self, source: str, *, was_seen: bool) -> None:
        reading, texts = self.readings[source], self.seen.texts.setdefault(source, {})
        version = reading["digest"][:VERSION_LENGTH]
        texts.pop(version, None)
        texts[version] = reading["lines"]
        for old in list(texts)[:-_KEPT_VERSIONS]:
            if old != self.ledger.latest(key_of(source)):
                del texts[old]
        self._add(source, items.of_page(source, reading, self.ledger), was_seen)

    def look_at_announced(self, events: Sequence[Mapping[str, Any]] = ()) -> None:
        """Add the files that these events and earlier ones have named. An event with no id has yet to be queued."""
        seen, root = self.seen, self._workspace.root
        for event in events:
            self._announce(event["fields"]["path"], event["fields"]["change"], event["id"])
        before, now = seen.listings.setdefault(TRIGGERS, {}), local.Files()
        for path in seen.announced:
            with suppress(OSError):
                now |= {path: found} if (found := local.record(os.path.join(root, path), before.get(path, ""))) else {}
        self._remember_versions(TRIGGERS, now)
        seen.listings[TRIGGERS], settled = now, []
        for path, announced in seen.announced.items():
            version, taker = now.get(path, GONE)[:VERSION_LENGTH], self.ledger.taker(items.file_key(path))
            is_dropped_anew = taker is not None and taker.run == announced["despite"]
            if version == GONE and not announced["removed"]:
                settled.append(path)
            elif is_dropped_anew or items.is_news(path, version, self.ledger, seen):
                item = items.file_item(TRIGGERS, path, version, self.ledger)
                self._add(TRIGGERS, iter([item._replace(change="added") if is_dropped_anew else item]), was_seen=True)
            elif not (taker and taker.run in self.ledger.reserving):
                settled.append(path)
        for path in settled[:-_KEPT_ANNOUNCED]:
            del seen.announced[path]

    def _announce(self, path: str, change: str, event: str | None) -> None:
        earlier = self.seen.announced.get(path)
        if earlier and (event in (None, earlier["event"]) or str(event).startswith(REMINDER)):
            return
        # Git takes a committed file away and brings it back. Any other that comes again was dropped on purpose.
        is_anew = earlier and earlier["event"] and change == "added" and not self._is_committed(path)
        taker = self.ledger.taker(items.file_key(path)) if is_anew else None
        self.seen.announced.pop(path, None)
        self.seen.announced[path] = Announcement(
            event=event, despite=taker.run if taker else None, removed=change == "removed"
        )

    def _is_committed(self, path: str) -> bool:
        repo = self._workspace.repo
        is_inside = not (os.path.isabs(path) or repo.full(path).startswith("../"))
        return is_inside and bool(objects.tree_entries(repo.git, self._head.commit, [repo.full(path)]))

    def _add(self, source: str, found: Iterator[Item], was_seen: bool) -> None:
        self._first_looks |= set() if was_seen else {source}
        for item in found:
            self._waiting.setdefault(item.keys[0], item)

    def waiting(self) -> list[Item]:
        """Return the items that were found, in the order in which they are to be handed on."""
        found = list(self._waiting.values())
        order.note_arrivals(self._workspace.repo, found, self._first_looks, self.seen.arrivals)
        return sorted(found, key=lambda item: order.place_of(item, self.seen.arrivals))

    def is_textless(self, item: Item) -> bool:
        """Return whether an item is a document from which no text could be read."""
        return self.seen.textless.get(item.name, [""])[0] == item.version

    def save(self, offered: Sequence[Item] = ()) -> None:
        """Keep what was seen, and count these items as offered once more."""
        seen, sources = self.seen, {*self.names, TRIGGERS}
        for item in offered:
            seen.arrivals[item.keys[0]]["offers"] += 1
        if not self.failures and (self.readings or not self.urls):  # else some of what waits is out of sight
            seen.arrivals = {key: its for key, its in seen.arrivals.items() if key in self._waiting}
        for by_source in (seen.listings, seen.verdicts, seen.readings, seen.entries, seen.texts):
            for source in by_source.keys() - sources:
                del by_source[source]
        seen.textless = {path: its for path, its in seen.textless.items() if items.file_key(path) in seen.arrivals}
        for path in list(seen.earlier)[:-_KEPT_PATHS]:
            del seen.earlier[path]
            seen.changed_at.pop(path, None)
            seen.removed.pop(path, None)
        seen.order = self.ledger.next_order
        seen.save(self._workspace, self._contract.slug)


def _by_name(sources: Sequence[str]) -> dict[str, str]:
    """Return each source by its name, which for a URL has no credentials. Those that then clash are numbered."""
    named: dict[str, str] = {}
    for source in dict.fromkeys(sources):
        name = plain = credentials.shown(url) if (url := url_in(source)) else source
        number = 1
        while name in named:
            number += 1
            name = f"{plain} ({number})"
        named[name] = source
    return named
