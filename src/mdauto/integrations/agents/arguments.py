"""Spelling values for a command line or a settings file, so that each stays one value."""

import json


def option(name: str, value: str | None) -> list[str]:
    """Return `NAME=VALUE`, or nothing without a value. The `=` keeps a leading dash from starting another option."""
    return [f"{name}={value}"] if value else []


def toml(value: str | int | list[str]) -> str:
    """Return a value in TOML. JSON's spelling is the same, except for surrogate pairs and a bare DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
