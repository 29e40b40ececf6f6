"""Decide what a key that the schema does not hold was meant to be, and find a fix that fits its value."""

import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from yaml import MappingNode, Node, ScalarNode

from mdauto.contract import other_tools
from mdauto.contract.faults import RETYPE_SPACE, BadValue, has_no_break_space, shown
from mdauto.contract.scalars import as_scalar
from mdauto.contract.schema import Schema

# Returns a value as it would be read under a key with this schema, or raises BadValue.
Trial = Callable[[str, Node, Schema], Any]

_DOERS = ("run", "uses", "agents")  # each takes the place of the others
# Words in their own right that are one slip away from a key.
_NO_SLIPS = ("mode", "runs", "reports", "reminder", "grade")


class _Change(NamedTuple):
    keys: tuple[str, ...]
    value: Node
    written: str | None = None  # the new value, if it is not the one that was typed
    caveat: str = ""


class UnknownKeys:
    """Checks the keys of one mapping that its schema does not hold."""

    def __init__(self, mapping: MappingNode, schema: Schema, trial: Trial) -> None:
        self._schema, self._trial = schema, trial
        self._known: dict[str, Schema] = schema.get("properties", {})
        # An earlier fix counts too, or two fixes would give one key twice.
        self._set: dict[tuple[str, ...], Node] = {}
        for key, value in _pairs(mapping):
            self._set[key,] = value
            self._set |= {(key, inner): node for inner, node in _pairs(value)}

    def check(self, key: str, value: Node) -> None:
        """Raise unless the key can be ignored, in a mapping that allows other tools' keys."""
        unknown = f"unknown key {shown(key)}"
        if has_no_break_space(key):
            raise BadValue(f"the key {shown(key)} holds a non-breaking space", RETYPE_SPACE)
        if not self._known:
            raise BadValue(unknown, "Remove it. There are no keys here.")
        if key == "<<":
            raise BadValue("YAML's merge key << is not supported", "Write the keys out in full.")
        if key in self._schema.get("x-overrides-all-but", ()):
            raise BadValue(f"`{key}` is the same on every machine", "Set it among the contract's own keys.")
        if change := self._translated(key, value) or self._respelled(key, value):
            raise BadValue(unknown, self._fix(change))
        for name, child in self._known.items():
            if key in child.get("properties", ()):
                raise BadValue(f"`{key}` belongs under `{name}`", self._fix(_Change((name, key), value)))
        if self._schema.get("additionalProperties") is False:
            raise BadValue(unknown, f"Remove it, or use one of the keys here: {', '.join(self._known)}.")

    def _translated(self, key: str, value: Node) -> _Change | None:
        meant = other_tools.translate(key, value.value) if isinstance(value, ScalarNode) else None
        if meant and self._schema_at(meant.keys):
            return _Change(meant.keys, as_scalar(meant.value, value), meant.value, meant.caveat)
        return None

    def _respelled(self, key: str, value: Node) -> _Change | None:
        spellings = {name: name for name in self._known}
        for name, child in self._known.items():
            spellings |= dict.fromkeys((*child.get("x-mistakes", ()), *child.get("x-opposites", ())), name)
        resembled = None if key.lower() in _NO_SLIPS else _closest(key, spellings)
        if not resembled:
            return None
        name, text = spellings[resembled], value.value if isinstance(value, ScalarNode) else None
        if resembled in self._known[name].get("x-opposites", ()):
            opposite = "false" if text is None or other_tools.is_true(text) else "true"
            return _Change((name,), as_scalar(opposite, value), opposite)
        if resembled == "output" and re.search(r"/|\.\w", text or ""):
            return _Change(("wiki_targets",), value)
        if resembled == "on" and (
            re.match(r"daily|hourly|weekly|every ", text or "") or ("on", "schedule") in self._set
        ):
            fix = "If this is a GitHub workflow, move it out of automations/ and give it to `auto import`."
            raise BadValue(f"unknown key {shown(key)}", f"{fix} Else put its times under `schedule`.")
        return _Change((name,), value, caveat="It then runs in place of an agent." if name == "run" else "")

    def _fix(self, change: _Change) -> str:
        *parents, name = change.keys
        schema, under = self._schema_at(change.keys), f" under `{parents[0]}`" if parents else ""
        if name in _DOERS and (rival := next((key for key in _DOERS if key != name and self._is_set(key)), None)):
            return f"It would be `{name}`, which cannot stand beside `{rival}`. Remove one of the two."
        try:
            meant = self._trial(name, change.value, schema)
        except BadValue as fault:
            return f"It would be `{name}`{under}, but {fault.message}. {fault.fix} Or remove it."
        entry = f"`{name}: {change.written}`{under}" if change.written else f"its value as `{name}`{under}"
        if (other := self._set.get(change.keys)) is not None:
            if meant is None or self._reads_as(name, other, schema, meant):
                return f"Remove it: `{name}`{under} says it already."
            return f"It disagrees with `{name}`{under}. Remove it, and write {entry} if that is what you mean."
        self._set[change.keys] = change.value
        if change.written:
            return f"Replace it with {entry}. {change.caveat}".rstrip()
        return (
            f"Indent it below a `{parents[0]}:` line."
            if parents
            else f"Rename it to `{name}`. {change.caveat}".rstrip()
        )

    def _is_set(self, key: str) -> bool:
        return key in self._known and (key,) in self._set and bool(self._set[key,].value)

    def _reads_as(self, name: str, node: Node, schema: Schema, meant: object) -> bool:
        try:
            return bool(self._trial(name, node, schema) == meant)
        except BadValue:
            return False

    def _schema_at(self, keys: tuple[str, ...]) -> Schema:
        schema = self._schema
        for key in keys:
            schema = schema.get("properties", {}).get(key, {})
        return schema


def _pairs(node: Node) -> list[tuple[str, Node]]:
    entries = node.value if isinstance(node, MappingNode) else []
    return [(key.value, value) for key, value in entries if isinstance(key, ScalarNode)]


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
