"""Ending every process that a run started, also those that left its process group or outlived its runner."""

import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_MARKS = ("AUTO_RUN", "AUTO_HOOK")
_GRACE = 3.0


class ProcessTracker:
    """The processes that one child starts. Make it just before the child starts."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._known: set[psutil.Process] = set()
        self._older = set(psutil.pids())

    def scan(self, child: int) -> None:
        """Note the child's descendants. An old process id may have been reused by now, so none stays ruled out."""
        self._known |= _process_tree(child)
        self._older.clear()

    def write_pid_file(self, child: int, file: Path) -> None:
        """Write the child's id with its start time, since the id alone may come to mean another process."""
        with suppress(psutil.Error):
            file.write_text(f"{child} {psutil.Process(child).create_time()}")

    def end_all(self, child: int) -> None:
        """End the child, its process group, the descendants noted, and every process with the mark."""
        end_marked(self._mark, self._known, group=child, older=self._older)


def _marked(mark: str, older: Iterable[int] = ()) -> set[psutil.Process]:
    """Return the processes whose environment carries this run's id, but for this one and its ancestors."""
    found = set()
    for pid in set(psutil.pids()).difference(older):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            environment = process.environ()
            if any(environment.get(name) == mark for name in _MARKS):
                found.add(process)
    return found - {psutil.Process(), *psutil.Process().parents()} if found else found


def _process_tree(pid: int) -> set[psutil.Process]:
    """Return a process and all its descendants."""
    try:
        process = psutil.Process(pid)
        return {process, *process.children(recursive=True)}
    except psutil.Error:
        return set()


def end_from_pid_file(file: Path, mark: str) -> None:
    """End the child in a pid file with its descendants, and every process with the mark."""
    known, group = set(), None
    with suppress(OSError, ValueError, psutil.Error):
        pid, created = file.read_text().split()
        if abs(psutil.Process(int(pid)).create_time() - float(created)) < 2:
            known, group = _process_tree(int(pid)), int(pid)
    end_marked(mark, known, group)


def end_marked(
    mark: str, known: Iterable[psutil.Process] = (), group: int | None = None, older: Iterable[int] = ()
) -> None:
    """End the processes with the mark, those in `known` and those in `group`.

    SIGTERM comes first, since a program killed outright leaves its own children running.
    """
    processes = set(known)
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        processes = {process for process in processes | _marked(mark, older) if _is_alive(process)}
        has_members = group and _signal_group(group, 0)
        processes |= _members(group) if group and has_members else set()
        if not processes:
            return
        # Bubblewrap's end would kill all inside at once, and it ends by itself when its command has.
        spared = set(filter(_is_bubblewrap, processes)) if number == signal.SIGTERM else set()
        if group and has_members and not spared:
            _signal_group(group, number)
        for process in processes - spared:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + _GRACE
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _members(group: int) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(OSError):
            if os.getpgid(process.pid) == group and _is_alive(process):
                found.add(process)
    return found


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _is_bubblewrap(process: psutil.Process) -> bool:
    try:
        return process.name() == "bwrap"
    except psutil.Error:
        return False


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
