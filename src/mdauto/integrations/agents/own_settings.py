"""Finding and reading a person's own settings for an agent program."""

from collections.abc import Mapping
from pathlib import Path


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def folder(env: Mapping[str, str], variable: str, usual: str) -> Path:
    """Return the folder that a variable names, or else its usual place in the home folder."""
    return Path(env[variable]) if env.get(variable) else home(env) / usual
