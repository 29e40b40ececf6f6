"""state.json: one key per automation, beside whatever else people keep there."""

import json
from collections.abc import Sequence
from typing import Any

from mdauto import text
from mdauto.errors import AutoError
from mdauto.vocabulary import Reason
from mdauto.workspace.record.receipt import Receipt

PATH = "state.json"
VERSION = 1
Keys = dict[str, Any]


class DamagedState(AutoError):
    def __init__(self, cause: str) -> None:
        fix = "Run `auto rebuild`. It keeps the damaged file aside and derives the state from the receipts."
        super().__init__(f"{PATH} is damaged: {cause}.", fix)


def blank() -> Keys:
    """Return the keys that the runner owns."""
    times = ("last_run", "last_run_id", "last_status", "last_output", "last_success", "last_slot")
    return {**dict.fromkeys(times), "consecutive_failures": 0, "memory": {}}


def parse(content: bytes | None) -> dict[str, Any]:
    """Return the state in a file's content, or raise DamagedState."""
    if content is None:
        return {"version": VERSION, "automations": {}}
    try:
        state = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DamagedState("it has conflict markers" if text.count_conflict_markers(content) else str(error)) from None
    if not isinstance(state, dict) or not isinstance(state.setdefault("automations", {}), dict):
        raise DamagedState("it is not an object with an object under `automations`")
    version = state.setdefault("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise AutoError(f"{PATH} has version {version}, and this mdauto reads version {VERSION}.", "Upgrade mdauto.")
    return state


def keys_of(state: dict[str, Any], slug: str) -> Keys:
    stored = state["automations"].get(slug, {})
    if not isinstance(stored, dict):
        raise DamagedState(f"the entry for {slug} is not an object")
    keys = {name: stored.get(name, default) for name, default in blank().items()}
    if not isinstance(keys["consecutive_failures"], int) or not isinstance(keys["memory"] or {}, dict):
        raise DamagedState(f"the entry for {slug} has a value of the wrong type")
    return keys


def with_keys(content: bytes | None, automations: dict[str, Keys]) -> bytes:
    state = parse(content)
    for slug, keys in automations.items():
        stored = state["automations"].get(slug)
        state["automations"][slug] = {**blank(), **(stored if isinstance(stored, dict) else {}), **keys}
    return _written(state, content)


def with_slug(content: bytes, old: str, new: str) -> bytes:
    """Return the state with an automation's keys under its new name."""
    state = parse(content)
    if old not in state["automations"]:
        return content
    others = {slug: keys for slug, keys in state["automations"].items() if slug != new}
    return _written(
        state | {"automations": {new if slug == old else slug: keys for slug, keys in others.items()}}, content
    )


def _written(state: dict[str, Any], content: bytes | None) -> bytes:
    written = json.dumps(state, indent=2, ensure_ascii=False).encode(errors="backslashreplace")
    return text.with_line_ends_of(content or b"", written + b"\n")


def after_run(keys: Keys, receipt: Receipt) -> Keys:
    """Return the keys that a run sets, given an automation's keys before it."""
    moved: Keys = {
        "last_run": receipt.started,
        "last_run_id": receipt.run,
        "last_status": receipt.status,
        "last_output": receipt.output,
    }
    if receipt.slot:
        moved["last_slot"] = receipt.slot
    if receipt.completed:
        moved |= {"consecutive_failures": 0} | ({} if receipt.is_blocked else {"last_success": receipt.finished})
    elif receipt.reason != Reason.STOPPED:
        moved["consecutive_failures"] = keys["consecutive_failures"] + 1
    return moved | after_accept(keys, receipt) if receipt.is_taken_in and not receipt.decision else moved


def after_overtaken_run(later: Sequence[Receipt], keys: Keys, receipt: Receipt) -> Keys:
    """Return the keys that a run sets in a state which has these later runs already."""
    own, theirs = after_run(keys, receipt), Keys()
    for run in later:
        theirs |= after_run(keys | {"consecutive_failures": 0} | theirs, run)
    moved = {key: value for key, value in own.items() if key not in theirs}
    if not any(run.completed for run in later):  # the row of failures reaches back to this run
        row = theirs.get("consecutive_failures", 0) if receipt.completed else own.get("consecutive_failures")
        moved |= {} if row is None else {"consecutive_failures": row}
    return moved


def after_accept(_: Keys, receipt: Receipt) -> Keys:
    """Return the keys that a run sets when it is taken in."""
    return {} if receipt.memory is None else {"memory": receipt.memory}


def persons_keys(content: bytes | None) -> object:
    """Return all that a state holds beside the runner's keys, or its content if it is damaged."""
    try:
        stored = parse(content)
        own = {
            slug: {key: keys[key] for key in keys if key not in blank()} for slug, keys in stored["automations"].items()
        }
    except (AutoError, TypeError):
        return content
    return stored | {"automations": {slug: keys for slug, keys in own.items() if keys}}
