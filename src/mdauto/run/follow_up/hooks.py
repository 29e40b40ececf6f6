"""`after_wiki_change`: commands for the real checkout. They stay owed until they succeed."""

import os
import shutil
from pathlib import Path
from typing import Any

from mdauto import clock, files, locks, markup
from mdauto.integrations.masking import Mask
from mdauto.integrations.process import supervise
from mdauto.run.follow_up import debts
from mdauto.run.request import Observer
from mdauto.workspace import programs
from mdauto.workspace.landing import lander
from mdauto.workspace.workspace import Workspace

OWED = "hooks/owed"
_QMD = ("qmd update", "qmd embed")


def planned(workspace: Workspace) -> dict[str, Any] | None:
    """Fixed when a run starts, so that a later tick never runs a command that nobody has approved."""
    commands = workspace.settings.after_wiki_change
    if commands is None and shutil.which("qmd") and _qmd_indexes(workspace.root / workspace.wiki):
        commands = _QMD
    if not commands:
        return None
    digest = programs.digest_of(workspace.root, commands)
    return {"commands": list(commands), "timeout": workspace.settings.hook_timeout, "programs": digest}


def _qmd_indexes(wiki: Path) -> bool:
    """With no collection qmd succeeds at doing nothing, so its settings are the only evidence."""
    import yaml

    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "qmd")
    try:
        settings = yaml.safe_load(files.read(Path(os.environ.get("QMD_CONFIG_DIR") or usual, "index.yml")) or b"")
        folders = [Path(collection["path"]).expanduser().resolve() for collection in settings["collections"].values()]
    except (yaml.YAMLError, OSError, LookupError, TypeError, AttributeError):
        return False
    return any(wiki.is_relative_to(folder) or folder.is_relative_to(wiki) for folder in folders)


def enqueue(workspace: Workspace, plan: dict[str, Any] | None) -> None:
    if plan:
        workspace.database.set_fact(OWED, {**plan, "id": os.urandom(6).hex(), **debts.NEW})


def run_owed(workspace: Workspace, observer: Observer) -> None:
    """One process at a time does this, and takes over what others come to owe meanwhile."""
    tried = None
    while (owed := workspace.database.fact(OWED)) and owed["id"] != tried:
        if not debts.is_due(owed):
            return
        lock = locks.attempt(workspace.local / "hooks" / "turn")
        if lock is None:
            return
        with lock:
            if _is_outdated(workspace, owed):
                workspace.database.swap_fact(OWED, owed, None)
                observer.tell("`after_wiki_change` has changed, so it next runs when a page changes.")
                continue
            tried, failure = owed["id"], _run(workspace, owed, observer)
            workspace.database.swap_fact(OWED, owed, debts.postponed(owed, failure) if failure else None)
        if failure:
            observer.warn(f"after_wiki_change: {failure} It will be tried again later.")


def _is_outdated(workspace: Workspace, owed: dict[str, Any]) -> bool:
    """A command that the person has mended or removed is not tried again, and its successor is not yet approved."""
    if programs.digest_of(workspace.root, owed["commands"]) != owed["programs"]:
        return True
    commands = workspace.settings.after_wiki_change
    return list(_QMD if commands is None else commands) != list(owed["commands"])


def _run(workspace: Workspace, owed: dict[str, Any], observer: Observer) -> str | None:
    lander.wait_until_unlocked()
    supervision = supervise.Supervision(owed["id"], workspace.local / "hooks" / "last", owed["timeout"], Mask())
    env = {**os.environ, "AUTO_HOOK": owed["id"]}
    for command in owed["commands"]:
        observer.stage(f"Running {command}")
        ending = supervise.run(supervise.Command(supervise.shell(command), workspace.root, env), supervision)
        if ending.exit_code is None:
            return f"`{command}` did not end within `hook_timeout` ({clock.span(owed['timeout'])})."
        if ending.exit_code:
            said = markup.one_line(ending.last_words().rpartition("\n")[2]).rstrip(".")
            return f"`{command}` exited with {ending.exit_code}{f': {said}' if said else ''}."
    return None
