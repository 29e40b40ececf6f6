"""The outcomes of runs that have landed here and not on the remote, kept so that each can land again."""

from pathlib import Path

from mdauto import damage, files
from mdauto.workspace.journal import load_outcome
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.workspace import Workspace


def _file(workspace: Workspace, run: str) -> Path:
    return workspace.local / "outbox" / f"{run}.json"


def keep(workspace: Workspace, outcome: Outcome) -> None:
    files.save_json(_file(workspace, outcome.receipt.run), outcome.to_json())


def read(workspace: Workspace, run: str) -> Outcome | None:
    return load_outcome(_file(workspace, run), damage.Kind.OUTBOX)


def drop(workspace: Workspace, run: str) -> None:
    _file(workspace, run).unlink(missing_ok=True)


def runs(workspace: Workspace) -> list[str]:
    return sorted(file.stem for file in (workspace.local / "outbox").glob("*.json"))


def outcomes(workspace: Workspace) -> list[Outcome]:
    return [outcome for run in runs(workspace) if (outcome := read(workspace, run))]
