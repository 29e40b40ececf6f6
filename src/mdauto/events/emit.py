"""`auto emit`: adding events from a script."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mdauto import clock, limits
from mdauto.errors import AutoError
from mdauto.workspace.db import events, firings
from mdauto.workspace.db.events import Event
from mdauto.workspace.workspace import Workspace


class Emitted(NamedTuple):
    ids: list[str]
    new: int
    duplicates: int
    trial: bool  # it came from a dry or test run, so nothing was stored


def fields_from(pairs: Sequence[str], data: str | None) -> dict[str, Any]:
    """Return the fields that `--data` and the KEY=VALUE arguments give."""
    fields = _object(data, "--data") if data else {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise AutoError(f"{pair!r} is not a field.", "Write it as KEY=VALUE.")
        fields[key] = value
    return fields


def objects_in(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Parse each line that is not blank as a JSON object."""
    return (_object(line, f"Line {number}") for number, line in enumerate(lines, 1) if line.strip())


def _object(text: str, what: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AutoError(f"{what} is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise AutoError(f"{what} is not a JSON object.")
    return value


def new_event(name: str, fields: Mapping[str, Any], event_id: str | None, chain: list[str]) -> Event:
    """Return an event for the `event` trigger. Raises AutoError if its name, id or fields will not do."""
    for what, text in (("name", name), ("id", event_id)):
        if text is not None and not (0 < len(text) <= 200 and text.isprintable()):
            raise AutoError(f"An event's {what} is 1 to 200 printable characters.")
    try:
        written = json.dumps(fields, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    except (ValueError, RecursionError) as error:
        raise AutoError(f"The event's fields are not JSON: {error}.") from None
    if len(written) > limits.EVENT_BYTES:
        raise AutoError(f"The event's fields are over {limits.EVENT_BYTES // limits.KB} KB.", "Send a path instead.")
    given = f"emit:{event_id or os.urandom(8).hex()}"
    return Event(given, "event", name, clock.now().timestamp(), chain, None, json.loads(written))


def emit(workspace: Workspace, name: str, each: Iterable[tuple[str | None, dict[str, Any]]]) -> Emitted:
    """Store an event for each id and fields: all, or none. One that a run sends is part of that run's chain."""
    run = os.environ.get("AUTO_RUN", "")
    outcome = workspace.journal.read(run) if run.isalnum() else None
    chain = firings.chain_behind(workspace.database, outcome.receipt) if outcome else []
    emitted = [new_event(name, fields, event_id, chain) for event_id, fields in each]
    if outcome and (outcome.receipt.dry_run or outcome.receipt.test):
        return Emitted([], 0, 0, trial=True)
    new = events.insert(workspace.database, emitted)
    return Emitted([event.id for event in emitted], new, len(emitted) - new, trial=False)
