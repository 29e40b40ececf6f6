"""What `auto approve` says and does about the items that are there before an automation first runs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack

from mdauto import markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.integrations.sources import bounds
from mdauto.run import admit
from mdauto.run.maintenance import proposal
from mdauto.run.request import Observer, RunRequest
from mdauto.run.session import Session
from mdauto.run.skips import skipped
from mdauto.run.sources.queue import Queue
from mdauto.vocabulary import Reason
from mdauto.workspace.landing import lander
from mdauto.workspace.landing.edits import Edit, Merge, Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import taken
from mdauto.workspace.record.receipt import Backlog
from mdauto.workspace.workspace import Workspace


def notes(workspace: Workspace, contract: Contract) -> Iterator[str]:
    """Yield what waits already. No URL is fetched, since the contract has not been approved."""
    if not contract.takes_items:
        return
    queue = Queue(workspace, contract)
    queue.look_at_files()
    count, unread = len(queue.waiting()), [name for name in queue.urls if name not in queue.seen.readings]
    if count:
        per_run = contract.batch or bounds.LISTED_PATHS
        pace = f", {per_run:,} to a run" if count > per_run else ""
        yield f"Its sources have {markup.counted(count, 'item')} already, which it will be handed{pace}."
    if unread and not queue.ledger.records:
        yield f"It will be handed all that is now at {markup.some(unread)}."
    if count or (unread and not queue.ledger.records):
        yield f"`auto approve {contract.slug} --from-now` marks that as seen instead."


def note_what_is_there(workspace: Workspace, contract: Contract) -> None:
    """Look at the files, so that those which come after the approval go first."""
    with ExitStack() as held:
        if contract.takes_items and admit.take_slug(workspace, contract.slug, held, wait=False):
            queue = Queue(workspace, contract)
            queue.look_at_files()
            queue.waiting()
            queue.save()


def mark_as_seen(workspace: Workspace, contract: Contract, observer: Observer) -> int:
    """Commit a record of all that waits, and return the number of items. Raises AutoError if a URL is down."""
    if not (contract.takes_items or contract.watches_files):
        fix = "That is for `when: sources-changed`, `batch` and `files` triggers."
        raise AutoError(f"{contract.slug} is handed no items, so `--from-now` has nothing to mark.", fix)
    with Session(workspace, observer) as session:
        admit.take_slug(workspace, contract.slug, session.held, wait=True)
        queue = Queue(workspace, contract)
        if contract.takes_items:
            queue.look_at_files()
            queue.look_at_urls()
        queue.look_at_announced()
        for source, failure in queue.failures.items():
            if source in queue.urls:
                fix = "Nothing was marked or approved. Try again, or take it out of `sources`."
                raise AutoError(f"{source} could not be read: {failure.cause}", fix)
        items = [[item.version, *item.keys] for item in queue.waiting()]
        summary = f"{markup.counted(len(items), 'item')} marked as seen"
        skip = skipped(workspace, contract, RunRequest(contract.slug), Reason.NOT_DUE, f"{summary}.")
        record = taken.Record(os.urandom(6).hex(), queue.ledger.next_order, items)
        records = queue.carried.records | {taken.path_of(contract.slug, skip.date, record.run): record}

        def compose(_: Versions) -> tuple[Proposal, None]:
            edits: list[Edit] = [Merge(path, None, each.to_bytes()) for path, each in records.items()]
            return proposal(f"{contract.slug}: {summary}", "seen", edits), None

        if items:
            lander.land(workspace.repo, compose)
        queue.save()
        skip.queue = Backlog(taken=len(items), waiting=0, since=None, reserved=queue.ledger.reserved())
        workspace.history.add_local(skip)
    return len(items)
