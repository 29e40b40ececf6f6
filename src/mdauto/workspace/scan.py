"""Finding the receipts and decisions that commits have added."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from mdauto import limits
from mdauto.workspace.git import objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import outputs, trailers
from mdauto.workspace.record.receipt import DecisionRecord, Receipt, parse_output


class _Added(NamedTuple):
    commit: str
    path: str
    oid: str
    lands_again: bool


def records_in(repo: Repository, *revisions: str) -> tuple[Iterator[Receipt | DecisionRecord], set[str]]:
    """Return the records that commits added, oldest first, and those commits that land an earlier one again.

    An output that was pruned since is still found in the commit that added it.
    """
    added = _added_files(repo, revisions)
    return _records(repo, added), {file.commit for file in added if file.lands_again}


def _records(repo: Repository, added: list[_Added]) -> Iterator[Receipt | DecisionRecord]:
    conversions = Conversions(repo, [file.path for file in added])
    for start in range(0, len(added), 200):
        batch = {file: file.oid for file in added[start : start + 200]}
        blobs = objects.read_blobs(repo.git, batch.values(), limits.PAGE_BYTES)
        heads = {oid: blob[: limits.RECEIPT_BYTES] for oid, blob in blobs}
        for file in batch:
            content = conversions.readable(file.path, file.oid, heads.get(file.oid, b""))
            if record := parse(file.path, content, file.commit):
                yield record


def parse(path: str, content: bytes, commit: str | None) -> Receipt | DecisionRecord | None:
    """Return the receipt or decision in a file under outputs/, if it is one."""
    if decision := outputs.decision_in(path):
        try:
            return DecisionRecord(str(json.loads(content)["run"]), decision, commit or "")
        except (ValueError, LookupError, TypeError):
            return None
    parsed = parse_output(content)
    if parsed is None or parsed[0].slug != path.split("/")[2]:
        return None
    parsed[0].output, parsed[0].commit = path, commit
    return parsed[0]


def could_be_record(path: str) -> bool:
    return bool(re.fullmatch(r"outputs/[\d-]+/[\w-]+/[\w-]+(\.md|\.\w+\.json)", path, re.ASCII))


def _added_files(repo: Repository, revisions: tuple[str, ...]) -> list[_Added]:
    flags = ("-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=A")
    shown = f"--format=%H%(trailers:key={trailers.REPLACES},keyonly,separator=)"
    order = ("--reverse", "--date-order", "--full-history")
    git = repo.git.using("log.follow=false", "log.showRoot=true")
    records = iter(git.records("log", *flags, shown, *order, *revisions, "--", repo.full(outputs.FOLDER)))
    added, commit = [], ""
    for record in records:
        if not record.lstrip("\n").startswith(":"):
            commit = record
        elif could_be_record(path := repo.relative(next(records))):
            added.append(
                _Added(commit.removesuffix(trailers.REPLACES), path, record.split(" ")[3], trailers.REPLACES in commit)
            )
    return added
