"""The two workflows: a tick asks every worker what is due, and starts a run's workflow for each answer.

Every worker is asked because approvals and runtimes belong to a machine: no one worker can speak for the others.
All that passes through here is kept in Temporal's history, so it is names, times and statuses, and never text.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, WorkflowAlreadyStartedError

from mdauto.scheduling.backends.temporal import spec
from mdauto.scheduling.backends.temporal.spec import Names

RUN = "mdauto-run"
# Servers keep these names in their histories, so they cannot change.
LIST_WORKERS, LIST_DUE, EXECUTE = "call-the-roll", "list-due", "carry-out"

_ONCE = RetryPolicy(maximum_attempts=1)
_ANSWER_TIMEOUT = timedelta(seconds=20)
# About five minutes of being passed on. After that, or after so long in the queue, a later tick starts it afresh.
_PASSING_ON = RetryPolicy(backoff_coefficient=1.3, maximum_interval=timedelta(seconds=15), maximum_attempts=30)
_QUEUE_TIMEOUT = timedelta(minutes=10)
_MAX_RUN = timedelta(days=30)  # Temporal wants a limit; the contract's `timeout` is the real one


@dataclass(frozen=True)
class Due:
    """An automation that a worker found due. Its fields are stored in Temporal's history."""

    slug: str
    slot: str
    runtime: str | None
    dead_after: float  # seconds without a heartbeat


@dataclass(frozen=True)
class Result:
    """How a run ended. Its fields are stored in Temporal's history."""

    status: str
    reason: str | None
    run: str


@workflow.defn(name=spec.TICK)
class Tick:
    """The workflow that the schedule starts every minute."""

    def __init__(self) -> None:
        self._names = Names(workflow.info().task_queue)
        self._seen: set[str] = set()
        self._started: list[str] = []

    @workflow.run
    async def tick(self) -> list[str]:
        """Start a workflow for each due automation, and return their slugs. It waits for none of their runs."""
        workers = await workflow.execute_local_activity(
            LIST_WORKERS, result_type=list[str], start_to_close_timeout=_ANSWER_TIMEOUT
        )
        await asyncio.gather(*map(self._ask, workers))
        return sorted(self._started)

    async def _ask(self, worker: str) -> None:
        with suppress(ActivityError):  # it has died, or its own log says what is wrong
            listed = await workflow.execute_activity(
                LIST_DUE,
                result_type=list[Due],
                task_queue=self._names.queue_of_worker(worker),
                schedule_to_start_timeout=_ANSWER_TIMEOUT,
                schedule_to_close_timeout=spec.TICK_TIMEOUT - _ANSWER_TIMEOUT,
                retry_policy=_ONCE,
            )
            await asyncio.gather(*map(self._start, listed))

    async def _start(self, due: Due) -> None:
        if due.slug in self._seen:
            return
        self._seen.add(due.slug)
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                RUN, due, id=self._names.run(due.slug), parent_close_policy=workflow.ParentClosePolicy.ABANDON
            )
            self._started.append(due.slug)


@workflow.defn(name=RUN)
class Run:
    """The workflow that offers one due automation to the workers until one has run it."""

    @workflow.run
    async def run(self, due: Due) -> Result:
        result: Result = await workflow.execute_activity(
            EXECUTE,
            due,
            result_type=Result,
            task_queue=Names(workflow.info().task_queue).queue(due.runtime),
            schedule_to_start_timeout=_QUEUE_TIMEOUT,
            start_to_close_timeout=_MAX_RUN,
            heartbeat_timeout=timedelta(seconds=due.dead_after),
            retry_policy=_PASSING_ON,
            # The workflow stays open until the run has ended, so no second one starts beside it.
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return result
