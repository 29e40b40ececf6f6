"""The table of scheduler backends. To add one, write a subclass of `Scheduler` and give it a row.

Every audit reads the table, so a backend's module is imported only when that backend is used.
"""

from importlib import import_module
from typing import NamedTuple

from mdauto.scheduling.backends.entry import Entry
from mdauto.scheduling.backends.scheduler import Scheduler
from mdauto.workspace.workspace import Workspace


class Backend(NamedTuple):
    """What is known about a backend without importing it."""

    module: str
    class_name: str
    ticks: bool  # it starts this machine's tick, so installing it replaces any other that does


BACKENDS = {
    "cron": Backend("mdauto.scheduling.backends.tickers.cron", "Cron", ticks=True),
    "launchd": Backend("mdauto.scheduling.backends.tickers.launchd", "Launchd", ticks=True),
    "systemd": Backend("mdauto.scheduling.backends.tickers.systemd", "Systemd", ticks=True),
    "codex": Backend("mdauto.scheduling.backends.apps.codex", "Codex", ticks=False),
    "claude": Backend("mdauto.scheduling.backends.apps.claude", "Claude", ticks=False),
    "github": Backend("mdauto.scheduling.backends.github.scheduler", "Github", ticks=False),
    "temporal": Backend("mdauto.scheduling.backends.temporal.scheduler", "Temporal", ticks=False),
}
TICKERS = tuple(name for name, backend in BACKENDS.items() if backend.ticks)


def scheduler_for(workspace: Workspace, entry: Entry) -> Scheduler:
    """Import the entry's backend, and return its scheduler for this workspace."""
    backend = BACKENDS[entry.name]
    scheduler: type[Scheduler] = getattr(import_module(backend.module), backend.class_name)
    return scheduler(workspace, entry)
