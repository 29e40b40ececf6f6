"""Noticing that a run should end early: a signal, `auto stop`, or a machine that slept."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mdauto.vocabulary import SLEPT, Reason

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_MAX_SLEEP_SECONDS = 60.0


class Interruption:
    """Whether and why one run should end early."""

    signalled = False  # whether any run of this process has caught a signal, so that no more work is started

    def __init__(self, is_asked_to_stop: Callable[[], bool] = lambda: False) -> None:
        self.cause = ""
        self.by_signal = False
        self._is_asked_to_stop = is_asked_to_stop
        self._reason: Reason | None = None
        self._clock_gap = clock_gap()

    def also_stop_when(self, is_asked: Callable[[], bool]) -> None:
        """Stop the run also when the work that it is a part of is asked to stop."""
        earlier = self._is_asked_to_stop
        self._is_asked_to_stop = lambda: earlier() or is_asked()

    def reason(self) -> Reason | None:
        """Return `stopped` or `interrupted` once the run should end, and None until then."""
        if self._reason is None and self._is_asked_to_stop():
            self._reason, self.cause = Reason.STOPPED, "It was stopped with `auto stop`."
        if self._reason is None and clock_gap() - self._clock_gap > _MAX_SLEEP_SECONDS:
            self._reason, self.cause = Reason.INTERRUPTED, SLEPT
        return self._reason

    def sleep(self, seconds: float) -> None:
        """Sleep, but wake early if the run should end."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self.reason():
            time.sleep(0.05)

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Catch signals meanwhile, so that the run can end cleanly. A second Ctrl-C does not wait for that."""

        def note(number: int, _: object) -> None:
            if self.by_signal and number == signal.SIGINT:
                raise KeyboardInterrupt
            self.by_signal = Interruption.signalled = True
            self._reason, self.cause = Reason.INTERRUPTED, f"It was interrupted by {signal.Signals(number).name}."

        on_main = threading.current_thread() is threading.main_thread()
        heeded = [number for number in _SIGNALS if on_main and signal.getsignal(number) != signal.SIG_IGN]
        earlier = {number: signal.signal(number, note) for number in heeded}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)


def clock_gap() -> float:
    """Return the wall clock's lead over the monotonic one, which grows while the machine sleeps."""
    return time.time() - time.monotonic()
