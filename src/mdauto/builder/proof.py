"""Proofs: the record, on this machine, of how an automation's files were tested, bound to their digests."""

from collections.abc import Mapping
from typing import Any

from mdauto import files, text
from mdauto.workspace import programs
from mdauto.workspace.db.proofs import PROOFS, StoredProof
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

Proof = dict[str, Any]  # a StoredProof, with `changed` (paths) and `current` (whether there is none)
_MAX_PROOFS = 5  # a repair's proof waits beside the build's until the repair is accepted


def digests(contents: Mapping[str, bytes]) -> dict[str, str]:
    """Return the digest of each file, whatever its line ends."""
    return {path: digest(text.to_lf(content)) for path, content in contents.items()}


def record(workspace: Workspace, slug: str, proof: StoredProof) -> None:
    """Store a proof in place of any with its id, and drop the oldest beyond the limit."""
    with workspace.database.transaction():
        others = [each for each in load_all(workspace, slug) if each["id"] != proof["id"]]
        PROOFS.set(workspace.database, [proof, *others][:_MAX_PROOFS], slug)


def load_all(workspace: Workspace, slug: str) -> list[StoredProof]:
    """Return an automation's proofs, newest first."""
    return PROOFS.get(workspace.database, slug) or []


def of(workspace: Workspace, slug: str) -> Proof | None:
    """Return the proof of the files as they are, or else the one with the fewest changed files."""
    scripts = programs.executed_by(workspace.root, workspace.catalog.contract(slug).commands)

    def compared(proof: StoredProof) -> Proof:
        now = digests({path: files.read(workspace.root / path) or b"" for path in {*proof["files"], *scripts}})
        changed = sorted(path for path in now if now[path] != proof["files"].get(path))
        return {**proof, "changed": changed, "current": not changed}

    return min(map(compared, load_all(workspace, slug)), key=lambda proof: len(proof["changed"]), default=None)
