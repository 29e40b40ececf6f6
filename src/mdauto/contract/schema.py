"""The schemas of a contract and of `auto.yaml`, both cut from schema.json.

To add a key, describe it there and give the value a field of the same name. Beside JSON Schema's own
keywords, an entry may use:

- `format`: a function of `formats.FORMATS`, which checks the value and normalises it;
- `x-split`: a function of `formats.SPLITTERS`, which makes a list of a single value;
- `x-verbatim`: the text is not trimmed, and may be empty;
- `x-mistakes`: other words that people write for this key;
- `x-opposites`: words that people write for it with the opposite value;
- `x-chosen-by`: the key beside it whose value picks its schema from `x-choices`;
- `x-overrides-all-but`: its keys are those that stand beside it, less these.
"""

import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

Schema = dict[str, Any]


def contract_schema() -> Schema:
    """Return the schema of a contract's frontmatter, for editors and the key reference."""
    return _rewritten(reading_schema("contract"), _for_editors)


def settings_schema() -> Schema:
    """Return the schema of `auto.yaml`, for editors and the key reference."""
    return _rewritten(reading_schema("settings"), _for_editors)


def task_schemas() -> dict[str, Schema]:
    """Return the schema of each built-in task's options, by the task's name."""
    return dict(reading_schema("contract")["properties"]["with"]["x-choices"])


def reading_schema(name: str) -> Schema:
    """Return one definition as it is written, with every `$ref` replaced by what it names."""
    document = json.loads(files("mdauto.contract").joinpath("schema.json").read_bytes())

    def inline(schema: Schema) -> Schema:
        if "$ref" not in schema:
            return schema
        named = _rewritten(document["$defs"][schema["$ref"].removeprefix("#/$defs/")], inline)
        return named | {keyword: value for keyword, value in schema.items() if keyword != "$ref"}

    schema = _rewritten(document["$defs"][name], inline)
    for entry in schema["properties"].values():
        if chooser := entry.get("x-chosen-by"):
            schema["properties"][chooser]["enum"] = sorted(entry["x-choices"])
        if barred := entry.get("x-overrides-all-but"):
            entry["properties"] = {key: child for key, child in schema["properties"].items() if key not in barred}
    return {"$schema": document["$schema"]} | schema


def _rewritten(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Apply `change` to a schema and all that it holds, innermost first."""
    result = dict(schema)
    for keyword in ("items", "additionalProperties", "propertyNames"):
        if isinstance(schema.get(keyword), dict):
            result[keyword] = _rewritten(schema[keyword], change)
    if "properties" in schema:
        result["properties"] = {key: _rewritten(child, change) for key, child in schema["properties"].items()}
    if "anyOf" in schema:
        result["anyOf"] = [_rewritten(option, change) for option in schema["anyOf"]]
    return change(result)


def _for_editors(schema: Schema) -> Schema:
    """Drop our own keywords, and let one item stand for a list."""
    public = {keyword: value for keyword, value in schema.items() if not keyword.startswith("x-")}
    if "x-overrides-all-but" in schema:  # editors look inside `allOf`, and the key reference does not repeat it
        inner = {keyword: public.pop(keyword) for keyword in ("properties", "additionalProperties")}
        return public | {"allOf": [inner]}
    if public.get("format") == "dollars":
        return public | {"type": ["number", "string"]}
    if public.get("type") != "array":
        return public
    item = public["items"]
    # JSON Schema applies a keyword only to values of its type, so the list's and the item's can stand side by side.
    alone = {
        keyword: item[keyword] for keyword in ("properties", "required", "additionalProperties") if keyword in item
    }
    return public | alone | {"type": ["array", *([item["type"]] if "type" in item else ["string", "object"])]}
