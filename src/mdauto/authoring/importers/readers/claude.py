"""A scheduled task of the Claude app. Its file holds a name and a prompt, and the app keeps the rest."""

import re
from pathlib import Path

from mdauto.authoring.importers.job import Entry, Job
from mdauto.authoring.importers.readers import markdown

FILE_NAME = "SKILL.md"


def recognises(file: Path, text: str) -> bool:
    has_keys = text.lstrip().startswith("---") and all(
        re.search(f"^{key}:", text, re.M) for key in ("name", "description")
    )
    return file.name == FILE_NAME or (file.suffix.lower() == ".md" and has_keys)


def read(file: Path, text: str) -> list[Entry]:
    job = task_in(file, text)
    job.notes.append(
        "The Claude app keeps its schedule, folder, model and pause in its scheduled-tasks.json. Import that "
        + ("instead, or check `schedule` against the app." if job.schedule else "instead, or set `schedule`.")
    )
    return [job]


def task_in(file: Path, text: str) -> Job:
    # A description is often left without quotes even if it holds a colon, which YAML refuses.
    keys, prompt = markdown.split(re.sub(r"(?m)^description: (?=[^\"'|>].*: )", "description: |\n  ", text, count=1))
    name = str(keys.get("name") or file.parent.name)
    title = name if " " in name else name.replace("-", " ").capitalize()
    job = Job(tool="Claude", id=name, title=title, prompt=prompt, agent="claude-code", model=keys.get("model"))
    if schedule := keys.get("schedule") or keys.get("cron"):  # the app writes none, but people add one
        job.schedule = [str(each) for each in (schedule if isinstance(schedule, list) else [schedule])]
    job.timezone = keys.get("timezone")
    job.had_tools = str(keys.get("allowed-tools", ""))
    job.take_other_keys(keys, ("name", "description", "model", "schedule", "cron", "timezone"))
    return job
