"""Reading the templates in `library/`."""

from difflib import get_close_matches
from enum import StrEnum
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from mdauto.errors import AutoError

_LIBRARY = files("mdauto.authoring.templates") / "library"


class TemplateKind(StrEnum):
    SCRIPT = "script"
    AGENT = "agent"
    RULE = "rule"


class Question(NamedTuple):
    name: str
    ask: str
    example: str
    default: str | None = None  # None: it must be answered. Blank: it may be left out.
    many: bool = False
    pattern: str = ".+"
    advanced: bool = False  # set with --set, and never asked


class Template(NamedTuple):
    name: str
    summary: str
    questions: list[Question]
    contract: dict[str, Any]
    body: str = ""
    runbook: str = ""  # of a rule with only actions, where a body would be a task for an agent

    @property
    def kind(self) -> TemplateKind:
        if "triggers" in self.contract:
            return TemplateKind.RULE
        return TemplateKind.SCRIPT if "uses" in self.contract else TemplateKind.AGENT

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind,
            "summary": self.summary,
            "schedule": self.contract.get("schedule"),
            "questions": [question._asdict() for question in self.questions],
        }


def names() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _LIBRARY.iterdir() if file.name.endswith(".yaml"))


def load(name: str) -> Template:
    if name not in names():
        guess = "".join(f"Did you mean {close}? " for close in get_close_matches(name, names(), 1))
        raise AutoError(f"There is no template {name!r}.", f"{guess}`auto templates` lists them.")
    data = _data(name)
    questions = [Question(key, **question) for key, question in data.pop("questions", {}).items()]
    return Template(name=name, questions=questions, **data)


def _data(name: str) -> dict[str, Any]:
    """Return a template's data, merged over that of the template that it `extends`."""
    data: dict[str, Any] = yaml.load((_LIBRARY / f"{name}.yaml").read_bytes(), yaml.CSafeLoader)
    return _merged(_data(data.pop("extends")), data) if "extends" in data else data


def _merged(base: Any, variant: Any) -> Any:
    if isinstance(base, dict) and isinstance(variant, dict):
        return base | {key: _merged(base.get(key), value) for key, value in variant.items()}
    return variant
