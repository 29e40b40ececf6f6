"""The signs that a scheduler is alive: its log, its mark, and the ping to the outside."""

import os
import re
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from mdauto import clock, damage, limits
from mdauto.errors import AutoError
from mdauto.idle import inputs
from mdauto.idle.mark import write as write_mark
from mdauto.integrations.http import ping as pings
from mdauto.run.follow_up.notify import address_of
from mdauto.run.request import Observer
from mdauto.workspace.workspace import Workspace

_MAX_LOG_BYTES = 1 * limits.MB
_WATCH_IS_ALIVE = timedelta(minutes=5)


def log_to(file: Path) -> None:
    """Send this process's output, and its children's, to a log of bounded size."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists() and file.stat().st_size > _MAX_LOG_BYTES:
        file.replace(f"{file}.1")
    with file.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())


def mark_file(workspace: Workspace, scheduler: str) -> Path:
    """Return the file that says when a scheduler last ticked."""
    return workspace.local / "ticked" / scheduler


def mark(workspace: Workspace, scheduler: str) -> None:
    """Record that a scheduler has ticked now."""
    if not re.fullmatch(r"[a-z]+", scheduler):
        raise AutoError(f"{scheduler!r} is not a scheduler's name.", "Use lowercase letters, as in `--via cron`.")
    with inputs.unrecorded():
        write_mark(str(mark_file(workspace, scheduler)))


def read_mark(workspace: Workspace, scheduler: str) -> tuple[datetime, float | None] | None:
    """Return when a scheduler last ticked, by the wall clock and by the monotonic one."""

    def parse(noted: Any) -> tuple[datetime, float | None]:
        return datetime.fromisoformat(noted["at"]).astimezone(), noted.get("awake") and float(noted["awake"])

    return damage.load(mark_file(workspace, scheduler), damage.Kind.SCHEDULER, parse)


def is_watched(workspace: Workspace) -> bool:
    """Return whether `auto watch` or `auto serve` has ticked just now."""
    watched = read_mark(workspace, "watch")
    return bool(watched and abs(clock.now() - watched[0]) < _WATCH_IS_ALIVE)


def ping(destination: str, observer: Observer) -> None:
    """Request the URL that `ping` in auto.yaml names, and warn if that fails."""
    try:
        if fault := pings.send(address_of(destination)):
            observer.warn(fault)
    except AutoError as error:
        observer.warn(f"The ping failed. {error}")
