"""Automations of the Codex app. Its format has no specification: this follows the files that the app writes."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from mdauto import clock, markup
from mdauto.scheduling.backends.apps.app import App, Task


class Codex(App):
    file_name = "automation.toml"

    @property
    def folder(self) -> Path:
        return self.entry.folder("CODEX_HOME", ".codex") / "automations"

    def render(self, task: Task, old: bytes | None) -> str:
        before, now = _parse(old or b""), int(clock.now().timestamp() * 1000)
        defaults = {"version": 1, "name": task.contract.title, "created_at": now}
        after = defaults | before | self._essentials(task)
        after["status"] = "PAUSED" if before.get("status") == "PAUSED" else "ACTIVE"
        if not task.wakes.same_as(str(before.get("rrule", ""))):
            after["rrule"] = task.wakes.rrule
        if old and after == before:
            return markup.decode(old)
        return tomli_w.dumps(after | {"updated_at": now})

    def drift(self, task: Task, content: bytes) -> tuple[str, str] | None:
        found = _parse(content)
        if not found or content.startswith(b"\xef\xbb\xbf"):
            return "is not TOML that the app can read", self.reinstall_fix
        if changed := [key for key, value in self._essentials(task).items() if found.get(key) != value]:
            return f"has a changed {' and '.join(changed)}", self.reinstall_fix
        if not task.wakes.same_as(str(found.get("rrule", ""))):
            return f"does not wake {task.wakes.english}, as its contract needs", self.reinstall_fix
        if found.get("status") == "PAUSED":
            return "is paused in the app", "Resume it there."
        return None if found.get("status") == "ACTIVE" else ("was deleted in the app", self.reinstall_fix)

    def advice(self) -> list[str]:
        return [
            "Restart the Codex app, and check each task's next run there: some versions take the hour for UTC.",
            *(f"  {task.contract.title}: {task.wakes.english}" for task in self.tasks.values()),
            "Allow the tasks' command outside the app's sandbox: a run writes to .git and needs the network.",
            *super().advice(),
        ]

    def _essentials(self, task: Task) -> dict[str, Any]:
        """Return the keys that mdauto sets. It asks for `local`, as a run in the app's worktree would land there."""
        place = {"cwds": [self.entry.root], "execution_environment": "local"}
        return {"id": task.id, "kind": "cron", "prompt": task.prompt, **place}


def _parse(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(markup.decode(content))
    except tomllib.TOMLDecodeError:
        return {}
