"""`auto import`: writing each job as a checked contract in a new file."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from enum import StrEnum
from itertools import chain, count
from typing import NamedTuple

import yaml

from mdauto import clock, files, markup
from mdauto.authoring.importers import grants, schedules, secrets
from mdauto.authoring.importers.job import MALFORMED, NOT_CARRIED, Entry, Job, Omitted, unreadable
from mdauto.contract.checking import check_contract
from mdauto.contract.model import Contract
from mdauto.contract.schedule import ScheduleError
from mdauto.contract.schedule.zones import find_zone
from mdauto.errors import InvalidFile
from mdauto.run import budget
from mdauto.run.maintenance import index
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.workspace import Workspace

_ORIGIN_KEY = "imported_from"
_MDAUTO_SCHEDULER_ENTRY = re.compile(r"-m mdauto\b|/schedulers/tick-\w+\.sh")
_MDAUTO_COMMAND = re.compile(
    r"""(?<![\w.-])auto["']?(?: +-C +(?:'.*?'|".*?"|\S+))? +(?:tick\b|run +(?P<slug>[\w-]+))"""
)
_MAX_SLUG_LENGTH = 48


class ImportStatus(StrEnum):
    IMPORTED = "imported"
    SKIPPED = "skipped"
    FAILED = "failed"


class Result(NamedTuple):
    """What became of one entry. Its fields are the keys that `--json` prints."""

    name: str
    status: ImportStatus
    reason: str | None = None
    slug: str | None = None
    path: str | None = None
    notes: Sequence[str] = ()
    contract: str = ""


def import_all(workspace: Workspace, entries: Iterable[Entry], *, dry_run: bool = False) -> list[Result]:
    """Import each entry, and return the results. One that fails does not stop the rest."""
    importer = _Importer(workspace, dry_run)
    results = [importer.import_entry(entry) for entry in entries]
    if not dry_run:
        index.keep_listed(workspace)
    return results


class _Importer:
    def __init__(self, workspace: Workspace, dry_run: bool) -> None:
        self._workspace = workspace
        self._dry_run = dry_run
        self._contracts = workspace.catalog.valid()
        self._taken = {"readme", *(file.stem.lower() for file in (workspace.root / FOLDER).iterdir())}
        self._origins = _origins(workspace)

    def import_entry(self, entry: Entry) -> Result:
        if isinstance(entry, Omitted):
            status = ImportStatus.FAILED if entry.failed else ImportStatus.SKIPPED
            return Result(secrets.masked(entry.name), status, entry.reason)
        entry.title = markup.one_line(secrets.masked(entry.title), 100)
        try:
            return self._import(entry)
        except InvalidFile as invalid:
            causes = "; ".join(problem.message for problem in invalid.problems)
            dropped = [note for note in entry.notes if note.startswith(NOT_CARRIED)]  # the task may be among them
            return Result(entry.title, ImportStatus.FAILED, " ".join([f"{causes}.", *dropped]))
        except OSError as error:
            return Result(entry.title, ImportStatus.FAILED, f"{error.filename} cannot be written: {error.strerror}.")
        except MALFORMED as error:
            return self.import_entry(unreadable(entry.title, error))

    def _import(self, job: Job) -> Result:
        if self._calls_mdauto(job):
            return Result(job.title, ImportStatus.SKIPPED, "It calls mdauto, which needs no contract of its own.")
        if path := self._origins.get(_origin(job)):
            return Result(job.title, ImportStatus.SKIPPED, f"It was imported before, as {path}.", path=path)
        slug = self._free_slug(job)
        path = f"{FOLDER}/{slug}.md"
        secrets.replace_with_names(job, slug)
        _simplify_schedule(job)
        if job.schedule and (job.until or job.runs_left is not None):
            _end_schedule(job, self._zone(job.timezone))
        grants.add_to(job, self._workspace.root)
        text = _render(job, slug)
        if "\ufffd" in text:
            return Result(job.title, ImportStatus.FAILED, "It holds text that is not UTF-8. Save its file as UTF-8.")
        contract = Contract.from_data(check_contract(path, text.encode()))
        if duplicate := next((other for other in self._contracts if self._is_duplicate(contract, other)), None):
            return Result(
                job.title,
                ImportStatus.SKIPPED,
                f"{duplicate.path} does the same at the same times.",
                path=duplicate.path,
            )
        if not self._dry_run:
            with (self._workspace.root / path).open("xb") as stream:
                stream.write(text.encode())
        self._taken.add(slug)
        self._contracts.append(contract)
        self._origins[_origin(job)] = path
        return Result(
            job.title, ImportStatus.IMPORTED, None, slug, path, [*job.notes, *self._advice(job, contract)], text
        )

    def _calls_mdauto(self, job: Job) -> bool:
        """Return whether the job only starts mdauto. In a prompt, "auto run the tests" is just English."""
        if _MDAUTO_SCHEDULER_ENTRY.search(job.run or job.prompt):
            return True
        calls = _MDAUTO_COMMAND.finditer(job.run or job.prompt)
        return any(job.run or call["slug"] in (None, *self._taken) or "--due" in job.prompt for call in calls)

    def _free_slug(self, job: Job) -> str:
        unaccented = unicodedata.normalize("NFKD", job.title).encode("ascii", "ignore").decode()
        words = "-".join(re.findall("[a-z0-9]+", unaccented.lower())) or f"{job.tool.lower()}-job"
        stem = words if len(words) <= _MAX_SLUG_LENGTH else words[:_MAX_SLUG_LENGTH].rsplit("-", 1)[0]
        return next(slug for slug in chain([stem], (f"{stem}-{n}" for n in count(2))) if slug not in self._taken)

    def _is_duplicate(self, one: Contract, other: Contract) -> bool:
        same_task = (one.run or one.uses or one.body, one.env) == (other.run or other.uses or other.body, other.env)
        # A paused twin does nothing, so it cannot stand in for a job that runs.
        return same_task and other.enabled >= one.enabled and self._slots(one) == self._slots(other)

    def _slots(self, contract: Contract) -> Sequence[datetime]:
        return schedules.occurrences(contract.schedule, self._zone(contract.timezone))

    def _zone(self, name: str | None) -> tzinfo:
        return find_zone(name) if name else clock.zone(self._workspace.settings.timezone)

    def _advice(self, job: Job, contract: Contract) -> Iterable[str]:
        if not job.enabled:
            yield "It was paused or had ended, so it has `enabled: false`."
        slots = self._slots(contract)
        if job.schedule and not slots:
            yield "Its schedule has no time left to fire."
        cap = budget.limits_of(self._workspace, contract).runs_per_day
        if not job.run and cap and sum(slot < slots[0] + timedelta(days=1) for slot in slots) > cap:
            yield f"An agent runs at most {cap} times a day here, which is less. Raise `runs_per_day` under `budget`."
        if not job.timeout:
            yield f"It names no time limit. Here a run is ended after {clock.span(contract.timeout)}: see `timeout`."
        follows_the_zone = any(not re.search(r"UTC$|DTSTART:\w+Z|\+\d\d:\d\d$", each) for each in job.schedule)
        if follows_the_zone and not job.timezone and (zone := self._workspace.settings.timezone):
            yield f"It names no zone, so its times are now those of {zone}, from auto.yaml."
        if job.model and not job.agent:
            yield f"Any installed agent may run it. Set `agents` to one that offers the model {job.model}."
        yield "It has no `wiki_targets` yet, so it can report but change no page."
        if job.run:
            yield "Its command now runs with sh in a scratch checkout of this workspace."
        else:
            yield "Its agent gets no shell and no MCP server. If the task needs them, set `tools`."
        yield f"Turn the old job off in {job.tool} when you approve this one, or both will run."


def _origin(job: Job) -> str:
    return f"{job.tool.lower()}/" + "-".join(re.findall(r"\w+", job.id))


def _origins(workspace: Workspace) -> dict[str, str]:
    """Return the path of each imported contract, by its origin.

    The text is searched, so that a contract which is renamed, or invalid for now, still counts.
    """
    paths = [f"{FOLDER}/{slug}.md" for slug in workspace.catalog.slugs()]
    texts = {path: markup.decode(files.read(workspace.root / path) or b"") for path in paths}
    pattern = re.compile(rf"""^{_ORIGIN_KEY}: *["']?([^\s"']+)""", re.M)
    return {origin: path for path, text in texts.items() for origin in pattern.findall(text)}


def _simplify_schedule(job: Job) -> None:
    kept = []
    for schedule in job.schedule:
        try:
            kept.append(schedules.simplified(schedule))
        except ScheduleError as error:
            job.notes.append(f"A schedule is not carried over ({error}). Set `schedule`.")
    job.schedule = kept


def _end_schedule(job: Job, zone: tzinfo) -> None:
    if job.runs_left == 0 or (job.until and job.until <= clock.now()):
        job.enabled = False
        return
    end = f"on {job.until:%Y-%m-%d}" if job.until else f"after {job.runs_left} more runs"
    if ended := schedules.ending(job.schedule, zone, job.until, job.runs_left):
        job.schedule = ended
        job.notes.append(f"It was to stop {end}, so its schedule ends then.")
    else:
        job.notes.append(f"It was to stop {end}, which is not carried over. Pause it then.")


def _render(job: Job, slug: str) -> str:
    granted = {"read": job.read, "write": job.write, "network": job.network}
    keys = {
        "title": job.title,
        "slug": slug,
        "schedule": job.schedule if len(job.schedule) > 1 else next(iter(job.schedule), "on-demand"),
        "timezone": job.timezone or None,
        "enabled": None if job.enabled else False,
        "run": job.run,
        "agents": [job.agent] if job.agent else None,
        "model": job.model or None,
        "timeout": job.timeout,
        "budget": job.budget or None,
        "approval": job.approval,
        "env": job.variables or None,
        "secrets": job.secrets or None,
        "tools": job.tools or None,
        "sandbox": {key: value for key, value in granted.items() if value} or None,
        "wiki_targets": [],
        _ORIGIN_KEY: _origin(job),
    }
    given = {key: value for key, value in keys.items() if value is not None}
    header = yaml.safe_dump(given, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1 << 20)
    return f"---\n{header}---\n{job.prompt.strip()}".rstrip("\n") + "\n"
