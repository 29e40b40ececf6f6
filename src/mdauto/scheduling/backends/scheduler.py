"""What every scheduler's module provides, and how one is found by name."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from mdauto.scheduling.backends.entry import Entry
from mdauto.workspace.workspace import Workspace


class Trouble(NamedTuple):
    code: str
    level: str  # "error" or "warning"
    message: str
    fix: str
    slug: str | None = None


class Scheduler(ABC):
    """One scheduler, as it concerns one workspace."""

    def __init__(self, workspace: Workspace, entry: Entry) -> None:
        self.workspace = workspace
        self.entry = entry

    @property
    @abstractmethod
    def where(self) -> str:
        """Where a person finds what is installed."""

    @abstractmethod
    def preview(self) -> dict[str, str]:
        """What `install` would write, by place."""

    @abstractmethod
    def install(self) -> None:
        """Doing it again changes nothing."""

    @abstractmethod
    def uninstall(self) -> bool:
        """Whether there was anything to remove."""

    @abstractmethod
    def advice(self) -> list[str]:
        """What a person must still do, or know, after an install."""

    @abstractmethod
    def troubles(self) -> list[Trouble]:
        """What has gone wrong since the install."""

    def leaves_nothing_to_do(self) -> bool:
        """Whether this machine can do without another scheduler."""
        return True

    def say_installed(self) -> str:
        return f"Installed in {self.where}."

    def say_removed(self) -> str:
        return f"Removed this workspace from {self.entry.name}."

    def say_approval(self) -> str:
        """Who or what lets an automation run under this scheduler."""
        return "It starts only what you have approved. `auto audit` names the rest."

    @property
    def reinstall(self) -> str:
        return f"Run `auto schedule install {self.entry.name}`."

    def broken(self, fault: str) -> Trouble:
        fix = f"{self.reinstall} If it is no longer wanted: `auto schedule uninstall {self.entry.name}`."
        return Trouble("scheduler-broken", "error", f"The {self.entry.name} entry is broken: {fault}", fix)
