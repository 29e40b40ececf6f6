"""What is installed for a workspace, and whether it works. Only a scheduler that is on record is ever asked."""

import os
from typing import NamedTuple

from mdauto import clock
from mdauto.scheduling.backends import environment, liveness
from mdauto.scheduling.backends.entry import recall
from mdauto.scheduling.backends.registry import BACKENDS, TICKERS, scheduler_for
from mdauto.scheduling.backends.scheduler import Scheduler, Trouble
from mdauto.workspace.workspace import Workspace


class Installed(NamedTuple):
    name: str
    where: str
    env: dict[str, str]
    ticks: bool  # False for those that start each automation by itself


class Survey(NamedTuple):
    name: str
    where: str
    ticks: bool
    last_tick: str | None
    troubles: list[Trouble]

    def to_json(self) -> dict[str, object]:
        """Under the audit's word for them."""
        shown = {key: value for key, value in self._asdict().items() if key != "troubles"}
        return shown | {"findings": [each._asdict() for each in self.troubles]}


def on_record(workspace: Workspace) -> list[Scheduler]:
    return [scheduler_for(workspace, entry) for name in BACKENDS if (entry := recall(workspace, name))]


def installed(workspace: Workspace) -> list[Installed]:
    """Those that are enough for this machine."""
    enough = (each for each in on_record(workspace) if each.leaves_nothing_to_do())
    return [Installed(each.entry.name, each.where, each.entry.env, each.entry.name in TICKERS) for each in enough]


def troubles(workspace: Workspace) -> list[Trouble]:
    return [trouble for scheduler in on_record(workspace) for trouble in _troubles_of(scheduler)]


def status_of(scheduler: Scheduler) -> Survey:
    name = scheduler.entry.name
    tick = liveness.last_tick(scheduler.workspace, name)
    return Survey(
        name, scheduler.where, name in TICKERS, clock.stamp(tick.at) if tick else None, _troubles_of(scheduler)
    )


def _troubles_of(scheduler: Scheduler) -> list[Trouble]:
    entry, workspace = scheduler.entry, scheduler.workspace
    if (entry.root, entry.local) != (str(workspace.root), str(workspace.local)):
        return [scheduler.broken(f"it was installed for {entry.root}, and the workspace was moved or copied since.")]
    if not os.access(entry.python, os.X_OK):
        return [scheduler.broken(f"its interpreter, {entry.python}, is gone.")]
    try:
        return scheduler.troubles()
    except OSError as error:
        return [scheduler.broken(f"{error.filename} cannot be read: {error.strerror}.")]


def scheduler_environment(workspace: Workspace) -> dict[str, str]:
    """The environment that a tick has, or would have after an install."""
    return next((entry.env for name in TICKERS if (entry := recall(workspace, name))), None) or environment.capture()
