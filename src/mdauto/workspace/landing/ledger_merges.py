"""Merging two versions of a ledger by what it means. By lines, any two runs would conflict."""

import json
from collections import Counter
from datetime import datetime
from itertools import permutations
from typing import Any

from mdauto import text
from mdauto.wiki import index
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.record import log, state

KINDS = ("state", "log", "index")  # in the order of `Workspace.ledgers`
EMPTY = {"state": b"{}", "log": log.HEADING, "index": index.HEADING}
_OUTLIVE_A_RUN = ("last_success", "last_slot", "memory")
_ABSENT = object()


def merged(
    kind: str, path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None, *, theirs_is_complete: bool
) -> bytes | None:
    """Return the merge of a ledger's two versions, or raise Conflict.

    `theirs_is_complete` says that it accounts for our runs too.
    """
    if ours is None or theirs is None or base in (ours, theirs):
        return merge(path, base, theirs, ours)
    if base is not None and text.to_lf(ours) == text.to_lf(base):  # only the checkout has changed it
        content = theirs
    elif kind == "state":
        content = _state(path, base, ours, theirs, theirs_is_complete)
    else:
        plain = map(text.to_lf, (base or b"", ours, theirs))
        content = _log(path, *plain) if kind == "log" else _index(path, *plain)
    return text.with_line_ends_of(ours, content)


def _state(path: str, base: bytes | None, ours: bytes, theirs: bytes, theirs_is_complete: bool) -> bytes:
    try:
        old, mine, other = map(state.parse, (base or None, ours, theirs))
        # A revert drops an entry with its first run or a rename, and the other side's later runs still need it.
        for one, another in permutations((mine["automations"], other["automations"])):
            for slug, entry in old["automations"].items():
                if slug not in one and another.get(slug, entry) != entry:
                    one[slug] = dict(entry)
        for slug in mine["automations"].keys() & other["automations"].keys():
            was, here, there = (state.keys_of(side, slug) for side in (old, mine, other))
            keys = _runners_keys(was, here, there, theirs_is_complete)
            for side in (mine, other) if keys else ():
                side["automations"][slug] |= keys
    except (state.DamagedState, ValueError, TypeError):
        raise Conflict(path, "is damaged on one side") from None
    return state.with_keys(json.dumps(_values(path, old, mine, other)).encode(), {})


def _runners_keys(base: state.Keys, ours: state.Keys, theirs: state.Keys, theirs_is_complete: bool) -> state.Keys:
    """Return one automation's keys where both sides have changed them.

    They go together, since they describe one run.
    """
    if base in (ours, theirs):
        return {}
    earlier, later = ours, theirs
    if base["last_run_id"] not in (ours["last_run_id"], theirs["last_run_id"]):
        if theirs_is_complete:
            return theirs
        earlier, later = sorted((ours, theirs), key=lambda keys: datetime.fromisoformat(keys["last_run"]))
    elif theirs["last_run_id"] == base["last_run_id"]:
        earlier, later = theirs, ours
    return later | {key: earlier[key] for key in _OUTLIVE_A_RUN if later[key] == base[key]}


def _values(path: str, base: Any, ours: Any, theirs: Any) -> Any:
    if ours in (base, theirs) or theirs == base:
        return ours if theirs == base else theirs
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        raise Conflict(path, "has a key that was changed on both sides")
    sides = (base if isinstance(base, dict) else {}, ours, theirs)
    values = {key: _values(path, *(side.get(key, _ABSENT) for side in sides)) for key in {**theirs, **ours}}
    return {key: value for key, value in values.items() if value is not _ABSENT}


def _log(path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Merge the log section by section. What only we have follows its neighbour, or ends the log if it did."""
    old, mine, other = map(_sections, (base, ours, theirs))
    following: dict[object, list[object]] = {}
    anchor = None
    for name in mine:
        if name in other:
            anchor = name
        else:
            following.setdefault(anchor, []).append(name)
    last = following.pop(anchor, [])
    order = [*following.get(None, ()), *(each for name in other for each in (name, *following.get(name, ()))), *last]
    parts = []
    for name in order:
        was, here, there = (side.get(name) for side in (old, mine, other))
        if part := _section(path, was, here, there):
            parts.append(part if part.endswith(b"\n\n") or not _is_last(name, mine, other) else part + b"\n")
    return log.in_order_of(b"".join(parts).rstrip(b"\n") + b"\n", ours, theirs)


def _is_last(name: object, *sides: dict[object, bytes]) -> bool:
    return any(name == next(reversed(side), None) for side in sides)


def _section(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """Merge one section of the log: an edit outlives a deletion, and two edits are both kept.."""
    was, here, there = (None if side is None else side.rstrip(b"\n") + b"\n" for side in (base, ours, theirs))
    if here in (was, there) or (here is None and there != was):
        return theirs and theirs.removesuffix(b"\n") + b"\n"
    if there in (was, None):
        return ours and ours.removesuffix(b"\n") + b"\n"
    if was is None and (entry := log.leading_entry(here or b"")):  # the same run, as it first landed
        was = entry
    return (merge(path, was or b"", there, here, keep_both=True) or b"") + b"\n"


def _sections(content: bytes) -> dict[object, bytes]:
    seen: Counter[object] = Counter()
    sections: dict[object, bytes] = {}
    for section in log.sections(content):
        name = log.name_of_section(section)
        seen[name] += 1
        sections[name, seen[name]] = section
    return sections


def _index(path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Merge the index's curated part by lines. The block is theirs, until the next landing derives it."""
    blocks = [text.block_of(side, index.BLOCK) for side in (theirs, ours)]
    if blocks == [None, None]:
        return merge(path, base, theirs, ours) or b""
    emptied = [text.with_block(side or index.HEADING, index.BLOCK, b"") for side in (base, theirs, ours)]
    lines = blocks[1] if blocks[0] in (None, text.block_of(base, index.BLOCK)) else blocks[0]
    return text.with_block(merge(path, *emptied) or b"", index.BLOCK, lines or b"")
