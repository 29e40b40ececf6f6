"""Handing a run its sources: the next batch of the queue, and the text of its URLs and documents."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mdauto import clock, files, markup
from mdauto.errors import RunFailure
from mdauto.integrations.sources import bounds, documents, local
from mdauto.integrations.sources.model import CannotRead, Json, digest_of
from mdauto.run.run import Run
from mdauto.run.sources import changes, triggered
from mdauto.run.sources.items import Item
from mdauto.run.sources.queue import TRIGGERS, Queue
from mdauto.run.sources.texts import Texts
from mdauto.vocabulary import Reason, RunTrigger
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git.repository import Head
from mdauto.workspace.record.outcome import Handed, HandedItem
from mdauto.workspace.record.receipt import Backlog, Unreadable
from mdauto.workspace.record.taken import GONE, VERSION_LENGTH
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.scratch.sources import Links, is_inside

_MAX_NAMED = 20  # of the documents without text


class Batch:
    """What one run gets of its sources. The agents of a comparison share one."""

    def __init__(self, run: Run, *, may_fetch: bool = True) -> None:
        self._workspace, self._contract = workspace, contract = run.workspace, run.contract
        self._is_by_hand = run.request.trigger == RunTrigger.MANUAL
        run.observer.stage("Looking at the sources")
        self._queue = queue = Queue(workspace, contract, Head(run.outcome.base_commit, run.outcome.branch))
        # Files first: an edit made while a slow URL answers is not in the run's checkout, so it must stay news.
        if contract.takes_items:
            queue.look_at_files()
        named = [event for event in run.request.events if event["kind"] == "files"]
        if named or contract.watches_files:
            queue.look_at_announced(named + (triggered.unfired(workspace, contract) if self._is_by_hand else []))
        if may_fetch and (contract.takes_items or contract.is_given_text):
            queue.look_at_urls()
        self._links = Links(workspace, contract)
        self._texts, self._textless = Texts(), dict[str, str]()
        waiting = queue.waiting()
        self.items = self._choose(waiting)
        chosen = {item.keys[0] for item in self.items}
        self._later = [item for item in waiting if item.keys[0] not in chosen and item.name not in self._textless]
        for source, reading in queue.readings.items():
            handed = [item.entry for item in self.items if item.source == source and item.entry]
            self._texts.add_reading(source, reading, handed if contract.takes_items else reading["entries"])
        self._files = {item.name for item in self.items if item.is_file and item.version != GONE}
        self._names = {item.name for item in self.items}
        self.events = [event for event in run.request.events if self._is_still_wanted(event)]
        self._unreadable = self._list_unreadable()
        queue.save(offered=[] if run.receipt.dry_run else self.items)

    def _choose(self, waiting: Sequence[Item]) -> list[Item]:
        chosen, counts = list[Item](), Counter[str]()
        for item in waiting:
            if len(chosen) < (self._contract.batch or len(waiting)) and counts[item.source] < self._limit(item):
                if self._add_text(item) or self._is_by_hand:
                    chosen.append(item)
                    counts[item.source] += 1
            elif self._queue.is_textless(item):
                self._textless[item.name] = self._queue.seen.textless[item.name][1]
        return chosen

    def _limit(self, item: Item) -> float:
        if self._contract.batch or self._contract.uses or item.source == TRIGGERS:
            return float("inf")
        return bounds.LISTED_PATHS if item.is_file else bounds.LISTED_ENTRIES

    def _add_text(self, item: Item) -> bool:
        """Prepare a handed file for the run, and return whether it can be read."""
        if not item.is_file or item.version == GONE:
            return True
        if self._links.leads_out(item.name):
            self._textless[item.name] = "It is a link that leads out. To allow it, name its target in `sandbox.read`."
            return False
        file, known = Path(os.path.realpath(self._workspace.root / item.name)), self._queue.seen.textless
        if self._contract.is_given_text and documents.is_document(item.name):
            if not self._queue.is_textless(item):
                known.pop(item.name, None)
                try:
                    self._texts.add_text(item.name, "document", documents.text_of_file(file))
                except CannotRead as failure:
                    known[item.name] = [item.version, failure.cause]
            if item.name in known:
                self._textless[item.name] = known[item.name][1]
                if not self._is_by_hand:
                    return False
        if not is_inside(self._workspace.repo, item.name) and file.is_file():
            self._texts.add_copy(item.name, file)
        return True

    def _is_still_wanted(self, event: Mapping[str, Any]) -> bool:
        """Return whether an event concerns this run: not if its file is taken already, or left for a later one."""
        if event["kind"] != "files":
            return True
        path, listing = event["fields"]["path"], self._queue.seen.listings[TRIGGERS]
        is_item = path in listing or event["fields"]["change"] == "removed"
        return not is_item or path in self._names

    def _list_unreadable(self) -> list[Unreadable]:
        queue, now = self._queue, clock.stamp(clock.now())
        found = {source: (failure.cause, failure.passing) for source, failure in queue.failures.items()}
        parts = [*queue.unread_parts.items(), *list(self._textless.items())[:_MAX_NAMED]]
        found |= {markup.printable(source): (cause, False) for source, cause in parts}
        last = self._workspace.history.runs(Kind.HAS_QUEUE, slug=self._contract.slug, limit=1) if found else []
        since = {each["source"]: each["since"] for run in last for each in run.unreadable}
        return [
            Unreadable(source=source, cause=markup.one_line(cause), transient=transient, since=since.get(source, now))
            for source, (cause, transient) in found.items()
        ]

    def give_to(self, run: Run) -> None:
        """Write the batch into a run's outcome. Raises RunFailure if it has nothing to work from."""
        queue, receipt, ledger = self._queue, run.receipt, self._queue.ledger
        waiting = [*self.items, *self._later]
        arrived = min((queue.seen.arrivals[item.keys[0]]["at"] for item in waiting), default=None)
        since = None if arrived is None else clock.stamp(datetime.fromtimestamp(arrived, UTC))
        receipt.queue = Backlog(taken=0, waiting=len(waiting), since=since, reserved=ledger.reserved())
        receipt.unreadable = deepcopy(self._unreadable)
        receipt.sources = digest_of([[item.version, *item.keys] for item in self.items]) if self.items else None
        for each in self._unreadable:
            run.note(f"The source {markup.inline(each['source'])} could not be read: {markup.inline(each['cause'])}")
        targets, watched = self._contract.wiki_targets, queue.paths if self._contract.takes_items else []
        run.outcome.handed = Handed(
            order=ledger.next_order,
            items=[self._as_handed(item) for item in self.items],
            watched=[source.removeprefix("./") for source in (*watched, *(queue.seen.announced if targets else ()))],
            unseen=[item.name for item in self._later if item.is_file] if targets else [],
            carried={path: list(record) for path, record in queue.carried.records.items()},
            committed=False,
        )
        self._require_a_source()

    def _as_handed(self, item: Item) -> HandedItem:
        ledger, key = self._queue.ledger, item.keys[0]
        names = [item.name, markup.printable(item.name), *([item.entry["link"]] if item.entry else [])]
        return HandedItem(
            names=list(dict.fromkeys(filter(None, names))),
            version=item.version,
            keys=item.keys,
            is_first=not ledger.has(key, item.version),
            was_rejected=ledger.rejected_run(key, item.version) is not None,
        )

    def _require_a_source(self) -> None:
        contract, failures = self._contract, self._queue.failures
        watched = len(self._queue.names)
        has_other_means = not (contract.takes_items or contract.uses) and (
            len(set(contract.sources)) > watched or any(tool not in ("read", "edit") for tool in contract.tools)
        )
        if failures and len(failures) == watched and not (self.items or self.events or has_other_means):
            reason = Reason.NETWORK if any(failure.passing for failure in failures.values()) else Reason.CONFIG
            message = f"{markup.some(list(failures), 3)} could not be read: {next(iter(failures.values())).cause}"
            raise RunFailure(reason, message)

    def facts(self) -> Json:
        """Return the batch as the run's context has it."""
        unreadable = [{"source": each["source"], "cause": each["cause"]} for each in self._unreadable]
        facts: Json = {"events": self.events, "fetched": self._texts.listed, "unreadable": unreadable}
        if self._contract.takes_items or TRIGGERS in self._queue.seen.listings:
            facts["changes"] = changes.listed(self._queue, self.items, self._later)
        return facts

    def returned(self) -> dict[str, list[str]]:
        """Return the names of the items that have come back, by the rejected run that had them."""
        rejected: dict[str, list[str]] = {}
        for item in self.items:
            if run := self._queue.ledger.rejected_run(item.keys[0], item.version):
                rejected.setdefault(run, []).append(markup.printable(item.name))
        return rejected

    def lay(self, run: Run, snapshot: Snapshot, checkout: Checkout) -> None:
        """Put the texts and the handed files into a checkout. A file counts as taken in the version that is there."""
        self._texts.write(checkout)
        handed, repo = run.outcome.handed, self._workspace.repo
        assert handed
        is_committed = True
        for item in handed["items"]:
            path = item["names"][0]
            if path not in self._files:
                continue
            if not is_inside(repo, path):
                is_committed = False
                continue
            is_committed &= path not in snapshot.drafts and path not in checkout.laid
            with suppress(FileNotFoundError):
                if path in snapshot.drafts:
                    item["version"] = (local.record(str(checkout.file(path))) or item["version"])[:VERSION_LENGTH]
                elif (copy := files.status(checkout.file(path))) is None or copy.st_size != (
                    repo.root / path
                ).stat().st_size:
                    checkout.lay(path, repo.root / path)  # it is ignored, or too large for a draft
                    is_committed = False
        handed["committed"] = is_committed
