"""Another tool's job in mdauto's terms, and the protocol of a format's reader."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import yaml

from mdauto import markup
from mdauto.contract import other_tools
from mdauto.contract.model import parse_duration

# What a document of the wrong shape or syntax raises.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, yaml.YAMLError)
NOT_CARRIED = "Not carried over:"
_UNSET: tuple[object, ...] = (None, "", [], {})


@dataclass(kw_only=True)
class Job:
    tool: str
    id: str  # the same on every import
    title: str
    prompt: str = ""
    run: str | None = None
    folder: str | None = None  # where its command or agent started
    schedule: list[str] = field(default_factory=list)
    timezone: str | None = None
    runs_left: int | None = None
    until: datetime | None = None
    enabled: bool = True
    agent: str | None = None
    model: str | None = None
    timeout: str | None = None
    budget: dict[str, float] = field(default_factory=dict)
    approval: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    had_tools: str = ""  # the other tool's own list, in any form
    tools: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    write: list[str] = field(default_factory=list)
    network: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def take_other_keys(self, data: Mapping[str, Any], known: Iterable[str], prefix: str = "") -> None:
        """Take a pause, limit or review from the keys that are not `known`, and name the rest in a note.

        Values are not shown, since they may be secrets.
        """
        others = sorted(key for key in data.keys() - set(known) if data[key] not in _UNSET)
        if names := [f"{prefix}{key}" for key in others if not self.take(key, data[key])]:
            self.notes.append(f"{NOT_CARRIED} {', '.join(names)}.")

    def take(self, key: str, value: object) -> bool:
        """Take the pause, limit or review that a key asks for, and return whether it asks for one."""
        meant = other_tools.translate(key, str(value))
        if meant is None:
            return False
        match meant.keys:
            case ("enabled",):
                self.enabled = False
            case ("approval",):
                self.approval = meant.value
            case ("budget", cap):
                amount = min(float(meant.value), self.budget.get(cap, float("inf")))
                self.budget[cap] = int(amount) if amount.is_integer() else amount
            case _:
                try:
                    parse_duration(meant.value)
                except ValueError:  # such as a number with no unit
                    return False
                self.timeout = meant.value
        if meant.caveat:
            self.notes.append(f"{key} is now `{meant.keys[-1]}: {meant.value}`. {meant.caveat}")
        return True


class Omitted(NamedTuple):
    """An entry that gives no job, with the reason."""

    name: str
    reason: str
    failed: bool = False


Entry = Job | Omitted


class Reader(Protocol):
    def recognises(self, file: Path, text: str) -> bool: ...

    def read(self, file: Path, text: str) -> Iterable[Entry]: ...


def unreadable(name: str, error: Exception) -> Omitted:
    """Return the failed entry for an error in parsing. YAML's own message is left out, since it may quote a secret."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        cause = f"its frontmatter is not YAML near line {error.problem_mark.line + 1}"
    elif isinstance(error, KeyError):
        cause = f"it has no {error}"
    elif isinstance(error, TypeError | AttributeError):
        cause = "a value is not of the type that its format has"
    else:
        cause = markup.one_line(str(error))
    return Omitted(name, f"It cannot be read: {cause}.", failed=True)


def read_or_omit(name: str, read: Callable[..., Entry], *args: Any) -> Entry:
    """Return the entry that `read` gives, or a failed one, so that a bad entry does not stop its neighbours."""
    try:
        return read(*args)
    except MALFORMED as error:
        return unreadable(name, error)
