"""The runs that have not landed. An entry always holds what should land if its process died now."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mdauto import damage, files, locks
from mdauto.contract.model import Contract
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import VERSION

# In a run's folder.
REFUSED_PATCH = "refused.diff"
STEPS = "steps.jsonl"
GIVEN = "given.json"  # its context, where the run cannot change it
EVIDENCE = "evidence.json"  # its claims, with their passages
EXPOSURE = "exposure.json"  # until it has landed, if it was shown private text
_WAS_EXPOSED = "was-exposed"  # from then on


def load_outcome(file: Path, kind: damage.Kind) -> Outcome | None:
    """Return a stored outcome. None if there is none, or it was damaged."""

    def parse(data: Any) -> Outcome:
        if data["receipt"].get("version", VERSION) > VERSION:
            raise damage.Newer(file)
        outcome = damage.record(Outcome, data, Outcome.from_json)
        Contract.from_data(outcome.contract)
        if outcome.receipt.run != file.stem or not outcome.receipt.finished_at.tzinfo:
            raise ValueError("not this run's receipt")
        return outcome

    return damage.load(file, kind, parse)


class Journal:
    """The entries, locks and folders of the runs on this machine."""

    def __init__(self, local: Path) -> None:
        self._entries = local / "journal"
        self._slugs = local / "running"
        self.transcripts = local / "runs"
        self._slug_of: dict[str, str] = {}  # by run; it never changes

    def file(self, run: str) -> Path:
        return self._entries / f"{run}.json"

    def folder(self, run: str) -> Path:
        """Return where a run's transcript and local patches are kept."""
        return self.transcripts / run

    def claim(self, run: str, timeout: float = 0) -> locks.Lock | None:
        """Become the process that is responsible for a run."""
        return locks.attempt(self.folder(run) / "owner", timeout)

    def is_claimed(self, run: str) -> bool:
        return locks.is_held(self.folder(run) / "owner")

    def ran_here(self, run: str) -> bool:
        """Return whether a run is this machine's. Another's gets a folder here too, once a person decides on it."""
        return (self.folder(run) / "owner").exists()

    def drop_exposure(self, run: str) -> None:
        """Forget the private text that a run was shown, but not that there was some."""
        if (exposure := self.folder(run) / EXPOSURE).exists():
            (self.folder(run) / _WAS_EXPOSED).touch()
            exposure.unlink()

    def was_exposed(self, run: str) -> bool:
        """Return whether a run was shown private text, which its steps and local patches may then quote."""
        return any((self.folder(run) / name).exists() for name in (EXPOSURE, _WAS_EXPOSED))

    def slug_lock(self, slug: str) -> Path:
        return self._slugs / slug

    def write(self, outcome: Outcome) -> None:
        files.save_json(self.file(outcome.receipt.run), outcome.to_json())

    def read(self, run: str) -> Outcome | None:
        if outcome := load_outcome(self.file(run), damage.Kind.JOURNAL):
            self._slug_of[run] = outcome.receipt.slug
        return outcome

    def drop(self, run: str) -> None:
        self.file(run).unlink(missing_ok=True)

    def ids(self) -> list[str]:
        """Return the ids of the runs that have not landed, oldest first."""
        return self._oldest_first(self._listed())

    def _listed(self) -> list[str]:
        names = os.listdir(self._entries) if self._entries.is_dir() else []
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def _oldest_first(self, runs: Iterable[str]) -> list[str]:
        written = {run: files.status(self.file(run)) for run in runs}
        return [run for _, run in sorted((found.st_mtime_ns, run) for run, found in written.items() if found)]

    def find(self, prefix: str) -> str | None:
        found = [run for run in self.ids() if prefix and run.startswith(prefix)]
        return found[0] if len(found) == 1 else None

    def outcomes(self, *, but: str | None = None) -> list[Outcome]:
        return [outcome for run in self.ids() if run != but and (outcome := self.read(run))]

    def outcomes_of(self, slug: str) -> list[Outcome]:
        """Return one automation's outcomes. Those that are known to be another's are not read again."""
        runs = self._oldest_first(run for run in self._listed() if self._slug_of.get(run, slug) == slug)
        return [outcome for outcome in map(self.read, runs) if outcome and outcome.receipt.slug == slug]

    def ask_to_stop(self, run: str) -> None:
        (self.folder(run) / "stop").touch()

    def is_asked_to_stop(self, run: str) -> bool:
        return (self.folder(run) / "stop").exists()
