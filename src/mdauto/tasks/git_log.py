"""The checkout's git history, as the built-in tasks read it."""

import os
import subprocess
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from mdauto.errors import AutoError

RUNNER_TRAILERS = ("Auto-Run", "Auto-Decision", "Auto-Upkeep")


class Commit(NamedTuple):
    id: str
    authored: int  # Unix time; unlike the commit date, it survives a rebase
    author: str
    subject: str
    by_runner: bool
    is_first: bool  # it has no parent here: the first of all, or where a shallow clone is cut off
    files: list[str]  # from the repository's root


def git(*arguments: str, stdin: str = "") -> str:
    """Return git's output. Its exit status 1 means "nothing found" in the commands used here, and is no failure."""
    return _started(*arguments)(stdin)


def _started(*arguments: str) -> Callable[[str], str]:
    pipe = subprocess.PIPE
    process = subprocess.Popen(["git", *arguments], stdin=pipe, stdout=pipe, stderr=pipe)

    def output(stdin: str) -> str:
        out, err = map(os.fsdecode, process.communicate(os.fsencode(stdin)))
        if process.returncode not in (0, 1):
            raise AutoError(f"`git {' '.join(arguments)}` failed: {err.strip()}")
        return out

    return output


@cache
def commit_id(revision: str) -> str | None:
    return git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip() or None


def is_shallow() -> bool:
    return git("rev-parse", "--is-shallow-repository").strip() == "true"


def history(*selection: str) -> Iterator[Commit]:
    """Return the commits that `git log` selects, newest first, without merges. Git works until they are asked for."""
    if not commit_id("HEAD"):
        return iter(())
    keys = ",".join(f"key={trailer}" for trailer in RUNNER_TRAILERS)
    # No path starts with a slash, so one can mark where a commit starts.
    layout = f"--format=/%H%n%P%n%at%n%aN%n%s%n%(trailers:{keys})"
    despite_git_config = ["--root", "--no-renames", "--no-relative", "--no-show-signature", "--encoding=UTF-8"]
    log = _started(
        "-c", "log.follow=false", "log", "-z", "--name-only", "--no-merges", layout, *despite_git_config, *selection
    )
    return _parsed(log)


def _parsed(log: Callable[[str], str]) -> Iterator[Commit]:
    for entry in ("\0" + log("")).split("\0/")[1:]:
        header, _, names = entry.partition("\0")
        full_id, parents, authored, author, subject, trailers = header.split("\n", 5)
        files = [name for name in names.removeprefix("\n").split("\0") if name]
        yield Commit(full_id, int(authored or 0), author, subject, bool(trailers), not parents, files)


def day(timestamp: int) -> str:
    """Return the date in UTC, so that every machine writes the same page."""
    return datetime.fromtimestamp(timestamp, UTC).date().isoformat()
