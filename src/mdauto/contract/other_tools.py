"""What other tools' keys for a pause, a time limit, a cap or a review say in a contract's own keys."""

import re
from typing import NamedTuple

from mdauto.contract.scalars import BOOLEANS

_PAUSED = r"paused?|disabled?|inactive|suspend(ed)?|stopped|archived|deleted"
_TIME_LIMIT = r"timeout|time limit|max (?:run ?time|duration|time)"
_UNIT = r"ms|millis(?:econds)?|s|secs?|seconds|m|mins?|minutes|h|hours"
_AMOUNT = r"[0-9]{1,12}(\.[0-9]+)?"
_LIMIT = {"max", "maximum", "limit", "cap", "budget"}
_MONEY = {"usd", "dollars", "cost", "spend", "spending", "budget"}
_PERIODS = {"run": "run", "day": "day", "daily": "day", "month": "month", "monthly": "month"}
_WEEK = {"week", "weekly"}


class Meant(NamedTuple):
    """A place among a contract's keys, with the value that says the same there."""

    keys: tuple[str, ...]
    value: str
    caveat: str = ""  # how it differs, where there is no equal


def translate(key: str, value: str) -> Meant | None:
    """Return what a key and its value mean here, or None if they ask for no pause, limit or review."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key[:60]).lower())
    name, value = " ".join(words), value.strip().lower()
    if _is_a_pause(name.removeprefix("is "), value):
        return Meant(("enabled",), "false")
    if re.fullmatch(r"(requires?|needs) (approval|review)|(approval|review) required", name) and is_true(value):
        return Meant(("approval",), "ask")
    return _timeout(name, value) or _cap(set(words), value)


def is_true(value: str) -> bool:
    """Return whether a value says yes. Only a plain no does not, so `paused: until May` is a pause."""
    return BOOLEANS.get(value.lower(), value.lower() not in ("", "0", "null", "none", "~"))


def _is_a_pause(name: str, value: str) -> bool:
    if name in ("status", "state"):
        return bool(re.fullmatch(f"{_PAUSED}|off", value))
    if name in ("active", "enabled"):
        return value == "0" or BOOLEANS.get(value) is False
    return bool(re.fullmatch(_PAUSED, name)) and is_true(value)


def _timeout(name: str, value: str) -> Meant | None:
    found = re.fullmatch(rf"(?:{_TIME_LIMIT})(?: (?:in )?({_UNIT}))?|max ({_UNIT})", name)
    if not found or not value[:1].isdigit():
        return None
    unit = found[1] or found[2] or ""
    if not re.fullmatch(_AMOUNT, value):
        return Meant(("timeout",), value) if re.fullmatch(r"[\w. ]{1,30}", value) else None
    if not float(value):  # no limit, which asks for nothing
        return None
    if unit == "ms" or unit.startswith("milli"):
        return Meant(("timeout",), f"{_number(float(value) / 1000)}s")
    return Meant(("timeout",), value + unit[:1])


def _cap(words: set[str], value: str) -> Meant | None:
    amount = value.strip("$ ").removesuffix("usd").strip()
    if not (words & _LIMIT and re.fullmatch(_AMOUNT, amount)):
        return None
    period = next((_PERIODS[word] for word in sorted(words) if word in _PERIODS), None)
    subject = words - _LIMIT - _PERIODS.keys() - _WEEK - {"per", "in", "a"}
    if subject == {"runs"} and period == "day":
        return Meant(("budget", "runs_per_day"), amount)
    if subject == {"ai", "credits"}:  # GitHub's, at a cent each
        amount = _number(float(amount) / 100)
    elif not (words & _MONEY and subject <= _MONEY):
        return None
    if words & _WEEK:
        return Meant(("budget", "per_day"), _number(float(amount) / 7), "No cap is by the week, so that is a seventh.")
    return Meant(("budget", f"per_{period or 'run'}"), amount, "" if period else "That is the cap of each run.")


def _number(amount: float) -> str:
    return f"{amount:.4f}".rstrip("0").rstrip(".")
