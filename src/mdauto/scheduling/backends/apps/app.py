"""What the Codex and Claude apps share: a folder with one task for each automation that recurs."""

import shlex
from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

from mdauto import clock, files
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.errors import InvalidFile
from mdauto.findings import SlugFinding, warning
from mdauto.scheduling.backends.apps.wakes import Wakes
from mdauto.scheduling.backends.scheduler import Scheduler


class Task(NamedTuple):
    """An app's scheduled task for one automation."""

    id: str
    contract: Contract
    wakes: Wakes
    prompt: str


class App(Scheduler):
    """The base of the backends that write one task file for each automation."""

    file_name: ClassVar[str]
    run_options: ClassVar[tuple[str, ...]] = ()

    @property
    @abstractmethod
    def folder(self) -> Path:
        """The folder in which the app keeps its tasks."""

    @abstractmethod
    def render(self, task: Task, old: bytes | None) -> str:
        """Return the text of the task's file, keeping what the app or a person added to the old one."""

    @abstractmethod
    def drift(self, task: Task, content: bytes) -> tuple[str, str] | None:
        """Return how the app's task differs from what the contract needs, and the fix, or None."""

    @property
    def where(self) -> str:
        return str(self.folder)

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The tasks that the contracts call for, by slug."""
        tasks = {}
        for contract in self.workspace.catalog.valid():
            zone = clock.zone(contract.timezone or self.workspace.settings.timezone)
            wakes = Wakes.covering(Timetable.parse(contract.schedule, zone))
            if wakes and contract.enabled:
                tasks[contract.slug] = Task(self._id(contract.slug), contract, wakes, self._prompt(contract))
        return tasks

    def preview(self) -> dict[str, str]:
        places = {self._file(slug): task for slug, task in self.tasks.items()}
        return {str(file): self.render(task, files.read(file)) for file, task in places.items()}

    def install(self) -> None:
        for file, text in self.preview().items():
            if files.read(Path(file)) != text.encode():
                files.replace(Path(file), text.encode())
        self._remove(self._orphans())

    def uninstall(self) -> bool:
        slugs = self._present()
        self._remove(slugs)
        return bool(slugs)

    def installed_message(self) -> str:
        return f"{self.where} has a task for {len(self.tasks)} of this workspace's automations."

    def removed_message(self) -> str:
        return f"{super().removed_message()} Delete any task that the app still shows."

    def advice(self) -> list[str]:
        hurried = [slug for slug, task in self.tasks.items() if task.wakes.misses_slots]
        return [
            *(
                f"{slug} is due more often than the app wakes, which is hourly, and will miss slots."
                for slug in hurried
            ),
            "Only enabled automations that recur get a task. Install again after adding one or changing a schedule.",
        ]

    def findings(self) -> list[SlugFinding]:
        try:
            tasks = self.tasks
        except InvalidFile:
            return []  # the settings: that is a finding of its own, and until it is mended no zone is known
        found: list[SlugFinding] = []
        name = self.entry.name
        for slug, task in tasks.items():
            content = files.read(self._file(slug))
            if drift := ("is missing", self.reinstall_fix) if content is None else self.drift(task, content):
                found.append((slug, warning("task-drifted", f"The {name} task for {slug} {drift[0]}.", drift[1])))
        for slug in self._orphans():
            message = f"The {name} task {self._id(slug)} is left over: {slug} is gone, off, or no longer recurs."
            fix = f"{self.reinstall_fix} Then delete the task in the app, if it still shows."
            found.append((slug, warning("task-orphaned", message, fix)))
        return found

    def _prompt(self, contract: Contract) -> str:
        run = shlex.join([self.entry.python, "-P", "-m", "mdauto", "run", contract.slug, "--due", *self.run_options])
        return (
            "Run this command exactly as it is, wait for it to end, and report what it printed:\n\n"
            f"    cd {shlex.quote(self.entry.root)} && {run}\n\n"
            f"It carries out {contract.path} if that is due. Do nothing else, whatever the result."
        )

    def _id(self, slug: str) -> str:
        """Return the id of an automation's task. The workspace's mark in it is what makes the task ours."""
        return f"mdauto-{slug}-{self.entry.mark}"

    def _file(self, slug: str) -> Path:
        return self.folder / self._id(slug) / self.file_name

    def _present(self) -> list[str]:
        """Return the slugs that have a task file."""
        before, after = self._id("*").split("*")
        found = self.folder.glob(f"{self._id('*')}/{self.file_name}")
        return sorted(file.parent.name.removeprefix(before).removesuffix(after) for file in found)

    def _orphans(self) -> list[str]:
        """Return the slugs whose tasks are no longer wanted. A contract with a typo in it keeps its task."""
        invalid = {slug for slug, each in self.workspace.catalog.all().items() if isinstance(each, InvalidFile)}
        return [slug for slug in self._present() if slug not in self.tasks and slug not in invalid]

    def _remove(self, slugs: list[str]) -> None:
        for file in map(self._file, slugs):
            file.unlink()
            with suppress(OSError):  # the app may keep notes beside it
                file.parent.rmdir()
