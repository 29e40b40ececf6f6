"""Spelling values for a command line or a settings file, so that each stays one value."""

import json


def option(name: str, value: str | None) -> list[str]:
    """Joined by `=`, so that a value which starts with a dash is not taken for another option."""
    return [f"{name}={value}"] if value else []


def toml(value: str | int | list[str]) -> str:
    """JSON's spelling is TOML's, except for surrogate pairs and a bare DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
