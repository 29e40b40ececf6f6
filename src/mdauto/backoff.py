"""The growing waits between tries of something that keeps failing."""

from typing import NamedTuple


class Backoff(NamedTuple):
    """Waits, in seconds, that start at `first` and grow by `factor` up to `longest`."""

    first: float
    longest: float
    factor: float = 2

    def wait(self, failures: int) -> float:
        """Return the seconds to wait after this many failures in a row."""
        return min(self.first * self.factor ** min(failures - 1, 64), self.longest) if failures > 0 else 0
