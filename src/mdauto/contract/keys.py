"""Decide what a key that the schema does not hold was meant to be."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from mdauto.contract.faults import RETYPE_SPACE, BadValue, has_no_break_space, shown
from mdauto.contract.schema import Schema


def check_unknown_key(key: str, schema: Schema) -> None:
    """Raise unless the key is some other tool's, in a mapping that allows those."""
    known: dict[str, Schema] = schema["properties"]
    if has_no_break_space(key):
        raise BadValue(f"the key {shown(key)} holds a non-breaking space", RETYPE_SPACE)
    if not known:
        raise BadValue(f"unknown key {shown(key)}", "Remove it. There are no keys here.")
    if key == "<<":
        raise BadValue("YAML's merge key << is not supported", "Write the keys out in full.")
    if key in schema.get("x-overrides-all-but", ()):
        raise BadValue(f"`{key}` is the same on every machine", "Set it among the contract's own keys.")
    spellings = {name: name for name in known}
    spellings |= {mistake: name for name, child in known.items() for mistake in child.get("x-mistakes", ())}
    if resembled := _closest(key, spellings):
        raise BadValue(f"unknown key {shown(key)}", f"Rename it to `{spellings[resembled]}`.")
    for name, child in known.items():
        if key in child.get("properties", ()):
            raise BadValue(f"`{key}` belongs under `{name}`", f"Indent it below a `{name}:` line.")
    if schema.get("additionalProperties") is False:
        raise BadValue(f"unknown key {shown(key)}", f"Remove it. The keys here are {', '.join(known)}.")


def _closest(key: str, names: Iterable[str]) -> str | None:
    typed = _letters(key[:60])
    score, name = max((_likeness(typed, _letters(name)), name) for name in names)
    return name if score >= 0.8 else None


def _likeness(typed: str, name: str) -> float:
    if typed[:1] != name[:1]:
        # Slips seldom hit the first letter, while other words do differ there: `resources`, `entries`.
        return 0.8 if typed == name[1:] else 0.0
    ratio = SequenceMatcher(None, typed, name).ratio()
    return max(ratio, 0.8) if sorted(typed) == sorted(name) else ratio


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())
