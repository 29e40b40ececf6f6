"""The workspace's one schedule, and who polls its queues."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
)
from temporalio.service import RPCError, RPCStatusCode

from mdauto.scheduling.backends.temporal import plan
from mdauto.scheduling.backends.temporal.names import Names

_KINDS = (TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW, TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY)
_GONE_AFTER = timedelta(minutes=3)  # an idle worker polls every minute


def _wanted(names: Names) -> Schedule:
    return Schedule(
        action=ScheduleActionStartWorkflow(
            plan.TICK, id=names.tick, task_queue=names.queue(), execution_timeout=plan.TICK_TIMEOUT
        ),
        spec=ScheduleSpec(intervals=[ScheduleIntervalSpec(every=plan.EVERY, offset=plan.OFFSET)]),
        policy=SchedulePolicy(overlap=ScheduleOverlapPolicy.ALLOW_ALL, catchup_window=plan.CATCH_UP),
    )


def _terms(schedule: Schedule) -> tuple[object, ...]:
    action = [getattr(schedule.action, name, None) for name in ("workflow", "task_queue", "execution_timeout")]
    return *action, list(schedule.spec.intervals), schedule.policy


def is_as_installed(found: Schedule, names: Names) -> bool:
    return _terms(found) == _terms(_wanted(names))


async def find(client: Client, names: Names) -> Schedule | None:
    try:
        return (await client.get_schedule_handle(names.schedule).describe()).schedule
    except RPCError as error:
        # An unknown namespace has the same status.
        details = [detail.type_url for detail in error.grpc_status.details]
        if error.status != RPCStatusCode.NOT_FOUND or any("NamespaceNotFound" in url for url in details):
            raise
        return None


async def put(client: Client, names: Names) -> None:
    """A pause that was made on the server is kept."""
    wanted = _wanted(names)
    try:
        await client.create_schedule(names.schedule, wanted)
    except ScheduleAlreadyRunningError:
        handle = client.get_schedule_handle(names.schedule)
        await handle.update(lambda now: ScheduleUpdate(replace(wanted, state=now.description.schedule.state)))


async def remove(client: Client, names: Names) -> bool:
    if await find(client, names) is None:
        return False
    await client.get_schedule_handle(names.schedule).delete()
    return True


async def pollers(client: Client, queue: str) -> set[str]:
    """The identities of the workers that were there just now. Some may have died since."""
    requests = [
        DescribeTaskQueueRequest(namespace=client.namespace, task_queue=TaskQueue(name=queue), task_queue_type=kind)
        for kind in _KINDS
    ]
    answers = await asyncio.gather(*map(client.workflow_service.describe_task_queue, requests))
    since = datetime.now(UTC) - _GONE_AFTER
    return {
        each.identity for answer in answers for each in answer.pollers if each.last_access_time.ToDatetime(UTC) > since
    }
