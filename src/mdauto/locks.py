"""Locks that the operating system holds, and so lets go of when their process dies."""

import fcntl
import os
import time
from pathlib import Path

_held: set["Lock"] = set()


class Lock:
    """A held lock."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        _held.add(self)

    def release(self) -> None:
        """Let go of the lock. A forked child that has it keeps it."""
        if self in _held:
            _held.remove(self)
            os.close(self._descriptor)

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _open(file: Path) -> int:
    file.parent.mkdir(parents=True, exist_ok=True)
    return os.open(file, os.O_RDWR | os.O_CREAT, 0o666)


def wait_for(file: Path) -> Lock:
    descriptor = _open(file)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except BaseException:
        os.close(descriptor)
        raise
    return Lock(descriptor)


def attempt(file: Path, timeout: float = 0) -> Lock | None:
    """Return the lock, or None if it is not free within `timeout` seconds."""
    descriptor, deadline = _open(file), time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(0.01)
        else:
            return Lock(descriptor)


def is_held(file: Path) -> bool:
    """Return whether any process holds the lock."""
    try:
        with file.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def release_all(*, but: Lock | None = None) -> None:
    """Let go of this process's locks, as a forked child must, which would keep its parent's alive."""
    for lock in _held - {but}:
        lock.release()
