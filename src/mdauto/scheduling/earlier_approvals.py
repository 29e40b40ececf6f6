"""Carrying over an approval that release 0.1.0 stored, which covered other files than one does now."""

import os
import time
from datetime import datetime, timedelta

from mdauto import text
from mdauto.contract.model import Contract
from mdauto.workspace.catalog import SETTINGS
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.db.scheduling import APPROVALS, Approval, Subject
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_PROVING_STARTS_WITHIN = timedelta(minutes=5)


def carried_over(workspace: Workspace, contract: Contract, granted: Approval, current: Subject) -> Approval:
    """Return the approval without the files that are not loaded, and with the loaded ones that are as they were then.

    It is stored once it covers all, so that later changes are told by digest.
    """
    since = datetime.fromisoformat(granted["schedule"]["since"])  # the last approval was no earlier
    subject = {
        path: entry
        for path, entry in granted["subject"].items()
        if path in current or path == SETTINGS or not os.path.lexists(workspace.root / path)
    }
    for path in current.keys() - subject.keys() - {SETTINGS, contract.path}:
        if _is_untouched(workspace, path, since) or current[path][0] == _proved(workspace, contract, path, since):
            subject[path] = current[path]
    carried = granted | {"subject": subject}
    if subject.keys() == current.keys() and all(subject[path][0] == current[path][0] for path in current):
        with workspace.database.transaction():
            if APPROVALS.get(workspace.database, contract.slug) == granted:
                APPROVALS.set(workspace.database, carried | {"follows_loads": True}, contract.slug)
    return carried


def _is_untouched(workspace: Workspace, path: str, since: datetime) -> bool:
    """Return whether a file is older than the approval, by the time that no copy or archive can set back."""
    file = workspace.root / path
    return max(file.stat().st_ctime, file.lstat().st_ctime) < since.timestamp() <= time.time()


def _proved(workspace: Workspace, contract: Contract, path: str, since: datetime) -> str | None:
    """Return a file's digest in the commit of the approval's proving run."""
    runs = workspace.history.anywhere(Kind.COMMITTED, slug=contract.slug, started_from=since)
    proofs = [run for run in runs if run.test and run.started_at - since < _PROVING_STARTS_WITHIN]
    if not (contract.is_script and proofs):
        return None
    commit, repo = min(proofs, key=lambda run: run.started_at).commit, workspace.repo
    content = repo.git.run("cat-file", "blob", f"{commit}:{repo.full(path)}", ok=(0, 128))
    return digest(text.to_lf(content)) if content else None
