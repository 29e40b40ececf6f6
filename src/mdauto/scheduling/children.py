"""Running `auto` in processes of its own, a few at a time, so that no run waits on another or takes it down."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from mdauto import locks
from mdauto.integrations.process.signals import Interruption
from mdauto.run import subcommand
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Child:
    """A running `auto` command that prints a receipt as JSON."""

    def __init__(self, workspace: Workspace, args: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self._printed = TemporaryFile()  # noqa: SIM115
        self.process = subcommand.start(workspace.root, [*args, "--json"], env, stdout=self._printed)

    def receipt(self) -> Receipt | None:
        """Wait for the command, and return its receipt. Return None if it was killed, or refused on stderr."""
        self.process.wait()
        with self._printed as printed:
            printed.seek(0)
            try:
                return Receipt.from_json(json.load(printed))
            except (ValueError, TypeError):
                return None


def run_in_parallel(workspace: Workspace, commands: Sequence[Sequence[str]], *, in_background: bool) -> list[Receipt]:
    """Run the commands in parallel, each in a worker slot, and return their receipts. None starts after a signal.

    All ticks share the worker slots. Of those in the background only one waits for a free slot, so none pile up.
    """
    waiting, interruption = [] if Interruption.signalled else list(commands), Interruption()
    running: dict[Child, locks.Lock] = {}
    receipts, queue = [], None
    with interruption.catching_signals(), ExitStack() as held:
        while waiting or running:
            for child in [child for child in running if child.process.poll() is not None]:
                running.pop(child).release()
                receipts.append(child.receipt())
            while waiting and not interruption.by_signal and (worker_slot := take_worker_slot(workspace)):
                running[Child(workspace, waiting.pop(0))] = held.enter_context(worker_slot)
            if waiting and in_background and not queue:
                queue = locks.attempt(_lock_folder(workspace) / "queue")
                waiting = waiting if queue else []
            if queue and not waiting:
                queue.release()
            if interruption.by_signal:
                waiting = []
                for child in running:
                    child.process.terminate()
                for child in running:
                    child.process.wait()
            time.sleep(0.02)
    return [receipt for receipt in receipts if receipt]


@contextmanager
def running_alongside(workspace: Workspace, command: Sequence[str] | None) -> Iterator[None]:
    """Run a command, if one is given, during the block. Then wait for it, or end it if a signal has come."""
    process = subcommand.start(workspace.root, command) if command else None
    yield
    if process:
        if Interruption.signalled:
            process.terminate()
        process.wait()


def any_running(workspace: Workspace) -> bool:
    """Return whether any worker slot is taken, by any process."""
    return any(map(locks.is_held, _worker_slots(workspace)))


def _lock_folder(workspace: Workspace) -> Path:
    return workspace.local / "seats"


def _worker_slots(workspace: Workspace) -> Iterator[Path]:
    return (_lock_folder(workspace) / str(number) for number in range(workspace.settings.max_parallel))


def take_worker_slot(workspace: Workspace) -> locks.Lock | None:
    """Take a free worker slot and return its lock, or return None if all `max_parallel` are taken."""
    return next(filter(None, map(locks.attempt, _worker_slots(workspace))), None)
