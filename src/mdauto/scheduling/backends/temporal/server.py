"""Calls to the Temporal server that Temporal's own variables or profile name. None waits long for it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar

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
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.service import RPCError, RPCStatusCode

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.scheduling.backends.temporal import NoAddress, spec
from mdauto.scheduling.backends.temporal.spec import Names, ScheduleState

_KINDS = (TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW, TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY)
_GONE_AFTER = timedelta(minutes=3)  # an idle worker polls every minute
_TIMEOUT = 5  # seconds
CONNECTION_FIX = (
    "Check that it is running, and TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS."
)

T = TypeVar("T")


def put_schedule(names: Names) -> None:
    """Create or update the schedule. A pause that was made on the server is kept."""
    asyncio.run(connect(lambda client: _put_schedule(client, names)))


def delete_schedule(names: Names) -> bool:
    """Delete the schedule, and return whether there was one."""
    return asyncio.run(connect(lambda client: _delete_schedule(client, names)))


def inspect(names: Names, runtimes: Sequence[str]) -> ScheduleState:
    """Return the schedule's state, as far as its first fault."""
    return asyncio.run(connect(lambda client: _inspect(client, names, [None, *runtimes])))


async def _inspect(client: Client, names: Names, runtimes: Sequence[str | None]) -> ScheduleState:
    found = await find_schedule(client, names)
    if found is None:
        return ScheduleState(client.namespace, exists=False)
    if _terms(found) != _terms(_wanted(names)):
        return ScheduleState(client.namespace, is_changed=True)
    if found.state.paused:
        return ScheduleState(client.namespace, is_paused=True)
    workers = await asyncio.gather(*(pollers(client, names.queue(runtime)) for runtime in runtimes))
    unserved = [runtime for runtime, polling in zip(runtimes, workers, strict=True) if not polling]
    return ScheduleState(client.namespace, unserved=unserved)


def _wanted(names: Names) -> Schedule:
    return Schedule(
        action=ScheduleActionStartWorkflow(
            spec.TICK, id=names.tick, task_queue=names.queue(), execution_timeout=spec.TICK_TIMEOUT
        ),
        spec=ScheduleSpec(intervals=[ScheduleIntervalSpec(every=spec.EVERY, offset=spec.OFFSET)]),
        policy=SchedulePolicy(overlap=ScheduleOverlapPolicy.ALLOW_ALL, catchup_window=spec.CATCH_UP),
    )


def _terms(schedule: Schedule) -> tuple[object, ...]:
    """Return the parts of a schedule that an install sets, for comparison."""
    action = [getattr(schedule.action, name, None) for name in ("workflow", "task_queue", "execution_timeout")]
    return *action, list(schedule.spec.intervals), schedule.policy


async def find_schedule(client: Client, names: Names) -> Schedule | None:
    """Return the workspace's schedule, or None if the server has none."""
    try:
        return (await client.get_schedule_handle(names.schedule).describe()).schedule
    except RPCError as error:
        # An unknown namespace has the same status.
        details = [detail.type_url for detail in error.grpc_status.details]
        if error.status != RPCStatusCode.NOT_FOUND or any("NamespaceNotFound" in url for url in details):
            raise
        return None


async def _put_schedule(client: Client, names: Names) -> None:
    wanted = _wanted(names)
    try:
        await client.create_schedule(names.schedule, wanted)
    except ScheduleAlreadyRunningError:
        handle = client.get_schedule_handle(names.schedule)
        await handle.update(lambda now: ScheduleUpdate(replace(wanted, state=now.description.schedule.state)))


async def _delete_schedule(client: Client, names: Names) -> bool:
    if await find_schedule(client, names) is None:
        return False
    await client.get_schedule_handle(names.schedule).delete()
    return True


async def pollers(client: Client, queue: str) -> set[str]:
    """Return the identities of the workers that polled the queue recently. Some may have died since."""
    requests = [
        DescribeTaskQueueRequest(namespace=client.namespace, task_queue=TaskQueue(name=queue), task_queue_type=kind)
        for kind in _KINDS
    ]
    answers = await asyncio.gather(*map(client.workflow_service.describe_task_queue, requests))
    since = datetime.now(UTC) - _GONE_AFTER
    return {
        each.identity for answer in answers for each in answer.pollers if each.last_access_time.ToDatetime(UTC) > since
    }


def _configuration() -> ClientConnectConfig:
    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        cause = markup.one_line(str(error).partition("\n")[0])  # further lines quote the file, which may hold a key
        fix = "Mend the TEMPORAL_ variables, or the profile in temporal.toml."
        raise AutoError(f"Temporal's configuration cannot be read: {cause}", fix) from None
    if not config.get("target_host"):
        fix = "Set TEMPORAL_ADDRESS to its HOST:PORT, or give the address in a profile in temporal.toml."
        raise NoAddress("No Temporal server is named.", fix)
    return config


async def connect(call: Callable[[Client], Awaitable[T]], identity: str | None = None) -> T:
    """Connect, and return the result of `call`. Every failure becomes an AutoError."""
    config = _configuration()
    server = f"The Temporal server at {config['target_host']}"
    try:
        async with asyncio.timeout(_TIMEOUT):
            client = await Client.connect(**config, identity=identity)
        async with asyncio.timeout(_TIMEOUT):
            return await call(client)
    except TimeoutError:
        raise AutoError(f"{server} did not answer within {_TIMEOUT} seconds.", CONNECTION_FIX) from None
    except RPCError as error:
        raise AutoError(f"{server} refused: {markup.one_line(error.message)}", CONNECTION_FIX) from None
    except (RuntimeError, ValueError) as error:
        raise AutoError(f"{server} cannot be reached: {markup.one_line(str(error), 300)}", CONNECTION_FIX) from None
