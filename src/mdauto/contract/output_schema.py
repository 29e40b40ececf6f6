"""Check a contract's `output_schema` before a run is paid for."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from mdauto.contract.faults import BadValue, shown

_MEND = 'Correct it as JSON Schema, draft 2020-12. In YAML, the type "null" needs its quotes.'


def checked_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the schema itself, if it is valid and refers to nothing outside itself."""
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise BadValue(f"it is not a valid JSON Schema: at {error.json_path}, {error.message[:200]}", _MEND) from None
    except (OverflowError, RecursionError):
        raise BadValue("it is not a valid JSON Schema: a pattern in it is too complex", _MEND) from None
    resolver = Registry[Any]().with_resource("", DRAFT202012.create_resource(schema)).resolver()
    for reference in _references(schema):
        if not reference.startswith("#"):
            raise BadValue(
                f"the $ref {shown(reference)} is remote, and is never fetched",
                "Copy that schema under `$defs`, and refer to it as '#/$defs/NAME'.",
            )
        try:
            resolver.lookup(reference)
        # A pointer that runs into a list or a plain value fails with Python's own errors.
        except (Unresolvable, ValueError, TypeError, AttributeError):
            raise BadValue(f"the $ref {shown(reference)} points to nothing", "Define it under `$defs`.") from None
    return schema


def _references(value: Any) -> Iterator[str]:
    """Yield every reference at any depth, since a local `$ref` can make a schema of any part."""
    if isinstance(value, dict):
        yield from (value[key] for key in ("$ref", "$dynamicRef") if isinstance(value.get(key), str))
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _references(item)
