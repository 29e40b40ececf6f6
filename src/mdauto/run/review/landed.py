"""What a promoted or accepted run did to pages, apart from whatever else its commit has come to hold."""

import json
import posixpath
from typing import Any, NamedTuple

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.vocabulary import Decision
from mdauto.workspace.git import commits, objects
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing import own_edits
from mdauto.workspace.record import outputs
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import UNNAMED, Receipt
from mdauto.workspace.workspace import Workspace


class Landed(NamedTuple):
    commit: str
    pages: list[PageChange]
    draft_lines: list[bytes]  # a person's uncommitted lines that it removed
    elsewhere: list[str]  # the pages whose change stayed uncommitted, on another machine


def landed_changes(workspace: Workspace, receipt: Receipt) -> Landed:
    """Return a run's own changes, or raise AutoError if they cannot be told from other changes."""
    repo, commit, record = workspace.repo, receipt.commit or "", receipt.to_json()
    if accepted := workspace.history.decisions(receipt.run).get(Decision.ACCEPTED):
        commit, record = accepted, _acceptance(repo, accepted, receipt)
    if commits.is_shallow_edge(repo, commit):
        raise AutoError(f"This clone lacks the pages from before {receipt.run}.", "Run `git fetch --unshallow`.")
    kept = own_edits.read(workspace.journal.folder(receipt.run))
    drafts = {page.path: page for page in kept.uncommitted} if kept else {}
    pages = commits.changes_in(repo, commit, record.get("changed", []))
    is_whole = commits.is_ours(repo, commit) or own_edits.digest_of(pages) == record.get("edits")
    pages = [page for page in pages if page.path not in drafts]
    if not is_whole:
        pages = _own_parts(receipt, pages, kept)
    here = {*drafts, UNNAMED} if drafts else set()
    elsewhere = [path for path in record.get("uncommitted", []) if path not in here]
    return Landed(commit, [*pages, *drafts.values()], kept.draft_lines if kept else [], elsewhere)


def _acceptance(repo: Repository, commit: str, receipt: Receipt) -> dict[str, Any]:
    """Return the record of a run's acceptance. It is found by the run's id, since its name may have changed."""
    beside = objects.tree_entries(repo.git, commit, [repo.full(posixpath.dirname(receipt.output or ""))], "-r")
    paths = [repo.relative(path) for path in beside if outputs.decision_in(path) == Decision.ACCEPTED]
    for content in commits.files_at(repo, commit, paths).values():
        if (record := dict(json.loads(content)))["run"] == receipt.run:
            return record
    raise AutoError(f"The commit {commit[:12]} has no record of the acceptance of {receipt.run}.")


def _own_parts(receipt: Receipt, in_commit: list[PageChange], kept: own_edits.OwnEdits | None) -> list[PageChange]:
    message = f"The commit of {receipt.run} was amended or squashed, so its changes cannot be told from the others'"
    if kept is None:
        raise AutoError(f"{message}.", "Do this on the machine that landed it, or edit the pages by hand.")
    by_path, parts = {page.path: page for page in in_commit}, []
    for path in kept.lines.keys() - {page.path for page in kept.uncommitted}:
        part = own_edits.own_part(by_path[path], *kept.added_and_removed(path)) if path in by_path else None
        if part is None:
            raise AutoError(f"{message} in {markup.spelt(path)}.", "Edit the pages by hand.")
        parts.append(part)
    return sorted(parts)
