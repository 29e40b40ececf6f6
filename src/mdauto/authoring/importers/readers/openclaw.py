"""OpenClaw's cron/jobs.json."""

import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Job, Omitted
from mdauto.authoring.importers.readers import jobs_file
from mdauto.authoring.importers.readers.jobs_file import Data

_TASK = ("message", "text", "prompt", "argv", "command", "exec", "script", "cwd", "input", "timeoutSeconds")
_CARRIED = (*_TASK, "payload", "delivery")
_BOOKKEEPING = ("createdAtMs", "updatedAtMs", "sessionTarget", "wakeMode", "deleteAfterRun")
_OF_THE_PAYLOAD = (*_TASK, "kind", "model", "deliver", "env")
_OF_THE_SCHEDULE = ("kind", "tz", "timezone", "expr", "cron", "everyMs", "anchorMs", "atMs", "at")
_USUAL_TIMEOUTS = {"agentTurn": "1h", "command": "10m"}


def recognises(file: Path, text: str) -> bool:
    return file.suffix.lower() == ".json"


def read(file: Path, text: str) -> list[Entry]:
    return jobs_file.read_each(file, text, _job)


def _job(data: Data) -> Entry:
    job, payload = jobs_file.new_job("OpenClaw", data), data.get("payload") or {}
    if payload.get("kind") == "script" and "script" in payload:
        return Omitted(job.title, "Its script is JavaScript that calls OpenClaw's tools, and runs only there.", True)
    task = data | payload
    job.prompt = task.get("message") or task.get("text") or task.get("prompt") or ""
    job.had_tools = str(task.get("toolsAllow") or "")
    job.model = task.get("model")
    if command := task.get("argv") or task.get("command") or task.get("exec") or task.get("script"):
        job.run = command if isinstance(command, str) else shlex.join(command)
        if "input" in task:
            job.run = f"printf %s {shlex.quote(task['input'])} | (\n{job.run}\n)"
    job.folder = task.get("cwd")
    job.variables |= {name: str(value) for name, value in (payload.get("env") or {}).items()}
    _set_timeout(job, task.get("timeoutSeconds"), payload.get("kind", ""))
    _set_schedule(job, data.get("schedule") or "on-demand", data.get("createdAtMs"))
    announces = payload.get("kind") == "agentTurn" and payload.get("deliver") is not False  # unless it says otherwise
    if data["delivery"].get("mode") != "none" if data.get("delivery") else announces or payload.get("deliver"):
        jobs_file.note_delivery(job)
    if data.get("sessionTarget", "isolated") != "isolated":
        job.notes.append("It ran inside an OpenClaw conversation, whose context is not carried over.")
    job.take_other_keys(data, (*jobs_file.COMMON_KEYS, *_CARRIED, *_BOOKKEEPING))
    job.take_other_keys(payload, _OF_THE_PAYLOAD, "payload.")
    return job


def _set_timeout(job: Job, seconds: str | float | None, kind: str) -> None:
    if seconds is None:
        job.timeout = _USUAL_TIMEOUTS.get(kind)
    elif float(seconds) > 0:
        job.timeout = f"{seconds}s"
    else:
        job.timeout = "1d"
        job.notes.append("It had no time limit. Every run needs one here, so `timeout` is a day.")


def _set_schedule(job: Job, schedule: str | Data, created: int | None) -> None:
    if isinstance(schedule, str):
        job.schedule = [schedules.from_text(schedule, seconds_at=0)]
        return
    job.timezone = schedule.get("tz") or schedule.get("timezone") or job.timezone
    if expression := schedule.get("expr") or schedule.get("cron"):
        job.schedule = [schedules.from_text(expression, seconds_at=0)]
    elif "everyMs" in schedule:
        start = schedule.get("anchorMs", created)
        anchor = None if start is None else schedules.from_milliseconds(start)
        jobs_file.set_interval(job, timedelta(milliseconds=int(schedule["everyMs"])), anchor)
    elif "atMs" in schedule:
        job.schedule = [schedules.once(schedules.from_milliseconds(schedule["atMs"]).isoformat())]
    elif "at" in schedule:
        moment = datetime.fromisoformat(schedule["at"])  # UTC unless it has an offset
        job.schedule = [schedules.once(moment.replace(tzinfo=moment.tzinfo or UTC).isoformat())]
    else:
        job.notes.append(f"A schedule of the kind {schedule.get('kind')!r} is not carried over. Set `schedule`.")
    job.take_other_keys(schedule, _OF_THE_SCHEDULE, "schedule.")
