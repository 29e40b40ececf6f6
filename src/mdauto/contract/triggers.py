"""A rule's triggers, each in its long form."""

import hashlib
import json
import os
from typing import Any, NamedTuple

from mdauto.contract.model import Contract

_SHORT_FORMS = {"files": "glob", "run": "any", "output": "phrase", "event": "name"}
_WEEK = 7 * 86400


class Trigger(NamedTuple):
    """One entry of a rule's `triggers`."""

    kind: str
    keys: dict[str, Any]
    id: str  # under which its state is kept; an edit makes it a new trigger

    @property
    def cooldown(self) -> float:
        """The seconds for which it cannot fire again."""
        return float("inf") if self.keys.get("once") else self.keys.get("cooldown", _WEEK * (self.kind == "goal"))

    @property
    def automations(self) -> list[str]:
        """The slugs whose runs it waits for."""
        named = self.keys.get("any") or self.keys.get("all") or self.keys.get("automation") or []
        return [named] if isinstance(named, str) else list(named)

    @property
    def globs(self) -> list[str]:
        return [os.path.expanduser(glob).removeprefix("./") for glob in self.keys.get("glob", ())]


def triggers_of(rule: Contract) -> list[Trigger]:
    """Return a rule's triggers, with each short form written out."""
    found = []
    for kind, value in (item for entry in rule.triggers for item in entry.items()):
        keys = value if isinstance(value, dict) else {_SHORT_FORMS[kind]: value}
        found.append(
            Trigger(
                kind,
                keys,
                f"{rule.slug}/{hashlib.sha256(json.dumps([kind, keys], sort_keys=True).encode()).hexdigest()[:12]}",
            )
        )
    return found
