"""A scheduler's signs of life, and how long it has been silent while it could have run."""

import time
from datetime import datetime
from typing import NamedTuple

from mdauto import clock
from mdauto.scheduling import heartbeat
from mdauto.scheduling.backends.entry import Entry, record_file
from mdauto.workspace.workspace import Workspace


class Pulse(NamedTuple):
    """The moment of a sign of life, by three clocks."""

    at: datetime  # by mdauto's clock, which AUTO_NOW moves
    written: float  # by the machine's
    awake: float | None  # by the monotonic clock, which starts at boot and stands still in sleep

    def silence(self) -> float:
        """Return the seconds since, less those for which the machine is known to have been off or asleep."""
        import psutil

        if clock.is_ahead(self.at):  # the clock was wrong, so only the monotonic one can tell
            awake = time.monotonic()
            return awake - self.awake if self.awake is not None and self.awake <= awake else awake
        if self.written < psutil.boot_time():
            down = time.time() - self.written - time.monotonic()
        elif self.awake is not None:
            down = time.time() - self.written - (time.monotonic() - self.awake)
        else:
            down = 0
        return (clock.now() - self.at).total_seconds() - max(down, 0)


def last_tick(workspace: Workspace, name: str) -> Pulse | None:
    """Return the moment of the last `auto tick --via NAME`, if there is a readable mark of one."""
    try:
        noted = heartbeat.read_mark(workspace, name)
        return noted and Pulse(noted[0], heartbeat.mark_file(workspace, name).stat().st_mtime, noted[1])
    except OSError:
        return None


def of_install(workspace: Workspace, entry: Entry) -> Pulse:
    """Return the moment at which the entry was installed."""
    return Pulse(datetime.fromisoformat(entry.at), record_file(workspace, entry.name).stat().st_mtime, entry.awake)
