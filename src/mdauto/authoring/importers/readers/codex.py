"""The Codex app's automation.toml."""

import re
import tomllib
from pathlib import Path

from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Job, Omitted

_CARRIED = ("id", "name", "prompt", "status", "rrule", "model", "kind", "cwds")
_BOOKKEEPING = ("version", "created_at", "updated_at", "target", "execution_environment", "target_thread_id")


def recognises(file: Path, text: str) -> bool:
    return file.suffix.lower() == ".toml"


def read(file: Path, text: str) -> list[Entry]:
    data = tomllib.loads(text)
    name, status = str(data.get("name") or data.get("id") or file.parent.name), data.get("status", "ACTIVE").upper()
    if status == "DELETED":
        return [Omitted(name, "It was deleted in Codex.")]
    job = Job(
        tool="Codex",
        id=str(data.get("id") or file.parent.name),
        title=name,
        prompt=data["prompt"],
        enabled=status == "ACTIVE",
        agent="codex",
        model=data.get("model"),
    )
    if rule := data.get("rrule", "").strip():
        start, *rules = re.split(r"(?=RRULE:)", rule)
        job.schedule = [f"{start}{each}".strip() for each in rules] or [rule]
        job.timezone = zone[1] if (zone := re.search(r"TZID=([\w/+-]+)", rule)) else None
        if "BYHOUR" in rule.upper():
            its = job.timezone or "local"
            job.notes.append(f"Some versions of Codex fire at that hour in UTC. Here it is {its} time.")
        if "DTSTART" not in rule.upper() and re.search(r"(?i)INTERVAL=(?!1\b)|^(?!.*BY(HOUR|MINUTE))", rule):
            job.notes.append(schedules.UNANCHORED)
    if data.get("kind") == "heartbeat":
        job.notes.append("It continued a Codex thread, which is not carried over. `resume: true` keeps a new one.")
    if folders := [folder for folder in data.get("cwds", ()) if folder != "~"]:
        job.read = folders
        job.notes.append(f"It ran in {', '.join(folders)}, and now runs in this workspace. See `repos` and `sources`.")
    job.take_other_keys(data, (*_CARRIED, *_BOOKKEEPING))
    return [job]
