"""Where a workspace keeps things, and what its settings say."""

import os
import posixpath
from functools import cached_property
from pathlib import Path
from typing import Any

from mdauto import files
from mdauto.contract.model import Contract
from mdauto.contract.settings import Project, Settings
from mdauto.errors import AutoError
from mdauto.workspace.catalog import FOLDER, SETTINGS, Catalog
from mdauto.workspace.db.database import Database
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.history import History
from mdauto.workspace.journal import Journal
from mdauto.workspace.record import state
from mdauto.workspace.record.receipt import digest

ORIGIN = ".auto/origin"
CONFINED = "AUTO_SANDBOX"  # the variable that names the mechanism around a confined command


class Workspace:
    """One command's view of a workspace: the settings are read once."""

    def __init__(self, root: Path) -> None:
        self.repo = Repository.around(root)
        self.root = self.repo.root
        self.local = self.repo.local
        if self.repo.prefix:
            self.local = self.local / "workspaces" / digest(self.repo.prefix.encode(errors="replace"))[:12]
        self.database = Database(self.local / "local.db")
        self.catalog = Catalog(self.root, self.database, lambda: self.runtimes)
        self.history = History(self.repo, self.database, self.local)
        self.journal = Journal(self.local)

    @classmethod
    def find(cls, start: Path) -> "Workspace":
        """Return the workspace that holds a folder."""
        start = start.resolve()
        if not start.is_dir():
            raise AutoError(f"{start} is not a folder.")
        for folder in (start, *start.parents):
            topic_in_a_wiki = folder.name == "wiki" and (folder.parent / FOLDER).is_dir()
            if (folder / FOLDER).is_dir() and not topic_in_a_wiki:
                return cls(folder)
            if (folder / ".git").exists():
                break
        fix = "Run `auto init` to make a workspace here, or name one with `auto -C DIR`."
        raise AutoError(f"There is no {FOLDER}/ folder in {start}, or above it in a git repository.", fix)

    def real(self) -> "Workspace":
        """Return the workspace that this scratch checkout was made from, or this one if it is no checkout."""
        if os.environ.get(CONFINED):
            raise AutoError("The sandbox keeps a run from the real workspace.", "Give this command outside the run.")
        origin = files.read_regular(self.root / ORIGIN, 4096)
        return Workspace.find(Path(os.fsdecode(origin))) if origin else self

    @cached_property
    def settings(self) -> Settings:
        return self.catalog.settings()

    @cached_property
    def zone_name(self) -> str | None:
        """The zone in which times are shown. Broken settings must not hide the history, so then it is the machine's."""
        try:
            return self.settings.timezone
        except AutoError:
            return None

    @property
    def wiki(self) -> str:
        return self.settings.wiki.rstrip("/") or "."

    def in_wiki(self, name: str) -> str:
        return posixpath.normpath(f"{self.wiki}/{name}")

    @cached_property
    def index_path(self) -> str:
        return self.settings.index or self._existing_or_first("index.md", "_index.md")

    @cached_property
    def log_path(self) -> str:
        return self.settings.log or self._existing_or_first("log.md")

    @property
    def ledgers(self) -> tuple[str, str, str]:
        if self.index_path == self.log_path or state.PATH in (self.index_path, self.log_path):
            raise AutoError(f"{SETTINGS}: the index, the log and {state.PATH} must be three files.")
        return state.PATH, self.log_path, self.index_path

    def _existing_or_first(self, *names: str) -> str:
        """Return the first of these files that the wiki has, as it is spelt: a twin by case breaks clones on a Mac.."""
        folder = self.root / self.wiki
        present = sorted(file.name for file in folder.glob("[_iIlL]*.[mM][dD]")) if folder.is_dir() else []
        spelt = {name.lower(): name for name in present}
        return self.in_wiki(next((spelt[name] for name in names if name in spelt), names[0]))

    def project_of(self, contract: Contract) -> Project:
        return self.settings.projects.get(contract.project or "", Project())

    def asks_for_review(self, contract: Contract) -> str | None:
        """Return where `approval: ask` is set for this contract. The strictest place decides."""
        places = {
            "its contract": contract.approval,
            f"the project {contract.project}": self.project_of(contract).approval,
            SETTINGS: self.settings.approval,
        }
        return next((place for place, approval in places.items() if approval == "ask"), None)

    @cached_property
    def runtimes(self) -> list[str]:
        """The groups that this machine belongs to."""
        named = os.environ.get("AUTO_RUNTIME") or self.repo.config.get("auto.runtime", "")
        return named.lower().replace(",", " ").split()

    def may_run(self, contract: Contract) -> bool:
        """Return whether the contract's `runtime` lets this machine run it unattended."""
        return contract.runtime is None or contract.runtime in self.runtimes

    @property
    def has_audience(self) -> bool:
        """Whether anybody has asked to be notified."""
        return bool(self.settings.notify) or any(contract.notify for contract in self.catalog.valid())

    def reread(self) -> None:
        """Forget the settings, which a sync may have changed."""
        for cached in ("settings", "zone_name", "index_path", "log_path"):
            vars(self).pop(cached, None)

    def check_state(self) -> None:
        """Raise AutoError if state.json is damaged, since then nothing can land."""
        self.state()

    def state(self) -> dict[str, Any]:
        return state.parse(files.read(self.root / state.PATH))
