"""One run under way: what its stages share."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.integrations import secrets
from mdauto.integrations.masking import Mask
from mdauto.integrations.process import environment, supervise
from mdauto.integrations.process.signals import Interruption
from mdauto.run.receipts import zone_name
from mdauto.run.request import Observer, RunRequest
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.scratch.checkout import RUN_FOLDER
from mdauto.workspace.workspace import Workspace

CONTEXT = f"{RUN_FOLDER}/context.json"
RESULT = f"{RUN_FOLDER}/result.json"
PREVIOUS = f"{RUN_FOLDER}/previous.md"
GIT_CONFIG = f"{RUN_FOLDER}/gitconfig"
TMP = f"{RUN_FOLDER}/tmp"
EVENTS = f"{RUN_FOLDER}/events.jsonl"


class Obstacle(NamedTuple):
    """Something that a run tried and was not allowed, and how to allow it. Both are sentences."""

    what: str
    fix: str


class Trial(NamedTuple):
    """How a draft that nobody has read is run: its commands see as little as an agent does."""

    env: Mapping[str, str]
    has_network: bool
    shown: Sequence[Path]
    hidden: Sequence[Path]


class Run:
    """One run under way, with what its stages share."""

    def __init__(
        self, workspace: Workspace, contract: Contract, request: RunRequest, outcome: Outcome, observer: Observer
    ):
        self.workspace = workspace
        self.contract = contract
        self.request = request
        self.outcome = outcome
        self.observer = observer
        self.receipt = outcome.receipt
        self.id = outcome.receipt.run
        self.folder = workspace.journal.folder(self.id)
        self.mask = Mask()
        self.interruption = Interruption(lambda: workspace.journal.is_asked_to_stop(self.id))
        self.allowance: float | None = None  # US dollars
        self.trial: Trial | None = None
        self.denied: list[Obstacle] = []  # by the sandbox, in the last attempt of its script or agent
        self.met_busy = False  # its last landing waited for the repository, as would any other run like it
        self._secrets: dict[str, str] = {}

    def save(self) -> None:
        self.receipt.finished = clock.stamp(clock.local_now(zone_name(self.workspace, self.contract)))
        self.receipt.summary, self.receipt.because = self.mask.data([self.receipt.summary, self.receipt.because])
        self.workspace.journal.write(self.outcome)

    def record_locally(self) -> None:
        """End a run that makes no commit: its receipt stays on this machine."""
        self.workspace.history.add_local(self.receipt)
        self.workspace.journal.drop(self.id)

    def note(self, text: str) -> None:
        """Add the runner's own words, in markdown, to the output."""
        self.outcome.notes.append(self.mask.text(text))

    def secrets(self, names: Iterable[str]) -> dict[str, str]:
        """Return the values of these secrets, and mask them from now on."""
        self._secrets |= secrets.resolve([name for name in names if name not in self._secrets])
        self.mask.add(self._secrets)
        return {name: self._secrets[name] for name in names}

    def stand_in_for_secrets(self, dummies: Mapping[str, str]) -> None:
        """Use dummy values for these secrets, whose real values are then never looked up."""
        self._secrets |= dummies

    def environment(self, tree: Path, declared: Mapping[str, str], also: Iterable[str] = ()) -> dict[str, str]:
        """Return the environment of a command that sees its checkout at `tree`."""
        root = tree / self.workspace.repo.prefix
        ours = {
            "AUTO_RUN": self.id,
            "AUTO_SLUG": self.contract.slug,
            "AUTO_DATE": self.receipt.date,
            "AUTO_CONTEXT": str(root / CONTEXT),
            "AUTO_RESULT": str(root / RESULT),
            "AUTO_PYTHON": sys.executable,
            "GIT_CONFIG_GLOBAL": str(root / GIT_CONFIG),
            "GIT_CEILING_DIRECTORIES": str(tree.parent),  # should the run delete its `.git`
        }
        return {**environment.inherited(also), "PYTHONDONTWRITEBYTECODE": "1", **declared, **ours}

    def supervision(self, label: str) -> supervise.Supervision:
        number = sum(1 for _ in self.folder.glob("*.out")) + 1
        transcript = Path(self.folder, f"{number:02}-{label}")
        return supervise.Supervision(self.id, transcript, self.contract.timeout, self.mask, self.interruption.reason)
