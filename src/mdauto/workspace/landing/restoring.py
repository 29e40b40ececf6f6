"""Bringing back the record of a run whose own commit was reverted, while its acceptance, and so its changes, stand."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from mdauto.errors import AutoError
from mdauto.vocabulary import Decision
from mdauto.workspace.git import commits
from mdauto.workspace.landing import lander
from mdauto.workspace.landing.edits import Edit, LogEntry, Merge, Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, taken, trailers
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def restore(workspace: Workspace) -> list[str]:
    """Commit the files and log entry of each such run again, and return a sentence for each."""
    said = []
    for run in workspace.history.accepted_and_reverted():
        with suppress(AutoError):  # git is busy, or has collected the run's commit
            if _restore(workspace, run):
                said.append(
                    f"The run {run.run} was reverted, but its acceptance stands, so its record is back. "
                    f"`auto undo {run.run}` takes its changes out."
                )
    return said


def _restore(workspace: Workspace, run: Receipt) -> bool:
    output = run.output or ""
    if not commits.files_at(workspace.repo, "HEAD", [outputs.decision_path(output, Decision.ACCEPTED)]):
        return False

    def compose(versions: Versions) -> tuple[Proposal, None]:
        workspace.history.refresh()
        is_back = workspace.history.landed(run=run.run)  # by another process
        message = f"Keep the record of the accepted run {run.run}\n\n{trailers.UPKEEP}: restore\n"
        return Proposal(message, [] if is_back else list(_edits(workspace, versions, run))), None

    commit = lander.land(workspace.repo, compose).commit
    workspace.history.refresh()
    return commit is not None


def _edits(workspace: Workspace, versions: Versions, run: Receipt) -> Iterator[Edit]:
    output = now = run.output or ""
    folder = posixpath.dirname(output)
    if versions[output].committed.content is not None:  # a later run has taken its name
        now = f"{folder}/{outputs.free_stem(run.agent or 'agent', versions.names_in(folder))}.md"
        old, new = (outputs.decision_path(each, Decision.ACCEPTED) for each in (output, now))
        acceptance = versions[old].committed.content
        yield from (Merge(old, acceptance, None), Merge(new, None, acceptance))
    had = commits.files_in(workspace.repo, run.commit, folder)
    had |= commits.files_at(workspace.repo, run.commit, [taken.path_of(run.slug, run.date, run.run)])
    stem = outputs.beside(output, ".")
    for path, content in had.items():
        name = outputs.beside(now, ".") + path.removeprefix(stem) if path.startswith(stem) else path
        is_its_own = path.startswith(stem) or run.run in posixpath.basename(path)
        if is_its_own and not outputs.decision_in(path) and versions[name].committed.content is None:
            yield Merge(name, None, content)
    if run.run not in log.entries_by_run(versions[workspace.log_path].committed.content or b""):
        held = replace(run, output=now, decision=None)
        yield LogEntry(workspace.log_path, log.entry(held, run.slug, workspace.log_path))
