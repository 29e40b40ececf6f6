"""The Claude app's list of scheduled tasks, which holds all but their prompts."""

import json
from pathlib import Path
from typing import Any

from mdauto import files, markup
from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Omitted, read_or_omit
from mdauto.authoring.importers.readers import claude

FILE_NAME = "scheduled-tasks.json"
_CARRIED = ("id", "filePath", "cronExpression", "fireAt", "enabled", "model", "cwd", "userSelectedFolders")
_BOOKKEEPING = ("createdAt", "lastRunAt", "lastScheduledFor", "disableJitter")


def recognises(file: Path, text: str) -> bool:
    return file.suffix.lower() == ".json" and '"scheduledTasks"' in text


def read(file: Path, text: str) -> list[Entry]:
    tasks = json.loads(text)["scheduledTasks"]
    return [read_or_omit(f"task {number} of {file}", _job, task) for number, task in enumerate(tasks, 1)]


def _job(task: dict[str, Any]) -> Entry:
    file = Path(task["filePath"])
    if (content := files.read(file)) is None:
        return Omitted(str(task["id"]), f"Its prompt, {file}, is missing.", failed=True)
    job = claude.task_in(file, markup.decode(content).replace("\r\n", "\n"))
    if expression := task.get("cronExpression"):
        job.schedule = [expression]
    elif moment := task.get("fireAt"):
        job.schedule = [schedules.once(schedules.from_milliseconds(moment).isoformat())]
    job.take("enabled", task.get("enabled"))
    job.model, job.folder = task.get("model") or job.model, task.get("cwd")
    job.read += task.get("userSelectedFolders") or []
    job.take_other_keys(task, (*_CARRIED, *_BOOKKEEPING))
    return job
