"""The workflow that is in the repository, read by its meaning: line ends, comments and layout do not count."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from mdauto.scheduling.backends.github.source import SECRET
from mdauto.scheduling.backends.github.workflow import SOURCE


class ParsedWorkflow:
    """A parsed workflow. Whatever is missing or damaged reads as empty."""

    def __init__(self, text: str) -> None:
        try:
            # Every value stays text, so `on` is not taken for true.
            self._data = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        except yaml.YAMLError:
            self._data = None

    def _at(self, *keys: str) -> Any:
        value = self._data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def jobs(self) -> list[str]:
        jobs = self._at("jobs")
        return list(jobs) if isinstance(jobs, dict) else []

    def _steps(self) -> Iterator[dict[str, Any]]:
        for job in self.jobs:
            yield from (step for step in self._at("jobs", job, "steps") or () if isinstance(step, dict))

    @property
    def source(self) -> str | None:
        """The place that it installs mdauto from, as `--from` spells it."""
        envs = (step["env"] for step in self._steps() if isinstance(step.get("env"), dict))
        written = next((str(env[SOURCE]) for env in envs if SOURCE in env), None)
        return re.sub(r"^\$\{\{ *secrets\.(\w+) *\}\}$", rf"{SECRET}\1", written) if written else None

    @property
    def versions(self) -> dict[str, str]:
        """The version of each action. People and Dependabot update these, or pin them to a commit."""
        used = (str(step.get("uses", "")).partition("@") for step in self._steps())
        return {action: version for action, _, version in used if version}

    @property
    def schedule(self) -> list[Any]:
        return list(self._at("on", "schedule") or ())

    @property
    def apart_from_schedule(self) -> Any:
        events = self._at("on")
        return self._data | {"on": set(events) - {"schedule"}} if isinstance(events, dict) else None
