"""Reading the parts of jobs.json that OpenClaw and Hermes share."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Job, read_or_omit
from mdauto.workspace.record.receipt import digest

Data = dict[str, Any]
COMMON_KEYS = ("id", "jobId", "name", "description", "enabled", "schedule", "state", "timezone", "tz", "env", "model")


def read_each(file: Path, text: str, read_job: Callable[[Data], Entry]) -> list[Entry]:
    """Return an entry for each job in the file, made by `read_job`."""
    document = json.loads(text)
    jobs = document["jobs"] if isinstance(document, dict) else document
    listed = jobs.values() if isinstance(jobs, dict) else jobs
    return [read_or_omit(f"job {number} of {file}", read_job, data) for number, data in enumerate(listed, 1)]


def new_job(tool: str, data: Data) -> Job:
    """Return a job with the keys that both formats have."""
    given_id = data.get("id") or data.get("jobId")
    identity = str(given_id or digest(json.dumps([data.get("name"), data.get("schedule")]).encode())[:12])
    job = Job(
        tool=tool,
        id=identity,
        title=str(data.get("name") or identity),
        timezone=data.get("timezone") or data.get("tz"),
        model=data.get("model"),
        variables={name: str(value) for name, value in (data.get("env") or {}).items()},
    )
    for key in ("enabled", "state"):
        job.take(key, data.get(key))
    return job


def set_interval(job: Job, period: timedelta, anchor: datetime | None) -> None:
    job.schedule = [schedules.every(period, anchor)]
    if anchor:
        job.notes.append("Its interval keeps its beat, in UTC. A late or manual run does not move the next one.")
    else:
        job.notes.append(schedules.UNANCHORED)


def note_delivery(job: Job) -> None:
    job.notes.append("Its delivery to a chat or webhook is not carried over. Set `notify`.")
