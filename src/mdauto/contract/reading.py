"""Walk YAML nodes beside their schema, giving normalised data and a problem for each value that does not fit."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from jsonschema import Draft202012Validator, ValidationError
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mdauto.contract.faults import BadValue, Faults, shown
from mdauto.contract.formats import FORMATS, SPLITTERS
from mdauto.contract.keys import UnknownKeys
from mdauto.contract.scalars import as_scalar, json_scalar, kind_of, swallowed_an_item, text_of, typed, wikilink_as_text
from mdauto.contract.schema import Schema
from mdauto.contract.yaml_source import line_of

# Stands for a value that was reported, so that its key is not also reported as missing.
INVALID = object()

_WALKED = ("$schema", "properties", "additionalProperties", "propertyNames", "items")
_SHAPES = {"object": "keys and values", "array": "a list"}


@dataclass(frozen=True)
class _Place:
    """Where a value stands, and the nearest example of how to write it."""

    keys: tuple[str, ...] = ()
    example: str = "Write one `key: value` on each line."

    def below(self, key: str, schema: Schema) -> "_Place":
        if "examples" not in schema:
            return _Place((*self.keys, key), self.example)
        return _Place((*self.keys, key), f"Write it like `{key}: {json.dumps(schema['examples'][0])}`.")


class Reader:
    """Reads one file's YAML nodes by its schema, and notes each key's line."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self.lines: dict[tuple[str, ...], int] = {}
        self.ignored: list[str] = []  # other tools' keys

    def read(self, root: Node | None, schema: Schema) -> dict[str, Any] | None:
        """Return the keys that are set, or None if the document is not a mapping."""
        data = self._value(root, schema, _Place()) if root else None
        return None if data is INVALID else data or {}

    def _value(self, node: Node, schema: Schema, place: _Place) -> Any:
        """Return the normalised value, None if it is unset, or INVALID."""
        node = wikilink_as_text(node)
        schema = _fitting_option(schema, node)
        try:
            value = self._shaped(node, schema, place)
            if value is None:
                return None
            _check_constraints(value, schema)
            return FORMATS[schema["format"]](value) if "format" in schema else value
        except BadValue as fault:
            self._report(node, place, fault)
            return INVALID

    def _shaped(self, node: Node, schema: Schema, place: _Place) -> Any:
        text = text_of(node, schema.get("x-verbatim", False)) if isinstance(node, ScalarNode) else ""
        if text is None:
            return None
        if schema["type"] == "array":
            return self._list(node, text, schema, place)
        if schema["type"] == "object":
            if not isinstance(node, MappingNode):
                raise BadValue(f"expected keys and values, but found {_SHAPES.get(kind_of(node)) or shown(text)}")
            is_described = "properties" in schema or "additionalProperties" in schema
            return self._mapping(node, schema, place) if is_described else self._json(node, place)
        if not isinstance(node, ScalarNode):
            quote = "If it holds ': ' or starts with a bracket, put it in quotes. " * _may_be_text(node, schema)
            raise BadValue(f"expected one value, but found {_SHAPES[kind_of(node)]}", quote + place.example)
        return typed(text, schema)

    def _list(self, node: Node, text: str, schema: Schema, place: _Place) -> list[Any]:
        if isinstance(node, SequenceNode):
            items = node.value
            for item in filter(swallowed_an_item, items):
                fault = BadValue(f"{shown(item.value)} runs on into the next item", "Indent the items equally.")
                self._report(item, place, fault)
        elif text and "x-split" in schema:
            items = [as_scalar(part, node) for part in SPLITTERS[schema["x-split"]](text)]
        else:
            items = [node]
        values = (self._value(item, schema["items"], place) for item in items)
        return [value for value in values if value is not None]

    def _mapping(self, node: MappingNode, schema: Schema, place: _Place) -> dict[str, Any]:
        data, unknown = {}, UnknownKeys(node, schema, _trial)
        for key, key_node, value_node in self._entries(node, schema.get("propertyNames", {}), place):
            child = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            if not isinstance(child, dict):
                try:
                    unknown.check(key, value_node)
                    self.ignored.append(key)
                except BadValue as fault:
                    self._report(key_node, place, fault)
                continue
            child = _chosen(child, node)
            below = place.below(key, child)
            self.lines[below.keys] = line_of(key_node)
            if (value := self._value(value_node, child, below)) is not None:
                data[key] = value
        return data

    def _json(self, node: Node, place: _Place) -> Any:
        if isinstance(node, MappingNode):
            return {key: self._json(value, place) for key, _, value in self._entries(node, {}, place)}
        if isinstance(node, SequenceNode):
            return [self._json(item, place) for item in node.value]
        return json_scalar(node)

    def _entries(self, node: MappingNode, names: Schema, place: _Place) -> Iterator[tuple[str, Node, Node]]:
        """Yield each key, normalised, with its node and its value's. Faulty and repeated keys are reported."""
        first_lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            try:
                if not isinstance(key_node, ScalarNode):
                    raise BadValue("a key must be plain text", "Put it in quotes.")
                key = FORMATS[names["format"]](key_node.value) if "format" in names else key_node.value
                if key in first_lines:
                    raise BadValue(f"duplicate key {shown(key)}, first set on line {first_lines[key]}", "Keep one.")
            except BadValue as fault:
                self._report(key_node, place, fault)
                continue
            first_lines[key] = line_of(key_node)
            yield key, key_node, value_node

    def _report(self, node: Node, place: _Place, fault: BadValue) -> None:
        subject = f"{'.'.join(place.keys)}: " if place.keys else ""
        self._faults.add(line_of(node), subject + fault.message, fault.fix or place.example)


def _trial(key: str, node: Node, schema: Schema) -> Any:
    """Return a value as it would be read under this key, or raise its first fault."""
    faults = Faults("")
    mapping = MappingNode("", [(as_scalar(key, node), node)], node.start_mark, node.end_mark)
    data = Reader(faults).read(mapping, {"type": "object", "properties": {key: schema}}) or {}
    for problem in faults.problems:
        raise BadValue(problem.message.removeprefix(f"{key}: "), problem.fix)
    return data.get(key)


def _may_be_text(node: Node, schema: Schema) -> bool:
    """Return whether quotes could make a list or mapping the one value that is wanted."""
    if schema["type"] != "string":
        return False
    if not isinstance(node, MappingNode) or node.flow_style:
        return schema.get("format") != "schedule"
    parts = [part for pair in node.value for part in pair]
    if len(parts) != 2 or not all(isinstance(part, ScalarNode) for part in parts):
        return False
    try:
        _trial("value", as_scalar(": ".join(part.value for part in parts), node), schema)
    except BadValue:
        return False
    return True


def _chosen(schema: Schema, mapping: MappingNode) -> Schema:
    """Return the one of an entry's `x-choices` that a key beside it names, else the entry."""
    for key, value in mapping.value if "x-chosen-by" in schema else ():
        if key.value == schema["x-chosen-by"] and isinstance(value, ScalarNode):
            with suppress(BadValue):  # reported at that key
                return cast(Schema, schema["x-choices"].get((text_of(value) or "").lower(), schema))
    return schema


def _fitting_option(schema: Schema, node: Node) -> Schema:
    """Return the option of an `anyOf` that has the node's shape, else the first."""
    if "anyOf" not in schema:
        return schema
    options: list[Schema] = schema["anyOf"]
    return next((option for option in options if option["type"] == kind_of(node)), options[0])


def _check_constraints(value: Any, schema: Schema) -> None:
    """Check `enum`, `minimum`, `required` and the like with jsonschema. The value's parts are checked already."""
    own = {keyword: rule for keyword, rule in schema.items() if keyword not in _WALKED}
    errors = list(Draft202012Validator(own).iter_errors(value))
    if errors:
        choices = f"Use one of: {', '.join(schema['enum'])}." if "enum" in schema else ""
        raise BadValue("; ".join(map(_wording, errors)), choices)


def _wording(error: ValidationError) -> str:
    if error.validator == "maxItems" and isinstance(error.instance, list):
        return f"it has {len(error.instance)} items, and the most is {error.validator_value}"
    if error.validator == "enum":
        return f"{shown(str(error.instance))} is not one of the choices"
    return "the list is empty" if error.validator == "minItems" and not error.instance else error.message
