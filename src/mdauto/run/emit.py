"""`auto emit`: adding events from a script."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mdauto import clock, files, limits
from mdauto.errors import AutoError
from mdauto.run.run import EVENTS, Run
from mdauto.workspace.db import events, firings
from mdauto.workspace.db.events import Event
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.workspace import Workspace

_Given = tuple[str, str | None, dict[str, Any]]  # an event's name, id and fields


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
    return _store(workspace, outcome.receipt if outcome else None, [(name, *event) for event in each])


def _store(workspace: Workspace, sender: Receipt | None, each: Iterable[_Given]) -> Emitted:
    chain = firings.chain_behind(workspace.database, sender) if sender else []
    emitted = [new_event(name, fields, event_id, chain) for name, event_id, fields in each]
    if sender and (sender.dry_run or sender.test):
        return Emitted([], 0, 0, trial=True)
    new = events.insert(workspace.database, emitted)
    return Emitted([event.id for event in emitted], new, len(emitted) - new, trial=False)


def leave(name: str, each: Iterable[tuple[str | None, dict[str, Any]]]) -> Emitted:
    """Leave events in a confined run's checkout, from where its runner takes them when the command has ended."""
    given = [(name, event_id or os.urandom(8).hex(), fields) for event_id, fields in each]
    ids = [new_event(name, fields, event_id, []).id for _, event_id, fields in given]
    with Path(os.environ["AUTO_CONTEXT"]).with_name(Path(EVENTS).name).open("ab", buffering=0) as stream:
        stream.write("".join(f"{json.dumps(event)}\n" for event in given).encode())
    return Emitted(ids, len(ids), 0, trial=False)


def take_in(run: Run, checkout: Checkout) -> None:
    """Store the events that a command left, checking each again."""
    is_plain = not files.obstacle(checkout.tree, checkout.repo.full(EVENTS))
    left = files.read_regular(checkout.file(EVENTS), limits.CHANGE_BYTES) if is_plain else None
    checkout.write(EVENTS, None)
    try:
        lines = map(json.loads, (left or b"").splitlines())
        _store(run.workspace, run.receipt, [(str(name), str(given), dict(fields)) for name, given, fields in lines])
    except (AutoError, TypeError, ValueError, RecursionError):
        raise AutoError(f"The run damaged {EVENTS}, so none of its events was added.") from None
