"""The base class of the scheduler backends."""

from abc import ABC, abstractmethod

from mdauto.findings import SlugFinding, error
from mdauto.scheduling.backends.entry import Entry
from mdauto.workspace.workspace import Workspace


class Scheduler(ABC):
    """One backend's installation for one workspace."""

    def __init__(self, workspace: Workspace, entry: Entry) -> None:
        self.workspace = workspace
        self.entry = entry

    @property
    @abstractmethod
    def where(self) -> str:
        """The place where a person finds what is installed."""

    @abstractmethod
    def preview(self) -> dict[str, str]:
        """Return the text that `install` would write, by place."""

    @abstractmethod
    def install(self) -> None:
        """Write or update the scheduler's entry. Doing it again changes nothing."""

    @abstractmethod
    def uninstall(self) -> bool:
        """Remove the scheduler's entry, and return whether there was one."""

    @abstractmethod
    def advice(self) -> list[str]:
        """Return what a person must still do, or know, after an install."""

    @abstractmethod
    def findings(self) -> list[SlugFinding]:
        """Return what has gone wrong since the install."""

    def is_sufficient(self) -> bool:
        """Return whether this machine can do without another scheduler."""
        return True

    def installed_message(self) -> str:
        return f"Installed in {self.where}."

    def removed_message(self) -> str:
        return f"Removed this workspace from {self.entry.name}."

    def approval_message(self) -> str:
        """Return a sentence on who or what lets an automation run under this scheduler."""
        return "It starts only what you have approved. `auto audit` names the rest."

    @property
    def reinstall_fix(self) -> str:
        return f"Run `auto schedule install {self.entry.name}`."

    def broken(self, fault: str, fix: str = "") -> SlugFinding:
        """Return the finding that the entry is broken. The default fix is to install it again or to remove it."""
        name = self.entry.name
        fix = fix or f"{self.reinstall_fix} If it is no longer wanted: `auto schedule uninstall {name}`."
        return None, error("scheduler-broken", f"The {name} entry is broken: {fault}", fix)
