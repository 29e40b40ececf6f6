"""`auto worker`: polling the workspace's queue, one for each of this machine's runtimes, and one of its own."""

import asyncio
import logging
import os
import signal
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.integrations import tls
from mdauto.run.request import Observer
from mdauto.scheduling.backends.temporal import server
from mdauto.scheduling.backends.temporal.activities import Activities
from mdauto.scheduling.backends.temporal.spec import Names, names_of
from mdauto.scheduling.backends.temporal.workflows import Run, Tick
from mdauto.workspace.workspace import Workspace

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def work(workspace: Workspace, dead_after: timedelta, observer: Observer) -> None:
    """Serve the queues until a signal comes. Runs under way then end as interrupted, and move to other workers."""
    # The SDK prints a traceback for each activity that a shutdown cancels.
    logging.getLogger("temporalio.activity").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
    )
    tls.use_one_trust_store()
    asyncio.run(_work(workspace, names_of(workspace), dead_after, observer))


async def _work(workspace: Workspace, names: Names, dead_after: timedelta, observer: Observer) -> None:
    async def greet(client: Client) -> Client:
        if await server.find_schedule(client, names) is None:
            observer.warn(f"There is no schedule {names.schedule} yet. Run `auto schedule install temporal`.")
        return client

    # Reading the runtimes starts git, which must come before the network.
    pinned = f", also what is pinned to {' or '.join(workspace.runtimes)}" if workspace.runtimes else ""
    # Containers may share both a host name and a process id.
    client = await server.connect(greet, f"{os.getpid()}@{os.uname().nodename}-{os.urandom(2).hex()}")
    workers = _workers(client, workspace, names, dead_after, observer)
    signalled = asyncio.Event()
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    polling = [asyncio.create_task(worker.run()) for worker in workers]
    observer.tell(f"Working for {names.schedule} as {client.identity}. It runs what is approved here{pinned}.")
    await asyncio.wait([asyncio.create_task(signalled.wait()), *polling], return_when=asyncio.FIRST_COMPLETED)
    await asyncio.gather(*(worker.shutdown() for worker in workers))
    for ending in await asyncio.gather(*polling, return_exceptions=True):
        if ending:
            cause = markup.one_line(str(ending.__cause__ or ending), 300)
            raise AutoError(f"The worker cannot go on: {cause}", server.CONNECTION_FIX)


def _workers(
    client: Client, workspace: Workspace, names: Names, dead_after: timedelta, observer: Observer
) -> list[Worker]:
    activities = Activities(workspace, names, dead_after.total_seconds(), observer)
    for_runs = [
        Worker(
            client,
            task_queue=names.queue(runtime),
            workflows=[] if runtime else [Tick, Run],
            activities=[activities.execute, activities.list_workers],
            max_concurrent_activities=workspace.settings.max_parallel,
            # One poll at a time and no eager starts, so that runs spread and one that is passed on finds another.
            max_concurrent_activity_task_polls=1,
            disable_eager_activity_execution=True,
            # Left alone, the SDK sends a heartbeat only when four fifths of the timeout have gone.
            max_heartbeat_throttle_interval=dead_after / 5,
            # The histories are short, and a workflow that no worker caches never waits for a dead one.
            max_cached_workflows=0,
            workflow_runner=UnsandboxedWorkflowRunner(),  # the sandbox would import mdauto again for every task
        )
        for runtime in (None, *dict.fromkeys(workspace.runtimes))
    ]
    own = names.queue_of_worker(client.identity)
    return [*for_runs, Worker(client, task_queue=own, activities=[activities.list_due], max_concurrent_activities=1)]
