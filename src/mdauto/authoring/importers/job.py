"""Another tool's job in mdauto's terms, and the protocol of a format's reader."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import yaml

from mdauto import markup

# What a document of the wrong shape or syntax raises.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, yaml.YAMLError)


@dataclass(kw_only=True)
class Job:
    tool: str
    id: str  # the same on every import
    title: str
    prompt: str = ""
    run: str | None = None
    schedule: list[str] = field(default_factory=list)
    timezone: str | None = None
    enabled: bool = True
    agent: str | None = None
    model: str | None = None
    timeout: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    had_tools: str = ""  # the other tool's own list, in any form
    tools: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    write: list[str] = field(default_factory=list)
    network: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note_dropped_keys(self, data: Mapping[str, Any], known: Iterable[str], prefix: str = "") -> None:
        """Add a note that names each set key that is not `known`. Values are not shown, since they may be secrets."""
        left = [key for key in data.keys() - set(known) if data[key] not in (None, "", [], {})]
        if names := sorted(f"{prefix}{key}" for key in left):
            self.notes.append(f"Not carried over: {', '.join(names)}.")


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
