"""Git's `index.lock`. Ours is a hard link to a token, so it never exists without the words that prove it ours."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from mdauto import atomic, files
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing.edits import Busy

TIMEOUT = 5.0
_TOKEN = b"mdauto is landing a commit. If no `auto` is running, any `auto run` or `auto index` clears this.\n"


def is_ours(repo: Repository) -> bool:
    """Return whether `index.lock` holds our token.

    Only the holder of the landing lock may act on this: then it was left by a dead process.
    """
    try:
        return files.read_regular(repo.index_lock, len(_TOKEN) + 1) == _TOKEN
    except FileNotFoundError:
        return False


@contextmanager
def holding(repo: Repository) -> Iterator[None]:
    """Hold git's index lock, or raise Busy if another program keeps it."""
    try:
        deadline = time.monotonic() + TIMEOUT
        while not (is_ours(repo) or _take(repo)):
            if time.monotonic() > deadline:
                fix = "Wait for the other git process. If there is none, remove that file."
                raise Busy(f"Another program holds {repo.index_lock}.", fix)
            time.sleep(0.005)
        yield
    finally:
        if is_ours(repo):
            repo.index_lock.unlink()


def _take(repo: Repository) -> bool:
    token = repo.local / "index-token"
    if files.read(token) != _TOKEN:
        files.replace(token, _TOKEN)
    try:
        atomic.link_or_copy(token, repo.index_lock)
    except FileExistsError:
        return False
    return True
