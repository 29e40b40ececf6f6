"""Which renames hold on the branch, and carrying what this machine keeps for an automation over to today's name."""

import math
import posixpath
from datetime import datetime
from pathlib import Path

from mdauto.contract.renaming import renamed
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.db import run_index, runs, slugs
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.runs import Kind, Order
from mdauto.workspace.db.scheduling import APPROVALS
from mdauto.workspace.git import objects
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.record.renames import Rename


def catch_up(
    repo: Repository, database: Database, local: Path, head: str | None, recorded: list[Rename], deleted: list[Rename]
) -> None:
    """Bring the database and the local files into line with the branch's renames. It needs a transaction."""
    met = [*(Rename(*each) for each in run_index.RENAMES_MET.get(database) or ()), *deleted, *recorded]
    known = sorted({each[:3]: each for each in met}.values(), key=lambda each: each[:3])
    run_index.RENAMES_MET.set(database, [list(each) for each in known])
    listed = objects.tree_entries(repo.git, head, [f"{repo.full(FOLDER)}/"])
    contracts = {posixpath.basename(path).removesuffix(".md") for path in listed}
    renames = _in_force(known, recorded, contracts, slugs.last_used(database))
    slugs.assign_runs(database, renames)
    if back := _ways_back(database, renames, contracts):
        slugs.assign_runs(database, renames := [*renames, *back])
    _follow(database, local, renames)


def _in_force(known: list[Rename], recorded: list[Rename], contracts: set[str], used: dict[str, float]) -> list[Rename]:
    """Return the recorded renames, and those whose record `git revert` has taken though runs have used the name."""
    renames = list[Rename]()
    for rename in reversed(known):
        has_run_since = used.get(rename.new, 0) > datetime.fromisoformat(rename.until).timestamp()
        is_as_renamed = rename.new in contracts and rename.old not in contracts and rename.old in used
        if rename in recorded or has_run_since or is_as_renamed:
            renames.insert(0, rename)
            used[rename.old] = math.inf
    return renames


def _ways_back(database: Database, renames: list[Rename], contracts: set[str]) -> list[Rename]:
    """Return the renames that lead runs back to a contract which has one of its earlier names again."""
    back = list[Rename]()
    for name in sorted({rename.new for rename in renames} - contracts):
        newest = runs.select(database, [Kind.ON_BRANCH], {"slug": name}, Order.STARTED, 1)
        way, first = _way_back([*renames, *back], name, contracts), (back or renames)[-1].order + 1
        if newest and way and not runs.ids(database, [Kind.ON_BRANCH], {"slug": way[-1].old}, 1):
            back += [each.undone(order, newest[0].started) for order, each in enumerate(way, first)]
    return back


def _way_back(renames: list[Rename], name: str, contracts: set[str]) -> list[Rename]:
    """Return the renames, newest first, that lie between a name and the last earlier one that has a contract."""
    way = []
    for rename in reversed(renames):
        if rename.new == name:
            way.append(rename)
            if (name := rename.old) in contracts:
                return way
    return []


def _follow(database: Database, local: Path, renames: list[Rename]) -> None:
    followed = [Rename(*each) for each in run_index.RENAMES.get(database) or ()]
    lost = [each.undone(each.order, each.until) for each in reversed(followed) if each not in renames]
    for rename in (*lost, *(each for each in renames if each not in followed)):
        _move(database, local, rename.old, rename.new, rename.triggers)
    run_index.RENAMES.set(database, [list(each) for each in renames])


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
