"""Spelling values for a command line or a settings file, so that each stays one value."""

import json


def option(name: str, value: str | None) -> list[str]:
    """Return `NAME=VALUE`, or nothing without a value. The `=` keeps a leading dash from starting another option."""
    return [f"{name}={value}"] if value else []


def toml(value: object) -> str:
    """Return a value as one line of TOML. JSON's spelling is the same, but for tables, surrogates and a bare DEL."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
