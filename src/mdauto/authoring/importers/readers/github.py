"""A GitHub agentic workflow: a prompt under the frontmatter of an Actions workflow."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from dateutil import parser

from mdauto import files, markup
from mdauto.authoring.importers import schedules
from mdauto.authoring.importers.job import Entry, Job
from mdauto.authoring.importers.readers import markdown

_AGENTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini", "opencode": "opencode"}
_CARRIED = ("on", "name", "description", "engine", "model", "env", "network")
_FUZZY = re.compile(
    r"(?:daily|weekly(?: on (?P<day>\w+day))?)"
    r"(?: (?:around|between|at) (?P<time>\S+)(?: utc(?P<sign>[+-])(?P<hours>\d+)(?::(?P<minutes>\d+))?)?(?: and .*)?)?"
)


def recognises(file: Path, text: str) -> bool:
    return file.suffix.lower() == ".md" and bool(re.match(r"""\s*---\s*\n(?:(?!---).*\n)*?["']?on["']? *:""", text))


def read(file: Path, text: str) -> list[Entry]:
    keys, prompt = markdown.split(text)
    heading = re.search(r"^# +(.+)", prompt, re.M)
    title = keys.get("name") or (heading[1] if heading else file.stem)
    job = Job(tool="GitHub", id=file.stem, title=title, prompt=prompt, timezone="UTC", model=keys.get("model"))
    job.timeout = "20m"  # GitHub's, unless the workflow has its own
    _set_triggers(job, keys["on"], file.with_suffix(".lock.yml"))
    _set_engine(job, keys.get("engine") or "copilot")
    job.had_tools = " ".join(map(str, keys.get("tools") or ()))
    if isinstance(network := keys.get("network"), dict):  # a name with no dot stands for a set of GitHub's own
        job.network = [host for host in network.get("allowed") or () if re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)+", host)]
    for name, value in (keys.get("env") or {}).items():
        if "${{" in value:  # only GitHub knows its value
            job.secrets.append(name)
        else:
            job.variables[name] = value
    if unfilled := dict.fromkeys(re.findall(r"\$\{\{.*?\}\}|\{\{#.*?\}\}|^@include.*", prompt, re.M)):
        job.notes.append(f"Nothing fills these in here, so reword them: {', '.join(unfilled)}.")
    # `create-issue:` with no value is a setting too.
    job.take_other_keys({key: value or True for key, value in keys.items()}, _CARRIED)
    return [job]


def _set_engine(job: Job, engine: str | dict[str, Any]) -> None:
    settings = {"id": engine} if isinstance(engine, str) else engine
    name = settings.get("id", "copilot")
    job.agent, job.model = _AGENTS.get(name), settings.get("model") or job.model
    if not job.agent:
        job.notes.append(f"Its engine, {name}, is not carried over.")
    job.take_other_keys(settings, ("id", "model"), "engine.")


def _set_triggers(job: Job, on: str | list[str] | dict[str, Any], compiled: Path) -> None:
    if isinstance(on, str):
        on = {"schedule": on} if re.match(r"daily|hourly|every |(\w+-)?weekly|monthly|[\d*]", on) else [on]
    triggers: dict[str, Any] = dict.fromkeys(on) if isinstance(on, list) else on
    listed = triggers.get("schedule") or []
    items = [{"cron": listed}] if isinstance(listed, str) else listed
    zones = {item.get("timezone", "UTC") for item in items}
    for item in items:
        schedule = _exact_schedule(item["cron"].lower())
        if not re.match(r"[\d*]", item["cron"]):
            job.notes.append(f"GitHub scatters the time of `{item['cron']}`. Here it is `{schedule}`, in UTC.")
        job.schedule.append(f"{schedule} {item.get('timezone', 'UTC')}" if len(zones) > 1 else schedule)
    if len(zones) == 1:
        job.timezone = zones.pop()
    if triggers.get("stop-after"):
        job.until = _stop_time(triggers["stop-after"], compiled)
    carried = ("schedule", "workflow_dispatch", *(["stop-after"] if job.until else []))
    job.take_other_keys(dict.fromkeys(triggers, True), carried, "on.")


def _stop_time(typed: str, compiled: Path) -> datetime | None:
    """Return when a workflow stops. One such as `+30d` counts from its compiling, which wrote down the result."""
    found = re.search(r"GH_AW_STOP_TIME: *[\"']?([\d: -]+)", markup.decode(files.read(compiled) or b""))
    try:
        moment = datetime.fromisoformat(found[1].strip() if found and typed.startswith("+") else typed)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _exact_schedule(fuzzy: str) -> str:
    """Return a schedule with one fixed time within what a fuzzy schedule allows."""
    text = fuzzy.replace(" on weekdays", "")
    on_weekdays = text != fuzzy
    if hours := re.fullmatch(r"hourly|every (\d+) ?h(?:ours?)?", text):
        return f"0 */{hours[1] or 1} * * 1-5" if on_weekdays else text
    if months := re.fullmatch(r"every (\d+) ?mo(?:nths?)?", text):
        return f"0 9 1 */{months[1]} *"
    found = _FUZZY.fullmatch(text)
    if not found:
        return {"bi-weekly": "every 2 weeks", "tri-weekly": "every 3 weeks"}.get(fuzzy, fuzzy)
    time = {"noon": "12:00", "midnight": "0:00", None: "9:00"}.get(found["time"], found["time"])
    monday = datetime(2024, 1, 1, tzinfo=UTC)
    local = parser.parse(f"{found['day'] or 'monday'} {time}", default=monday)
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    utc = local + offset if found["sign"] == "-" else local - offset
    days = 1 if text.startswith("weekly") else 5 if on_weekdays else 7
    return f"{schedules.on_days({(utc.weekday() + day) % 7 for day in range(days)})} at {utc.hour}:{utc.minute:02}"
