"""The activities that a worker runs in its own clone.

They only ever ask `auto` what is due, so the server can make nothing else run.
"""

import asyncio

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from mdauto import clock
from mdauto.errors import AutoError
from mdauto.integrations import offload
from mdauto.locks import Lock
from mdauto.run.request import Observer
from mdauto.scheduling import children, heartbeat
from mdauto.scheduling.backends.temporal import child, questions, server
from mdauto.scheduling.backends.temporal.spec import Names
from mdauto.scheduling.backends.temporal.workflows import EXECUTE, LIST_DUE, LIST_WORKERS, Due, Result
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_HEARTBEAT = 0.5  # seconds; the SDK sends only some of them on
_ONLY_HERE = ("unapproved", "paused", "offline")  # skips that say nothing about other workers


class Activities:
    def __init__(self, workspace: Workspace, names: Names, dead_after: float, observer: Observer) -> None:
        self._workspace, self._names, self._dead_after, self._observer = workspace, names, dead_after, observer

    @activity.defn(name=LIST_WORKERS)
    async def list_workers(self) -> list[str]:
        """Return the identities of the workspace's workers, this one included."""
        client = activity.client()
        return sorted({client.identity, *await server.pollers(client, self._names.queue())})

    @activity.defn(name=LIST_DUE)
    async def list_due(self) -> list[Due]:
        """Return what is due and approved in this clone."""
        heartbeat.mark(self._workspace, "temporal")
        await self._land_leftovers()
        ended = await self._auto("due", "--json")
        if ended.exit_code:
            raise _passed_on(f"`auto due` exited with {ended.exit_code}")
        runtimes = await asyncio.to_thread(self._runtimes)
        return [Due(each["slug"], each["slot"], runtimes.get(each["slug"]), self._dead_after) for each in ended.printed]

    @activity.defn(name=EXECUTE)
    async def execute(self, due: Due) -> Result:
        """Run a due automation in a child process, or raise an error that passes it on to another worker."""
        beating = asyncio.create_task(_send_heartbeats())
        try:
            with await self._wait_for_worker_slot():
                receipt = await self._run(due)
            self._say(f"{receipt.slug}: {receipt.verdict}  {receipt.run}  {receipt.summary or ''}")
            if await self._is_for_another_worker(due, receipt):
                raise _passed_on(receipt.verdict)
        finally:
            beating.cancel()
        return Result(receipt.status, receipt.reason, receipt.run)

    async def _wait_for_worker_slot(self) -> Lock:
        """Wait for a free worker slot. `max_parallel` counts the runs of all queues and of the clone's own ticks."""
        while not (worker_slot := children.take_worker_slot(self._workspace)):
            await asyncio.sleep(_HEARTBEAT)
        return worker_slot

    async def _run(self, due: Due) -> Receipt:
        # All attempts of one workflow are one claimant, so the next need not wait for a dead one's claim to expire.
        claimant = f"--claimant={activity.info().workflow_run_id}"
        ended = await self._auto("run", "--due", claimant, "--json", "--", due.slug)
        if "run" in (ended.printed or ()):
            return Receipt.from_json(ended.printed)
        self._say(f"{due.slug}: `auto run` exited with {ended.exit_code}, so it is passed on.")
        await self._land_leftovers()
        raise _passed_on(f"`auto run` exited with {ended.exit_code}")

    async def _is_for_another_worker(self, due: Due, receipt: Receipt) -> bool:
        if receipt.status != Status.SKIPPED:
            return receipt.reason == Reason.INTERRUPTED
        if receipt.reason == Reason.NOT_DUE:  # as when this worker approved it only after the slot
            return not await asyncio.to_thread(self._has_been_tried, due)
        return receipt.reason in _ONLY_HERE

    async def _land_leftovers(self) -> None:
        """End what a killed run started, and record that run."""
        journal = self._workspace.journal
        if not all(map(journal.is_claimed, journal.ids())):
            await self._auto("sync")

    async def _auto(self, *args: str) -> child.Ended:
        ended = await child.auto(self._workspace, args)
        if ended.stderr:
            self._observer.tell(ended.stderr)
        return ended

    def _runtimes(self) -> dict[str, str | None]:
        """Return each automation's runtime, by slug."""
        try:
            return offload.call(questions.runtimes, self._workspace.root)
        except AutoError as error:
            self._observer.warn(str(error))
            raise _passed_on("the contracts cannot be read") from None

    def _has_been_tried(self, due: Due) -> bool:
        return offload.call(questions.has_been_tried, self._workspace.root, due.slug, due.slot)

    def _say(self, line: str) -> None:
        self._observer.tell(f"{clock.now().astimezone():%Y-%m-%d %H:%M:%S}  {line}".rstrip())


def _passed_on(why: str) -> ApplicationError:
    """Return the error that makes Temporal offer the activity again, without logging a failure."""
    return ApplicationError(why, type="PassedOn", category=ApplicationErrorCategory.BENIGN)


async def _send_heartbeats() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(_HEARTBEAT)
