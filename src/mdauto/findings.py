"""A finding: one thing that the audit, or a scheduler backend, says is wrong."""

from typing import NamedTuple


class Finding(NamedTuple):
    code: str
    level: str  # error or warning
    message: str
    fix: str
    run: str | None = None


def error(code: str, message: str, fix: str, run: str | None = None) -> Finding:
    return Finding(code, "error", message, fix, run)


def warning(code: str, message: str, fix: str, run: str | None = None) -> Finding:
    return Finding(code, "warning", message, fix, run)
