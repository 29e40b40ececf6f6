"""A finding: one thing that the audit, or a scheduler backend, says is wrong."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    """How serious a finding is. Only an error fails the audit."""

    ERROR = "error"
    WARNING = "warning"


class Finding(NamedTuple):
    """One thing that is wrong, with its fix and any run that it concerns. The fields are printed as JSON."""

    code: str
    level: Level
    message: str
    fix: str
    run: str | None = None


SlugFinding = tuple[str | None, Finding]  # with its automation's slug, or None for the workspace as a whole


def error(code: str, message: str, fix: str, run: str | None = None) -> Finding:
    return Finding(code, Level.ERROR, message, fix, run)


def warning(code: str, message: str, fix: str, run: str | None = None) -> Finding:
    return Finding(code, Level.WARNING, message, fix, run)
