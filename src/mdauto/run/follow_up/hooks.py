"""`after_wiki_change`: commands for the real checkout. They stay enqueued until they succeed."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from mdauto import clock, files, locks, markup
from mdauto.integrations.masking import Mask
from mdauto.integrations.process import supervise
from mdauto.run.request import Observer
from mdauto.workspace import programs
from mdauto.workspace.db.follow_ups import HOOKS
from mdauto.workspace.landing import lander
from mdauto.workspace.record.outcome import HookJob
from mdauto.workspace.workspace import Workspace

_KEY = "owed"  # one entry stands for all landings since the hooks last ran
_QMD = ("qmd update", "qmd embed")


def planned(workspace: Workspace) -> HookJob | None:
    """Return the hooks to run if a page changes.

    They are fixed when a run starts, so that a later tick never runs a command that nobody has approved.
    """
    commands = _commands(workspace)
    if not commands:
        return None
    digest = programs.digest_of(workspace.root, commands)
    return {"commands": list(commands), "timeout": workspace.settings.hook_timeout, "programs": digest}


def _commands(workspace: Workspace) -> Sequence[str]:
    if (commands := workspace.settings.after_wiki_change) is not None:
        return commands
    return _QMD if shutil.which("qmd") and _qmd_indexes(workspace.root, workspace.root / workspace.wiki) else ()


def _qmd_indexes(root: Path, wiki: Path) -> bool:
    """Return whether the settings that qmd uses in the workspace list the wiki.

    With no collection qmd succeeds at doing nothing, so its exit says nothing.
    """
    import yaml

    nearby = (folder / ".qmd" / name for folder in (root, *root.parents) for name in ("index.yaml", "index.yml"))
    local = next(filter(os.path.exists, nearby), None)
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "qmd")
    try:
        file = local or Path(os.environ.get("QMD_CONFIG_DIR") or usual, "index.yml")
        collections = yaml.safe_load(files.read(file) or b"")["collections"].values()
        folders = [(root / Path(collection["path"]).expanduser()).resolve() for collection in collections]
        # `qmd update` runs these commands, and a file that a pull can bring has nobody's approval.
        if local and any(collection.get("update") for collection in collections):
            return False
    except (yaml.YAMLError, OSError, LookupError, TypeError, AttributeError):
        return False
    return any(wiki.is_relative_to(folder) or folder.is_relative_to(wiki) for folder in folders)


def enqueue(workspace: Workspace, job: HookJob | None) -> None:
    if job:
        HOOKS.enqueue(workspace.database, _KEY, job | {"id": os.urandom(6).hex()})


def run_due(workspace: Workspace, observer: Observer) -> None:
    """Run the enqueued hooks. One process at a time does this, and takes over what others enqueue meanwhile."""
    database, tried = workspace.database, None
    while (queued := HOOKS.all(database).get(_KEY)) and queued.job["id"] != tried and queued.is_due:
        lock = locks.attempt(workspace.local / "hooks" / "turn")
        if lock is None:
            return
        with lock:
            tried, failure = queued.job["id"], None
            if _is_outdated(workspace, queued.job):
                observer.tell("`after_wiki_change` has changed, so it next runs when a page changes.")
            else:
                failure = _run(workspace, queued.job, observer)
            with database.transaction():
                if HOOKS.all(database).get(_KEY) != queued:
                    pass  # a later landing has enqueued them afresh
                elif failure:
                    HOOKS.postpone(database, _KEY, failure)
                else:
                    HOOKS.remove(database, _KEY)
        if failure:
            observer.warn(f"after_wiki_change: {failure} It will be tried again later.")


def _is_outdated(workspace: Workspace, job: HookJob) -> bool:
    """Return whether the hooks have been edited or removed since.

    The old are then not tried again, and the new are not yet approved.
    """
    if programs.digest_of(workspace.root, job["commands"]) != job["programs"]:
        return True
    if workspace.settings.after_wiki_change is None and not shutil.which("qmd"):
        return tuple(job["commands"]) != _QMD  # another command's PATH may have it
    return list(_commands(workspace)) != list(job["commands"])


def _run(workspace: Workspace, job: HookJob, observer: Observer) -> str | None:
    lander.wait_until_unlocked()
    supervision = supervise.Supervision(job["id"], workspace.local / "hooks" / "last", job["timeout"], Mask())
    env = {**os.environ, "AUTO_HOOK": job["id"]}
    for command in job["commands"]:
        observer.stage(f"Running {command}")
        ending = supervise.run(supervise.Command(supervise.shell(command), workspace.root, env), supervision)
        if ending.exit_code is None:
            return f"`{command}` did not end within `hook_timeout` ({clock.span(job['timeout'])})."
        if ending.exit_code:
            said = markup.one_line(ending.output_tail().rpartition("\n")[2]).rstrip(".")
            return f"`{command}` exited with {ending.exit_code}{f': {said}' if said else ''}."
    return None
