"""`auto watch`: a scheduler in the foreground, which also checks contracts as they are saved."""

import os
import subprocess
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import watchfiles

from mdauto import clock, files
from mdauto.contract.targets import is_glob
from mdauto.contract.triggers import triggers_of
from mdauto.errors import AutoError
from mdauto.events import pending
from mdauto.integrations.process.signals import Interruption
from mdauto.run import subcommand
from mdauto.run.request import Observer
from mdauto.run.validate import validate
from mdauto.scheduling import approval
from mdauto.workspace.catalog import FOLDER, SETTINGS
from mdauto.workspace.db import events
from mdauto.workspace.workspace import Workspace


def watch(root: Path, observer: Observer) -> None:
    """Tick every minute and on each event, until a signal comes. The runs under way then end as interrupted."""
    started: list[subprocess.Popen[bytes]] = []
    workspace, interruption, ticked = Workspace(root), Interruption(), None
    news: object = None
    observer.tell(f"Watching {root}. It ticks every minute, and acts on events at once; Ctrl-C ends it.")
    with interruption.catching_signals():
        try:
            for saved in _saves(workspace):
                if interruption.by_signal:
                    break
                if saved:
                    _validate_saved(Workspace(root), saved, observer)
                started = [child for child in started if child.poll() is None]
                earlier, news = news, events.change_marker(workspace.database)
                if (minute := clock.now().timestamp() // 60) != ticked:
                    ticked = minute
                    started.append(subcommand.start(workspace.root, ["tick", "--via", "watch", "--in-background"]))
                elif (saved or news != earlier) and pending.rules_among(workspace.catalog.valid()):
                    started.append(subcommand.start(workspace.root, ["tick", "--in-background"]))
        finally:
            for child in started:
                child.terminate()
            for child in started:
                child.wait()


def _saves(workspace: Workspace) -> Iterator[set[str]]:
    """Yield the workspace paths that were saved, and an empty set every half second."""
    root, settings = workspace.root, files.read(workspace.root / SETTINGS)
    while True:
        folders = _watched_folders(workspace)
        # A burst is over once nothing has been written for `step` milliseconds, so a long copy is not read half way.
        for changes in watchfiles.watch(*folders, step=300, debounce=30_000, rust_timeout=500, yield_on_timeout=True):
            earlier, settings = settings, files.read(root / SETTINGS)
            saved = {os.path.relpath(path, root) for _, path in changes} | (
                {SETTINGS} if settings != earlier else set()
            )
            now = _watched_folders(workspace)
            yield saved | {os.path.relpath(folder, root) for folder in now - folders}
            if now != folders:
                break


def _watched_folders(workspace: Workspace) -> set[Path]:
    """Return the folder of the contracts, and those that file triggers name.

    The whole workspace will not do: its outputs/ alone may have more folders than the system lets one watch.
    """
    globs = [glob for rule in workspace.catalog.valid() for trigger in triggers_of(rule) for glob in trigger.globs]
    starts = [workspace.root.joinpath(*takewhile(lambda part: not is_glob(part), Path(glob).parts)) for glob in globs]
    folders = [start.parent if start.is_file() else start for start in starts]
    return {workspace.root / FOLDER, *(folder for folder in folders if folder.is_dir())}


def _validate_saved(workspace: Workspace, saved: set[str], observer: Observer) -> None:
    slugs = [slug for slug in workspace.catalog.slugs() if f"{FOLDER}/{slug}.md" in saved]
    if not slugs and SETTINGS not in saved:
        return
    try:
        problems = validate(workspace, slugs).problems
        for problem in problems:
            observer.warn(str(problem))
        for slug in [] if problems else slugs:
            armed = approval.status_of(workspace, workspace.catalog.contract(slug)).allows
            observer.tell(f"{FOLDER}/{slug}.md is valid." + ("" if armed else f" `auto approve {slug}` arms it."))
        if SETTINGS in saved and not problems:
            observer.tell(f"{SETTINGS} is valid.")
    except (AutoError, OSError) as error:  # the file may be gone again
        observer.warn(str(error))
