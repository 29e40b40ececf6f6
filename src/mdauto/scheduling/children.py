"""Running `auto` in processes of its own, a few at a time, so that no run waits on another or takes it down."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from mdauto import locks
from mdauto.integrations.process.signals import Interruption
from mdauto.run import subcommand
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Child:
    """A command that prints a receipt."""

    def __init__(self, workspace: Workspace, args: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self._printed = TemporaryFile()  # noqa: SIM115
        self.process = subcommand.start(workspace.root, [*args, "--json"], env, stdout=self._printed)

    def receipt(self) -> Receipt | None:
        """None if it refused, and then it has said why on stderr, or if it was killed."""
        self.process.wait()
        with self._printed as printed:
            printed.seek(0)
            try:
                return Receipt.from_json(json.load(printed))
            except (ValueError, TypeError):
                return None


def side_by_side(workspace: Workspace, commands: Sequence[Sequence[str]], *, in_background: bool) -> list[Receipt]:
    """The seats are shared by all ticks. Of those in the background, only one waits for a seat, so none pile up."""
    waiting, interruption = list(commands), Interruption()
    running: dict[Child, locks.Lock] = {}
    receipts, queue = [], None
    with interruption.catching_signals(), ExitStack() as held:
        while waiting or running:
            for child in [child for child in running if child.process.poll() is not None]:
                running.pop(child).release()
                receipts.append(child.receipt())
            while waiting and not interruption.by_signal and (worker_slot := free_worker_slot(workspace)):
                running[Child(workspace, waiting.pop(0))] = held.enter_context(worker_slot)
            if waiting and in_background and not queue:
                queue = locks.attempt(workspace.local / "seats" / "queue")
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


def are_at_work(workspace: Workspace) -> bool:
    return any(map(locks.is_held, _worker_slots(workspace)))


def _worker_slots(workspace: Workspace) -> Iterator[Path]:
    return (workspace.local / "seats" / str(number) for number in range(workspace.settings.max_parallel))


def free_worker_slot(workspace: Workspace) -> locks.Lock | None:
    return next(filter(None, map(locks.attempt, _worker_slots(workspace))), None)
