"""Work that stays owed until it succeeds."""

from typing import Any

from mdauto import clock

NEW = {"failures": 0, "not_before": 0}
_LONGEST_WAIT = 24 * 3600


def is_due(debt: dict[str, Any]) -> bool:
    return bool(debt["not_before"] <= clock.now().timestamp())


def postponed(debt: dict[str, Any], error: str) -> dict[str, Any]:
    """The next command tries again at once. After that the waits grow: 3 minutes, 15, 63, and so on to a day."""
    wait = min(60 * (4 ** min(debt["failures"], 8) - 1), _LONGEST_WAIT)
    return debt | {"failures": debt["failures"] + 1, "not_before": clock.now().timestamp() + wait, "error": error}
