"""Waiting for a machine to stay awake. A closed laptop wakes for seconds at a time, and no run would get to its end."""

from datetime import datetime, timedelta

from mdauto import clock
from mdauto.integrations.process.signals import clock_gap
from mdauto.workspace.db.scheduling import WAKINGS, Waking
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

ENOUGH = timedelta(minutes=5)
_DRIFT_SECONDS = 10.0  # the two clocks part by less than this without a sleep


def time_left(workspace: Workspace, slept: Receipt) -> timedelta:
    """Return how much longer the machine must stay awake before a run that a sleep ended is tried again.

    A sleep or a restart since the last call starts the wait anew.
    """
    now, gap = clock.now(), clock_gap()
    noted = WAKINGS.get(workspace.database, slept.slug)
    if noted is None or noted["run"] != slept.run:
        since = min(slept.finished_at, now)  # so that a runner which remembers nothing does not wait for ever
    elif abs(gap - noted["gap"]) > _DRIFT_SECONDS or clock.is_ahead(datetime.fromisoformat(noted["since"])):
        since = now
    else:
        since = datetime.fromisoformat(noted["since"])
    WAKINGS.set(workspace.database, Waking(run=slept.run, since=clock.stamp(since), gap=gap), slept.slug)
    return max(since + ENOUGH - now, timedelta())
