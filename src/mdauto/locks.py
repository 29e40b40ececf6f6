"""Locks that the operating system holds, and so lets go of when their process dies."""

import fcntl
import os
import time
from pathlib import Path

_held: set["Lock"] = set()


class Lock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        _held.add(self)

    def release(self) -> None:
        """A forked child that has the lock keeps it."""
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
    try:
        with file.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def release_all(*, but: Lock | None = None) -> None:
    """For a forked child, which must not keep its parent's locks alive."""
    for lock in _held - {but}:
        lock.release()
