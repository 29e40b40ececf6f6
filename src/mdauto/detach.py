"""Handing a tick's work to a second tick in the background, so that the scheduler need not wait for it."""

import subprocess

from mdauto.events import pending
from mdauto.run import subcommand
from mdauto.workspace.workspace import Workspace


def always_has_work(workspace: Workspace) -> bool:
    """Return whether every tick must ask a remote or a channel, so that nothing else need be looked at first."""
    return workspace.settings.sync is not None or pending.listens(workspace.catalog.valid())


def hand_over(workspace: Workspace, *, is_logged: bool) -> None:
    """Start the second tick. A caller that reads our output would wait for its runs, so only a log is handed on."""
    streams = None if is_logged else subprocess.DEVNULL
    command = ["tick", "--in-background"]
    subcommand.start(workspace.root, command, start_new_session=True, stdout=streams, stderr=streams)
