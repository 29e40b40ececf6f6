"""What a built-in task is given, and what it gives back. It fails by raising AutoError."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mdauto.errors import AutoError

Context = dict[str, Any]  # $AUTO_CONTEXT, where `with` holds the task's options and their defaults


class Result(NamedTuple):
    """A task's report, and the keys of $AUTO_RESULT."""

    report: str
    summary: str | None = None
    metrics: Mapping[str, float | None] | None = None
    memory: Mapping[str, Any] | None = None
    left: list[str] | None = None


class Outage(AutoError):
    """A failure that may pass by itself, so the run is tried again."""
