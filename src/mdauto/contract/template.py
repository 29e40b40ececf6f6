"""`{{field}}` placeholders, filled in one pass so that an event's text is never itself a template."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from mdauto.limits import KB
from mdauto.markup import one_line

FILLED_CHARACTERS = 256 * KB
FIELD_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*")
PLACEHOLDER = re.compile(rf"\{{\{{\s*({FIELD_NAME.pattern})\s*\}}\}}")
_OPENING = re.compile(r"\{\{(?!\{)")


def fields_in(template: str) -> list[str]:
    """Return the names that a template uses, once each and in order."""
    for opening in _OPENING.finditer(template):
        if not PLACEHOLDER.match(template, opening.start()):
            inside, closing, _ = template[opening.start() :].partition("}}")
            shown = one_line(inside + closing, 60)
            if not closing:
                raise ValueError(f"`{shown}` is not closed: end the placeholder with }}}}")
            raise ValueError(
                f"`{shown}` is not a placeholder: write one field's name, "
                "as in {{subject}} or {{run.summary}}, with no filter or logic"
            )
    return list(dict.fromkeys(PLACEHOLDER.findall(template)))


def lookup(fields: Mapping[str, Any], name: str) -> Any:
    """Return the value at a dotted name, or None."""
    if name in fields:
        return fields[name]
    value: Any = fields
    for step in name.split("."):
        if isinstance(value, Mapping):
            value = value.get(step)
        elif isinstance(value, list | tuple) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def as_text(value: Any) -> str:
    """Return a field's value as a template shows it."""
    if value is None:
        return ""
    if isinstance(value, list | tuple) and not any(isinstance(item, dict | list | tuple) for item in value):
        return ", ".join(map(as_text, value))
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def render(template: str, fields: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """Fill in a template's placeholders.

    Only the fields are ever cut, and before they are escaped, so the template's own syntax stays whole.
    """
    room = FILLED_CHARACTERS

    def filled(placeholder: re.Match[str]) -> str:
        nonlocal room
        text = as_text(lookup(fields, placeholder[1]))
        if len(text) > room:
            text = text[:room] + "…"
        room = max(0, room - len(text))
        return escape(text)

    return PLACEHOLDER.sub(filled, template)


def render_data(value: Any, fields: Mapping[str, Any]) -> Any:
    """Fill the strings of a JSON-like value. A string that is one placeholder takes the field's type."""
    if isinstance(value, Mapping):
        return {key: render_data(item, fields) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [render_data(item, fields) for item in value]
    if not isinstance(value, str):
        return value
    if (whole := PLACEHOLDER.fullmatch(value)) and not isinstance(field := lookup(fields, whole[1]), str):
        return field
    return render(value, fields)
