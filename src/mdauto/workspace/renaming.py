"""Carrying what this machine keeps for an automation over to its new name, and back if the branch loses the rename."""

import posixpath
from pathlib import Path

from mdauto.contract.renaming import renamed
from mdauto.workspace.db import run_index, slugs
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.scheduling import APPROVALS
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.record.renames import Rename


def follow(database: Database, local: Path, renames: list[Rename]) -> None:
    """Bring the database and the local files into line with these renames. It needs a transaction."""
    followed = [Rename(*each) for each in run_index.RENAMES.get(database) or ()]
    for lost in reversed([each for each in followed if each not in renames]):
        _move(database, local, lost.new, lost.old, {new: old for old, new in lost.triggers.items()})
    for rename in (each for each in renames if each not in followed):
        _move(database, local, rename.old, rename.new, rename.triggers)
    run_index.RENAMES.set(database, [list(each) for each in renames])
    slugs.assign_runs(database, renames)


def _move(database: Database, local: Path, old: str, new: str, triggers: dict[str, str]) -> None:
    slugs.move(database, old, new, triggers)
    _rename_in_approvals(database, old, new)
    for name in ("sources/{}.json", "cursors/{}"):
        source, target = (local / name.format(slug) for slug in (old, new))
        if source.exists() and not target.exists():
            source.rename(target)


def _rename_in_approvals(database: Database, old: str, new: str) -> None:
    """Rename it in the texts that were approved. So an approval holds only if a pull has changed nothing but that."""
    for slug, approval in APPROVALS.all(database).items():
        subject = approval["subject"]
        path = next(iter(subject), None)  # the contract comes first
        if path and digest(subject[path][1].encode(errors="replace")) == subject[path][0]:
            text = renamed(subject.pop(path)[1], old, new)
            approval["subject"] = {f"{posixpath.dirname(path)}/{slug}.md": [digest(text.encode()), text], **subject}
            APPROVALS.set(database, approval, slug)
