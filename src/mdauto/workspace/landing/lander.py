"""Landing in a process of its own session, which a kill of the runner's process group does not reach."""

import os
import pickle
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from mdauto import damage, locks
from mdauto.errors import AutoError
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing import index_lock, intent_log
from mdauto.workspace.landing.edits import Busy, Proposal
from mdauto.workspace.landing.swaps import PATIENCE, Change, HeldOpen, Swaps, look_when_closed
from mdauto.workspace.landing.transaction import BranchMoved, Landed, Transaction, ready_head
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.landing.working import WorkingFiles

# Git reads its index before it locks it. Holding the lock a little longer turns away a commit that read the old one.
_LINGER = 0.05
_lingering: list[int] = []
# When each open file turned a landing away, so that a queue of runs waits for it only once.
_waited_for: dict[Path, float] = {}
T = TypeVar("T")


class Killed(Busy):
    pass


class Place(NamedTuple):
    """Where a change belongs. With no branch, that is the current one."""

    branch: str | None = None
    base_commit: str | None = None


class Result(NamedTuple, Generic[T]):
    commit: str | None
    parent: str | None
    value: T


def take_turn(repo: Repository) -> locks.Lock:
    """Wait for the landing lock, which allows one landing at a time in a working tree."""
    return locks.wait_for(intent_log.folder(repo) / "turn")


def land(
    repo: Repository,
    compose: Callable[[Versions], tuple[Proposal, T]],
    *,
    place: Place = Place(),  # noqa: B008
    turn: locks.Lock | None = None,
    journal_file: Path | None = None,
) -> Result[T]:
    """Commit what `compose` proposes. It runs in the lander, under the locks, and may be called more than once."""
    values: list[T] = []

    def propose(versions: Versions) -> Proposal:
        proposal, value = compose(versions)
        values.append(value)
        return proposal

    def attempt(swaps: Swaps, reply: Callable[[Any], None]) -> None:
        if repo.operation():
            ready_head(repo, *place)  # say so without taking git's lock from a rebase
        with index_lock.holding(repo):
            intent_log.recover(repo, swaps)
            if journal_file and not journal_file.exists():
                raise AutoError("This has landed already.")
            transaction, landed = _land_with_retries(repo, swaps, propose, place, journal_file)
            moved = time.monotonic()
            reply(Result(*landed, values[-1]))
            with suppress(OSError, AutoError):  # only a courtesy: `git status` does the same
                transaction.refresh_index()
            time.sleep(max(0, moved + _LINGER - time.monotonic()) if landed.commit else 0)

    def work(reply: Callable[[Any], None]) -> None:
        with _swapping(repo) as swaps:
            _when_files_are_closed(lambda: attempt(swaps, reply))
        locks.release_all()
        repo.git.leave_running("gc", "--auto", "--quiet")

    try:
        with damage.warning_for_child(repo.local):
            result: Result[T] = _in_child(turn or take_turn(repo), work)
    except HeldOpen as held:
        if not _was_waited_for(held.file):
            _waited_for[held.file] = time.monotonic()
        raise
    _waited_for.clear()
    return result


def _was_waited_for(file: Path) -> bool:
    return file in _waited_for and time.monotonic() - _waited_for[file] < 2 * PATIENCE


def _when_files_are_closed(attempt: Callable[[], None]) -> None:
    """Repeat an attempt that met an open file. The wait is outside it, so that git's index stays free meanwhile."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return attempt()
        except HeldOpen as held:
            left = deadline - time.monotonic()
            if left < 0 or _was_waited_for(held.file) or look_when_closed(held.file, left).is_open:
                raise


@contextmanager
def _swapping(repo: Repository) -> Iterator[Swaps]:
    swaps = Swaps(repo)
    try:
        yield swaps
    finally:
        with suppress(OSError, AutoError):  # they stay unsettled, for the next command
            swaps.close_gaps()
            swaps.settle()


def _land_with_retries(
    repo: Repository, swaps: Swaps, propose: Callable[[Versions], Proposal], place: Place, journal_file: Path | None
) -> tuple[Transaction, Landed]:
    deadline = time.monotonic() + index_lock.TIMEOUT
    while True:
        transaction = Transaction(repo, ready_head(repo, *place), WorkingFiles(repo, swaps))
        try:
            return transaction, transaction.execute(propose, journal_file)
        except BranchMoved as moved:
            intent_log.recover(repo, swaps)
            if time.monotonic() > deadline:
                raise Busy(f"The branch could not be moved: {moved}") from None
        except BaseException:
            with suppress(OSError, AutoError):  # else the next landing tries again
                intent_log.recover(repo, swaps)
            raise


def recover(repo: Repository) -> None:
    """Wait for a landing that is under way, and mend one whose process died."""
    turn = take_turn(repo)
    if not intent_log.is_unfinished(repo):
        turn.release()
        return

    def work(reply: Callable[[Any], None]) -> None:
        with _swapping(repo) as swaps:
            if repo.landing_intent.exists() or index_lock.is_ours(repo):
                with index_lock.holding(repo):
                    intent_log.recover(repo, swaps)
        reply(None)

    with damage.warning_for_child(repo.local):
        _in_child(turn, work)


def rewrite(repo: Repository, file: Path, change: Change) -> None:
    """Replace a person's file by what `change` makes of it, with no commit. None stands for no file.

    A save that comes between is kept. Raises Busy if a program keeps the file open.
    """
    with take_turn(repo), _swapping(repo) as swaps:
        swaps.close_gaps()
        WorkingFiles(repo.seen_from(""), swaps).change(os.path.relpath(file, repo.top), change)


def wait_until_unlocked() -> None:
    """Wait out the moment for which this process's landings keep git's index locked."""
    while _lingering:
        with suppress(ChildProcessError, IndexError):
            os.waitpid(_lingering.pop(), 0)


def _in_child(turn: locks.Lock, work: Callable[[Callable[[Any], None]], None]) -> Any:
    """Run `work` in a forked child, which takes the turn with it. Returns what it replies, or raises what it raises."""
    with turn:
        wait_until_unlocked()
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                os.close(reading)
                _become_lander(turn, work, writing)
            finally:
                os._exit(0)
    os.close(writing)
    _lingering.append(child)
    with open(reading, "rb") as pipe:
        try:
            answer = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            answer = Killed("The process that was landing the commit was killed.")
    if isinstance(answer, BaseException):
        wait_until_unlocked()
        raise answer
    return answer


def _become_lander(turn: locks.Lock, work: Callable[[Callable[[Any], None]], None], writing: int) -> None:
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    locks.release_all(but=turn)
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)

    def reply(answer: Any) -> None:
        with suppress(OSError), open(writing, "wb", closefd=False) as pipe:  # the runner may be dead
            pickle.dump(answer, pipe)

    try:
        work(reply)
    except Conflict as conflict:
        reply(AutoError(f"{conflict}.", "Nothing was changed. Commit or undo those edits, and try again."))
    except Exception as error:
        reply(error)
