"""What is installed for a workspace, and whether it works. Only a scheduler that has a record is ever asked."""

import os
from typing import NamedTuple

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.findings import SlugFinding
from mdauto.run import choose
from mdauto.scheduling.backends import environment, liveness
from mdauto.scheduling.backends.entry import Entry, load_entry
from mdauto.scheduling.backends.registry import BACKENDS, TICKERS, scheduler_for
from mdauto.scheduling.backends.scheduler import Scheduler
from mdauto.workspace.workspace import Workspace


class SchedulerStatus(NamedTuple):
    """What `auto schedule status` shows of one scheduler."""

    name: str
    where: str
    ticks: bool
    last_tick: str | None
    findings: list[SlugFinding]

    def to_json(self) -> dict[str, object]:
        listed = [
            {"code": each.code, "level": each.level, "message": each.message, "fix": each.fix, "slug": slug}
            for slug, each in self.findings
        ]
        return self._asdict() | {"findings": listed}


def recorded(workspace: Workspace) -> list[Scheduler]:
    """Return the schedulers that have a record of being installed."""
    return [scheduler_for(workspace, entry) for name in BACKENDS if (entry := load_entry(workspace, name))]


def installed(workspace: Workspace) -> list[Entry]:
    """Return the entries of the installed schedulers that are each enough for this machine."""
    return [scheduler.entry for scheduler in recorded(workspace) if scheduler.is_sufficient()]


def findings(workspace: Workspace) -> list[SlugFinding]:
    """Return what is wrong with any of the installed schedulers."""
    return [finding for scheduler in recorded(workspace) for finding in _findings_of(scheduler)]


def status_of(scheduler: Scheduler) -> SchedulerStatus:
    name = scheduler.entry.name
    tick = liveness.last_tick(scheduler.workspace, name)
    ticked = clock.stamp(tick.at) if tick else None
    return SchedulerStatus(name, scheduler.where, name in TICKERS, ticked, _findings_of(scheduler))


def _findings_of(scheduler: Scheduler) -> list[SlugFinding]:
    entry, workspace = scheduler.entry, scheduler.workspace
    if (entry.root, entry.local) != (str(workspace.root), str(workspace.local)):
        return [scheduler.broken(f"it was installed for {entry.root}, and the workspace was moved or copied since.")]
    if not os.access(entry.python, os.X_OK):
        return [scheduler.broken(f"its interpreter, {entry.python}, is gone.")]
    try:
        return scheduler.findings()
    except OSError as error:
        return [scheduler.broken(f"{error.filename} cannot be read: {error.strerror}.")]


def agent_faults(workspace: Workspace, contract: Contract) -> list[str]:
    """Return a sentence for each agent that can start from this process, and not with the scheduler's PATH."""
    if not (contract.uses_an_agent and contract.enabled and workspace.may_run(contract)):
        return []
    names, path = choose.usable_names(workspace, contract), scheduler_environment(workspace).get("PATH")
    able = {agent.name for agent in choose.installed(workspace, names)} - set(choose.unable(workspace, contract))
    there = {agent.name for agent in choose.installed(workspace, names, path)}
    causes = dict.fromkeys(able - there, "its program is not found") | choose.unable(workspace, contract, path)
    return [
        f"{name} cannot start with the scheduler's PATH: {causes[name]}."
        for name in names
        if name in able and name in causes
    ]


def scheduler_environment(workspace: Workspace) -> dict[str, str]:
    """Return the environment that a tick has, or would have after an install."""
    installed_env = next((entry.env for name in TICKERS if (entry := load_entry(workspace, name))), None)
    return installed_env or environment.capture()
