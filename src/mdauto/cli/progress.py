"""Progress on stderr: a live line on a terminal, and only what is worth keeping in a log elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mdauto import markup
from mdauto.cli import output
from mdauto.run.request import Observer

if TYPE_CHECKING:
    from mdauto.integrations.agents.protocol import Step

_STEP_STYLES = {"say": "", "tool": "dim", "denied": "yellow", "retry": "yellow", "error": "red"}


class Logged(Observer):
    """Progress as plain lines: messages, warnings and the slow stages."""

    def stage(self, text: str, *, slow: bool = False) -> None:
        if slow:
            self.tell(f"{text} ...")

    def tell(self, text: str) -> None:
        output.say(text, to_stderr=True)

    def warn(self, text: str) -> None:
        output.say(f"Warning: {text}", "yellow", to_stderr=True)


class _Live(Observer):
    """Progress on a terminal: a spinner with the stage, below the agent's steps."""

    def __init__(self) -> None:
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
        self.line = Progress(*columns, console=output.console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self.line.add_task("Starting")

    def stage(self, text: str, *, slow: bool = False) -> None:
        self.line.update(self._task, description=markup.one_line(text), refresh=True)

    def step(self, step: "Step") -> None:
        text = f"  {markup.one_line(step.text, 400)}"
        self.line.console.print(text, style=_STEP_STYLES.get(step.kind), overflow="ellipsis", no_wrap=True)

    def tell(self, text: str) -> None:
        self.line.console.print(markup.printable(text))

    def warn(self, text: str) -> None:
        self.line.console.print(markup.printable(f"Warning: {text}"), style="yellow")


@contextmanager
def showing_progress() -> Iterator[Observer]:
    """Yield the observer that suits stderr."""
    if not sys.stderr.isatty():
        yield Logged()
        return
    import warnings

    # The landing forks beside the thread that draws this line, and touches nothing of that thread's.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
    live = _Live()
    with live.line:
        yield live
