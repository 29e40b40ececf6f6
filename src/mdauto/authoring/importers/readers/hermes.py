"""Hermes Agent's cron/jobs.json."""

import os
import re
import shlex
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import yaml

from mdauto import files
from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Job
from mdauto.authoring.importers.readers import jobs_file
from mdauto.authoring.importers.readers.jobs_file import Data

_CARRIED = ("prompt", "script", "interpreter", "no_agent", "deliver", "origin", "repeat", "workdir")
_SCRIPT_SECONDS = 3600
_BOOKKEEPING = re.compile(r"(last|next|paused)_\w+|\w+_(at|claim|snapshot|display|streak)")


def recognises(file: Path, text: str) -> bool:
    """Return whether the file is Hermes's. OpenClaw's has the same name, and puts each task in a `payload`."""
    has_own_key = re.search(r'"(prompt|script|no_agent|schedule_display)"\s*:', text)
    return file.suffix.lower() == ".json" and bool(has_own_key) and not re.search(r'"payload"\s*:', text)


def read(file: Path, text: str) -> list[Entry]:
    home = file.resolve().parent.parent
    return jobs_file.read_each(file, text, partial(_job, home / "scripts", _settings(home / "config.yaml")))


def _settings(file: Path) -> Data:
    """Return Hermes's settings, which hold the zone of all its jobs and the time limit of their scripts."""
    try:
        settings = yaml.safe_load(files.read(file) or b"")
    except yaml.YAMLError:
        raise ValueError(f"{file}, which holds its time zone, is not YAML") from None
    return settings if isinstance(settings, dict) else {}


def _job(scripts: Path, settings: Data, data: Data) -> Job:
    job = jobs_file.new_job("Hermes", data)
    job.prompt = data.get("prompt") or ""
    job.had_tools = str(data.get("enabled_toolsets") or "")
    job.enabled = job.enabled and data.get("state") != "completed"
    job.timezone = job.timezone or settings.get("timezone")
    job.folder = data.get("workdir")
    if script := data.get("script"):
        command = _command(scripts / os.path.expanduser(script), data.get("interpreter") or "python3")
        if data.get("no_agent") or not job.prompt:
            job.run = command
            job.timeout = f"{(settings.get('cron') or {}).get('script_timeout_seconds') or _SCRIPT_SECONDS}s"
            if not job.folder:
                job.notes.append("Hermes started it in the script's own folder: check its relative paths.")
            job.notes.append("Its script stays where it is. Copy it to scripts/, so that an approval covers it.")
        else:
            job.notes.append(f"Not carried over: `{command}`, whose output Hermes put before the prompt.")
    anchor = data.get("next_run_at") or data.get("last_run_at") or data.get("created_at")
    _set_schedule(job, data.get("schedule") or "on-demand", anchor)
    repeat = data.get("repeat")
    times, done = (repeat.get("times"), repeat.get("completed")) if isinstance(repeat, dict) else (repeat, 0)
    if times not in (None, "forever") and int(times) > 0 and not any(each.startswith("once") for each in job.schedule):
        job.runs_left = max(int(times) - int(done or 0), 0)
    if data.get("deliver") not in (None, "local"):
        jobs_file.note_delivery(job)
    job.take_other_keys(data, (*jobs_file.COMMON_KEYS, *_CARRIED, *filter(_BOOKKEEPING.fullmatch, data)))
    return job


def _command(script: Path, python: str) -> str:
    """Return the command for a script. Hermes picks the interpreter by the file's ending, and ignores a #! line."""
    return shlex.join(["bash" if script.suffix in (".sh", ".bash") else os.path.expanduser(python), str(script)])


def _set_schedule(job: Job, schedule: str | Data, anchor: str | None) -> None:
    if isinstance(schedule, str):
        job.schedule = [schedules.from_text(schedule, seconds_at=5)]
    elif "expr" in schedule:
        job.schedule = [schedules.from_text(schedule["expr"], seconds_at=5)]
    elif "minutes" in schedule:
        start = datetime.fromisoformat(anchor) if anchor else None
        jobs_file.set_interval(job, timedelta(minutes=int(schedule["minutes"])), start)
    elif "run_at" in schedule:
        job.schedule = [schedules.once(schedule["run_at"])]
    else:
        job.notes.append(f"A schedule of the kind {schedule.get('kind')!r} is not carried over. Set `schedule`.")
    if isinstance(schedule, dict):
        job.timezone = schedule.get("tz") or schedule.get("timezone") or job.timezone
