"""Hermes Agent's cron/jobs.json."""

import os
import re
import shlex
from datetime import timedelta
from functools import partial
from pathlib import Path

from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Job
from mdauto.authoring.importers.readers import jobs_file
from mdauto.authoring.importers.readers.jobs_file import Data

_CARRIED = ("prompt", "script", "interpreter", "no_agent", "deliver", "origin", "repeat")
_BOOKKEEPING = re.compile(r"(last|next|paused)_\w+|\w+_(at|claim|snapshot|display|streak)")


def recognises(file: Path, text: str) -> bool:
    """Return whether the file is Hermes's. OpenClaw's has the same name, and puts each task in a `payload`."""
    has_own_key = re.search(r'"(prompt|script|no_agent|schedule_display)"\s*:', text)
    return file.suffix.lower() == ".json" and bool(has_own_key) and not re.search(r'"payload"\s*:', text)


def read(file: Path, text: str) -> list[Entry]:
    return jobs_file.read_each(file, text, partial(_job, file.resolve().parent.parent / "scripts"))


def _job(scripts: Path, data: Data) -> Job:
    job = jobs_file.new_job("Hermes", data)
    job.prompt = data.get("prompt") or ""
    job.had_tools = str(data.get("enabled_toolsets") or "")
    job.enabled = job.enabled and data.get("state") not in ("paused", "completed")
    if script := data.get("script"):
        command = _command(scripts / os.path.expanduser(script), data.get("interpreter") or "python3")
        if data.get("no_agent") or not job.prompt:
            job.run = command
            job.notes.append("Its script stays where it is. Copy it to scripts/, so that an approval covers it.")
        else:
            job.notes.append(f"Not carried over: `{command}`, whose output Hermes put before the prompt.")
    _set_schedule(job, data.get("schedule") or "on-demand")
    repeat = data.get("repeat")
    times = repeat.get("times") if isinstance(repeat, dict) else repeat
    if times and not any(schedule.startswith("once") for schedule in job.schedule):
        job.notes.append(f"Its limit of {times} runs is not carried over.")
    if data.get("deliver") not in (None, "local"):
        jobs_file.note_delivery(job)
    job.note_dropped_keys(data, (*jobs_file.COMMON_KEYS, *_CARRIED, *filter(_BOOKKEEPING.fullmatch, data)))
    return job


def _command(script: Path, python: str) -> str:
    """Return the command for a script. Hermes picks the interpreter by the file's ending, and ignores a #! line."""
    return shlex.join(["bash" if script.suffix in (".sh", ".bash") else os.path.expanduser(python), str(script)])


def _set_schedule(job: Job, schedule: str | Data) -> None:
    if isinstance(schedule, str):
        job.schedule = [schedules.from_text(schedule)]
    elif "expr" in schedule:
        job.schedule = [schedule["expr"]]
    elif "minutes" in schedule:
        jobs_file.set_interval(job, timedelta(minutes=int(schedule["minutes"])))
    elif "run_at" in schedule:
        job.schedule = [schedules.once(schedule["run_at"])]
    else:
        job.notes.append(f"A schedule of the kind {schedule.get('kind')!r} is not carried over. Set `schedule`.")
    if isinstance(schedule, dict):
        job.timezone = schedule.get("tz") or schedule.get("timezone") or job.timezone
