"""The Python API."""

import builtins
from os import PathLike
from pathlib import Path
from typing import Any

from mdauto import health
from mdauto.authoring import listing
from mdauto.errors import AutoError
from mdauto.health.audit import audit
from mdauto.run import pipeline
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review import queries
from mdauto.workspace import workspace
from mdauto.workspace.landing import lander
from mdauto.workspace.record.receipt import Receipt

__all__ = ["AutoError", "Receipt", "Workspace", "open_workspace"]


class Workspace:
    """Each call sees the files as they are then. A refusal raises AutoError."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def _now(self) -> workspace.Workspace:
        return workspace.Workspace.find(self.root)

    def list(self) -> list[dict[str, Any]]:
        """The automations, as `auto list --json` gives them."""
        return listing.automations(self._now())

    def run(
        self, slug: str, *, agent: str | None = None, dry_run: bool = False, test: bool = False, key: str | None = None
    ) -> Receipt:
        """As `auto run`. A run that fails is a receipt too, not an exception."""
        request = RunRequest(slug, agent, dry_run, test, key, because="Because a program started it.")
        opened = self._now()
        try:
            receipt = pipeline.carry_out(opened, request, Observer())
        finally:
            lander.wait_until_unlocked()
        if not (dry_run or test):
            health.send_notifications(opened, Observer())
        return receipt

    def audit(self) -> dict[str, Any]:
        """As `auto audit --json` gives it."""
        return audit(self._now()).to_json()

    def history(self, slug: str | None = None, *, limit: int | None = None) -> builtins.list[Receipt]:
        """Newest first, skips included."""
        return queries.runs(self._now(), slug, limit)


def open_workspace(path: str | PathLike[str] = ".") -> Workspace:
    """The workspace that holds this folder."""
    return Workspace(workspace.Workspace.find(Path(path)).root)
