"""What a worker needs to know of its clone. These start git, so the worker calls them in a child."""

from datetime import datetime
from pathlib import Path

from mdauto.workspace.db.runs import Kind
from mdauto.workspace.workspace import Workspace


def runtimes(root: Path) -> dict[str, str | None]:
    """Return each automation's runtime, by slug."""
    return {contract.slug: contract.runtime for contract in Workspace(root).catalog.valid()}


def has_been_tried(root: Path, slug: str, slot: str) -> bool:
    history = Workspace(root).history
    return bool(history.anywhere(Kind.ATTEMPTED, slug=slug, slot_from=datetime.fromisoformat(slot), limit=1))
