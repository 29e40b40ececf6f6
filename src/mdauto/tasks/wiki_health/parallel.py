"""Sharing work on thousands of pages among the machine's cores."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
_PAGES_PER_PROCESS = 500
_work: Callable[[str], Any]  # a forked worker inherits it, with all that it refers to


def for_each(paths: Sequence[str], work: Callable[[str], T]) -> list[T]:
    """Return what `work` gives for each page. It may run in another process, so it must change nothing."""
    global _work
    processes = min(len(paths) // _PAGES_PER_PROCESS, os.cpu_count() or 1)
    if processes > 1:
        import multiprocessing

        _work = work
        with suppress(OSError), multiprocessing.get_context("fork").Pool(processes) as pool:  # it needs /dev/shm
            return pool.map(_do, paths)
    return [work(path) for path in paths]


def _do(path: str) -> Any:
    return _work(path)
