"""A held run that one side of a merge has reverted, and the other has accepted. The acceptance stands."""

import posixpath
from collections.abc import Iterator

from mdauto import markup
from mdauto.vocabulary import Decision
from mdauto.workspace import scan
from mdauto.workspace.git import commits, objects
from mdauto.workspace.landing.edits import Edit, LogEntry, Merge, Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, trailers
from mdauto.workspace.sync.trees import Trees
from mdauto.workspace.sync.unpushed import MERGE
from mdauto.workspace.workspace import Workspace


def restored(workspace: Workspace, merge: str, ours: str, theirs: str) -> str:
    """Return the merge, or a commit on it that brings back the files and log entry of each such run.

    It is a commit of its own, since the history is read from the changes of ordinary commits.
    """
    found = dict([*_lost(workspace, merge, ours, theirs), *_lost(workspace, merge, theirs, ours)])
    if not found:
        return merge
    subject = f"Keep {markup.some(list(found))}: reverted on one machine, and accepted on another"
    edits = [edit for its in found.values() for edit in its]
    versions = Versions(workspace.repo, merge, on_disk=False)
    return versions.commit_aside(Proposal(f"{subject}\n\n{trailers.UPKEEP}: {MERGE}\n", edits))


def _lost(workspace: Workspace, merge: str, side: str, other: str) -> Iterator[tuple[str, list[Edit]]]:
    """Yield each run that only `side` has accepted and whose output the merge lacks, with the edits that restore it."""
    repo, trees, log_path = workspace.repo, Trees(workspace), workspace.log_path
    gone = [repo.relative(path) for path, (_, new) in objects.differences(repo.git, side, merge).items() if not new]
    records = filter(scan.could_be_record, gone)
    acceptances = {repo.full(outputs.decision_path(path, Decision.ACCEPTED)): path for path in records}
    for acceptance in trees.entries(merge, acceptances).keys() - trees.entries(other, acceptances).keys():
        output = acceptances[acceptance]
        read = commits.files_at(repo, side, [output, log_path])
        if record := scan.parse(output, read[output], None):
            lost = commits.files_at(repo, side, [path for path in gone if _is_of(path, output, record.run)])
            entry = log.entries_by_run(read.get(log_path, b"")).get(record.run)
            edits: list[Edit] = [Merge(path, None, content) for path, content in lost.items()]
            yield record.run, [*edits, LogEntry(log_path, entry)] if entry else edits


def _is_of(path: str, output: str, run: str) -> bool:
    """Return whether a file is a run's output, lies beside it under the same stem, or has the run's id in its name."""
    return path.startswith(outputs.beside(output, ".")) or run in posixpath.basename(path)
