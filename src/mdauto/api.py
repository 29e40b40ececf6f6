"""The Python API."""

import builtins
import json
import signal
import subprocess
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar, cast

from mdauto import files, markup
from mdauto.authoring import listing
from mdauto.errors import AutoError, InvalidFile, Problem
from mdauto.health.audit import audit
from mdauto.health.json_types import AuditReport
from mdauto.run import subcommand
from mdauto.run.review import listing as run_lists
from mdauto.run.review import proposed, queries
from mdauto.workspace import workspace
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt

__all__ = ["AutoError", "Receipt", "Workspace", "open_workspace"]
_Json = TypeVar("_Json")


class Workspace:
    """A workspace's automations and runs. Each call sees the files as they are then, and a refusal raises AutoError."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def _now(self) -> workspace.Workspace:
        return workspace.Workspace.find(self.root)

    def list(self) -> list[listing.Automation]:
        """Return the automations, as `auto list --json` gives them."""
        return _plain(listing.automations(self._now()))

    def run(
        self, slug: str, *, agent: str | None = None, dry_run: bool = False, test: bool = False, key: str | None = None
    ) -> Receipt:
        """Do what `auto run` does, in a process of its own. A run that fails is a receipt too, not an exception.

        On Ctrl-C the run is recorded as interrupted, and KeyboardInterrupt is then raised as usual.
        """
        flags = {"--dry-run": dry_run, "--test": test, f"--agent={agent}": agent, f"--key={key}": key is not None}
        printed = _call(self.root, "run", "--json", "--from-python", *(f for f in flags if flags[f]), "--", slug)
        return Receipt.from_json(printed)

    def proposal(self, run: str) -> dict[str, bytes | None]:
        """Return each page of a held run as the run left it. None stands for one that it deletes."""
        return {page.path: page.new for page in self._proposed(run)}

    def _proposed(self, run: str) -> builtins.list[PageChange]:
        now = self._now()
        return proposed.pages_of(now, queries.find(now, run))

    def accept(
        self,
        run: str,
        *,
        only: Sequence[str] | None = None,
        edits: Mapping[str, str | bytes] | None = None,
        reason: str | None = None,
    ) -> dict[str, Any]:
        """Do what `auto accept` does. Each of `edits` is a page's whole text, in place of that in `proposal`."""
        if only is not None and not only:
            raise AutoError("No page is chosen.", "Choose one, or reject the run.")
        flags = [f"--only={path}" for path in ([only] if isinstance(only, str) else only or ())]
        if not edits:
            return self._decide("accept", run, reason, *flags)
        bases = {page.path: page.base for page in self._proposed(run)}
        pages = [
            PageChange(path, bases.get(path), text.encode() if isinstance(text, str) else text)
            for path, text in edits.items()
        ]
        with NamedTemporaryFile() as file:
            Path(file.name).write_bytes(files.to_json(pages))
            return self._decide("accept", run, reason, *flags, f"--edits-in={file.name}")

    def reject(self, run: str, *, reason: str | None = None) -> dict[str, Any]:
        """Do what `auto reject` does, and return its JSON."""
        return self._decide("reject", run, reason)

    def undo(self, run: str, *, reason: str | None = None) -> dict[str, Any]:
        """Do what `auto undo` does, and return its JSON."""
        return self._decide("undo", run, reason)

    def _decide(self, command: str, run: str, reason: str | None, *flags: str) -> dict[str, Any]:
        return _call(self.root, command, "--json", *flags, *([f"--reason={reason}"] if reason else []), "--", run)

    def audit(self) -> AuditReport:
        """Return the audit, as `auto audit --json` gives it."""
        return _plain(audit(self._now()).to_json())

    def history(
        self, slug: str | None = None, *, limit: int | None = None, grep: str | None = None
    ) -> builtins.list[Receipt]:
        """Return the runs of one automation or of all, newest first and with the skips. `grep` is a phrase to find."""
        return run_lists.runs(self._now(), slug, limit, grep=grep)

    def show(self, name: str) -> dict[str, Any]:
        """Return a run's receipt with its report and diff. `name` is its id, a slug for its latest run, or a commit."""
        now = self._now()
        found = queries.details(now, queries.resolve(now, name))._asdict()
        return dict(found.pop("receipt").to_json() | found)


def open_workspace(path: str | PathLike[str] = ".") -> Workspace:
    """Return the workspace that holds this folder."""
    return Workspace(workspace.Workspace.find(Path(path)).root)


def _plain(document: _Json) -> _Json:
    """Return the document with plain strings in place of enums, which libraries such as PyYAML refuse to write."""
    return cast(_Json, json.loads(json.dumps(document)))


def _call(root: Path, *args: str) -> dict[str, Any]:
    """Run a command in a child, and return its JSON or raise its refusal.

    Landing forks and catches signals, which is unsafe in the caller.
    """
    if any("\0" in arg for arg in args):
        raise AutoError("An argument cannot hold a NUL character.")
    # In a session of its own, so that it gets a Ctrl-C once, from here: a second would not wait for the record.
    child = subcommand.start(root, args, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
    try:
        printed, complaint = child.communicate()
    except BaseException:
        child.send_signal(signal.SIGINT)
        child.communicate()
        raise
    try:
        answer = dict(json.loads(printed))
    except ValueError:
        cause = markup.one_line(markup.decode(complaint[-500:])) or f"exit {child.returncode}"
        raise AutoError(f"The run's process ended without a result: {cause}", "See `auto history`.") from None
    if "error" not in answer:
        return answer
    if answer["problems"]:
        raise InvalidFile([Problem(**problem) for problem in answer["problems"]])
    raise AutoError(answer["error"], answer["fix"])
