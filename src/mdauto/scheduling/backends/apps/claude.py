"""Scheduled tasks of the Claude desktop app.

A task's file holds only its prompt. Its schedule and folder are in a registry of the app's, which is read and never
written.
"""

import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from mdauto import markup
from mdauto.scheduling.backends.apps.app import App, Task

_REGISTRIES = "Library/Application Support/Claude/claude-code-sessions/*/*/scheduled-tasks.json"


class Claude(App):
    file_name = "SKILL.md"
    # The app's shell ends a command after two minutes, and by some reports after 48 seconds.
    run_options = ("--detach-after", "40")

    @property
    def folder(self) -> Path:
        return self.entry.folder("CLAUDE_CONFIG_DIR", ".claude") / "scheduled-tasks"

    def render(self, task: Task, old: bytes | None) -> str:
        keys = _parse(old or b"")[0] | {"name": task.id, "description": _description(task)}
        return f"---\n{yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, width=1000)}---\n\n{task.prompt}\n"

    def drift(self, task: Task, content: bytes) -> tuple[str, str] | None:
        keys, prompt = _parse(content)
        in_app = f"In the app, {self._settings(task)}"
        if prompt != task.prompt:
            return "has a changed prompt", self.reinstall_fix
        if self._registry is None:
            # The description is then the only trace of the schedule that the person was asked to set.
            if task.wakes.english in str(keys.get("description")):
                return None
            return "was written for another schedule", f"{self.reinstall_fix} {in_app}"
        registered = self._registry.get(task.id)
        if not registered or not registered.get("enabled", True):
            return "is off in the app" if registered else "is not registered in the app", in_app
        if not task.wakes.same_as(str(registered.get("cronExpression", ""))):
            return f"does not wake {task.wakes.english}, as its contract needs", in_app
        return None

    def advice(self) -> list[str]:
        return [
            "These files schedule nothing by themselves. In the Claude app, as local tasks with no worktree:",
            *(f"  {self._settings(task)}" for task in self.tasks.values()),
            "Run each once there and always allow its command, or it will stall. The app must stay open.",
            *super().advice(),
        ]

    def _settings(self, task: Task) -> str:
        return f"set {task.id} to run {task.wakes.english} ({task.wakes.cron}) in {self.entry.root}."

    @cached_property
    def _registry(self) -> dict[str, Any] | None:
        """The app's tasks by id, or None where no registry can be read: its format is undocumented."""
        found = None
        for file in Path(self.entry.env["HOME"]).glob(_REGISTRIES):
            with suppress(OSError, LookupError, TypeError, ValueError):
                data = json.loads(file.read_bytes())
                listed = data["scheduledTasks"] if isinstance(data, dict) else data
                found = (found or {}) | {each["id"]: each for each in listed}
        return found


def _description(task: Task) -> str:
    return f"{task.contract.title}, {task.wakes.english}"


def _parse(content: bytes) -> tuple[dict[str, Any], str]:
    """Return a task file's frontmatter and prompt, both empty if it is damaged."""
    parts = re.fullmatch(r"(?s)---\n(.*?)\n---\n(.*)", markup.decode(content).replace("\r\n", "\n"))
    with suppress(yaml.YAMLError, ValueError):
        if parts and isinstance(keys := yaml.safe_load(parts[1]), dict):
            return keys, parts[2].strip()
    return {}, ""
