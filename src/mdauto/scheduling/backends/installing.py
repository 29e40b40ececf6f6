"""Installing and removing, so that a workspace has one entry that ticks and leaves none behind."""

from contextlib import suppress
from pathlib import Path

from mdauto.errors import AutoError
from mdauto.run import choose
from mdauto.scheduling.backends.entry import Entry, delete_entry, load_entry, save_entry
from mdauto.scheduling.backends.registry import TICKERS, scheduler_for
from mdauto.scheduling.backends.scheduler import Scheduler
from mdauto.scheduling.backends.tickers import macos, systemd
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.workspace import Workspace


def platform_default() -> str:
    """Return the name of this platform's own scheduler.

    On a Mac, cron often cannot reach the keychain, where agents keep their logins.
    """
    if macos.is_macos():
        return "launchd"
    return "systemd" if systemd.manager_answers() else "cron"


def plan(workspace: Workspace, name: str | None, source: str | None = None) -> Scheduler:
    """Return the scheduler to install. With no name, it is the one that ticks here already, else the platform's."""
    name = name or next((each for each in TICKERS if load_entry(workspace, each)), None) or platform_default()
    return scheduler_for(workspace, Entry.new(workspace, name)._replace(source=source))


def install(scheduler: Scheduler) -> list[str]:
    """Install and record the scheduler, remove any ticker that it replaces, and return notes for the person."""
    workspace, entry = scheduler.workspace, scheduler.entry
    scheduler.preview()  # whatever would be refused is refused before anything changes
    earlier = _earlier(workspace, entry.name)
    if earlier and (earlier.where, earlier.entry.root) != (scheduler.where, entry.root):
        earlier.uninstall()
    try:
        scheduler.install()
    except (AutoError, OSError):
        if entry.name in TICKERS and not earlier:
            with suppress(AutoError, OSError):
                scheduler.uninstall()
        raise
    save_entry(workspace, entry)
    rivals = [name for name in TICKERS if entry.name in TICKERS and name != entry.name and load_entry(workspace, name)]
    return [_replace(workspace, name) for name in rivals] + scheduler.advice() + _unable_agents(scheduler)


def _unable_agents(scheduler: Scheduler) -> list[str]:
    """Return a sentence for each agent that an automation needs, and that cannot start with the entry's PATH."""
    workspace = scheduler.workspace
    causes: dict[str, str] = {}
    for contract in workspace.catalog.valid() if scheduler.entry.name in TICKERS else ():
        if contract.enabled and workspace.may_run(contract):
            causes |= choose.unable(workspace, contract, scheduler.entry.env["PATH"])
    return [f"{name} cannot start: {cause}. Mend that, and install again." for name, cause in causes.items()]


def uninstall(workspace: Workspace, name: str) -> Scheduler | None:
    """Remove a scheduler's entry, and return that scheduler, or None if there was nothing to remove.

    It also finds an entry whose record was lost, as in a fresh clone in the same folder.
    """
    recorded = load_entry(workspace, name) is not None
    scheduler = _earlier(workspace, name) or scheduler_for(workspace, Entry.new(workspace, name))
    removed = scheduler.uninstall()
    delete_entry(workspace, name)
    return scheduler if removed or recorded else None


def _earlier(workspace: Workspace, name: str) -> Scheduler | None:
    """Return the recorded scheduler, unless the record came along in a copy: that entry is still the original's."""
    entry = load_entry(workspace, name)
    if entry is None or (Path(entry.root, FOLDER).is_dir() and not workspace.root.samefile(entry.root)):
        return None
    return scheduler_for(workspace, entry)


def _replace(workspace: Workspace, name: str) -> str:
    """Uninstall a ticker that another has replaced, and return a sentence on how that went."""
    try:
        uninstall(workspace, name)
    except AutoError as error:
        return f"The {name} entry is still there: {error.message} Remove it with `auto schedule uninstall {name}`."
    return f"This replaces the {name} entry, which is removed: one is enough."
