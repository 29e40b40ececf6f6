"""OpenClaw's cron/jobs.json."""

import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Job
from mdauto.authoring.importers.readers import jobs_file
from mdauto.authoring.importers.readers.jobs_file import Data

_CARRIED = ("payload", "delivery", "message", "prompt", "script", "command")
_BOOKKEEPING = ("createdAtMs", "updatedAtMs", "sessionTarget", "wakeMode", "deleteAfterRun")
_OF_THE_PAYLOAD = ("kind", "message", "text", "prompt", "model", "timeoutSeconds", "deliver", "script", "command")


def recognises(file: Path, text: str) -> bool:
    return file.suffix.lower() == ".json"


def read(file: Path, text: str) -> list[Entry]:
    return jobs_file.read_each(file, text, _job)


def _job(data: Data) -> Job:
    job, payload = jobs_file.new_job("OpenClaw", data), data.get("payload") or {}
    task = data | payload
    job.prompt = task.get("message") or task.get("text") or task.get("prompt") or ""
    job.had_tools = str(task.get("toolsAllow") or "")
    job.model = task.get("model")
    if command := task.get("argv") or task.get("command") or task.get("script"):
        job.run = command if isinstance(command, str) else shlex.join(command)
    job.variables |= {name: str(value) for name, value in (payload.get("env") or {}).items()}
    if seconds := payload.get("timeoutSeconds"):
        job.timeout = f"{seconds}s"
    _set_schedule(job, data.get("schedule") or "on-demand")
    if (data.get("delivery") or {"mode": "none"}).get("mode") != "none" or payload.get("deliver"):
        jobs_file.note_delivery(job)
    if data.get("sessionTarget", "isolated") != "isolated":
        job.notes.append("It ran inside an OpenClaw conversation, whose context is not carried over.")
    job.note_dropped_keys(data, (*jobs_file.COMMON_KEYS, *_CARRIED, *_BOOKKEEPING))
    job.note_dropped_keys(payload, (*_OF_THE_PAYLOAD, "argv", "env"), "payload.")
    return job


def _set_schedule(job: Job, schedule: str | Data) -> None:
    if isinstance(schedule, str):
        job.schedule = [schedules.from_text(schedule)]
        return
    job.timezone = schedule.get("tz") or job.timezone
    if expression := schedule.get("expr") or schedule.get("cron"):
        job.schedule = [schedules.from_text(expression)]
    elif "everyMs" in schedule:
        jobs_file.set_interval(job, timedelta(milliseconds=int(schedule["everyMs"])))
    elif "atMs" in schedule:
        job.schedule = [schedules.once(datetime.fromtimestamp(int(schedule["atMs"]) / 1000, UTC).isoformat())]
    elif "at" in schedule:
        moment = datetime.fromisoformat(schedule["at"])  # UTC unless it has an offset
        job.schedule = [schedules.once(moment.replace(tzinfo=moment.tzinfo or UTC).isoformat())]
    else:
        job.notes.append(f"A schedule of the kind {schedule.get('kind')!r} is not carried over. Set `schedule`.")
    job.note_dropped_keys(schedule, ("kind", "tz", "expr", "cron", "everyMs", "atMs", "at"), "schedule.")
