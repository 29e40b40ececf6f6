"""What a rename changes in the record, and completing one that a person made by taking another back with git."""

from collections.abc import Iterator
from contextlib import suppress

from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git import commits
from mdauto.workspace.landing import lander
from mdauto.workspace.landing.edits import Edit, Merge, Proposal, RenamedState, StateKeys
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import state, taken, trailers
from mdauto.workspace.record.renames import Rename, name_now
from mdauto.workspace.workspace import Workspace


def carrying_over(versions: Versions, rename: Rename) -> Iterator[Edit]:
    """Yield the edits that put an automation's state and taken items under its new name."""
    folder, target = taken.folder_of(rename.old), taken.folder_of(rename.new)
    yield RenamedState(state.PATH, rename.old, rename.new)
    for path, content in commits.files_in(versions.repo, versions.commit, folder).items():
        yield from (Merge(path, content, None), Merge(target + path.removeprefix(folder), None, content))


def record(workspace: Workspace, unrecorded: list[Rename]) -> None:
    """Commit the records of these renames, with all that is still under a name that no run has any more."""
    history = workspace.history

    def compose(versions: Versions) -> tuple[Proposal, None]:
        edits: list[Edit] = [Merge(rename.path, None, rename.to_bytes()) for rename in unrecorded]
        for rename in unrecorded:
            if not history.last(rename.old):
                today = rename._replace(
                    new=name_now([each for each in unrecorded if each.order > rename.order], rename.new)
                )
                edits += [*carrying_over(versions, today), *_lost_keys(workspace, versions, today)]
        subject = f"Record that the automation {unrecorded[-1].old} is called {unrecorded[-1].new}"
        return Proposal(f"{subject}\n\n{trailers.UPKEEP}: rename\n", edits), None

    lander.land(workspace.repo, compose)


def _lost_keys(workspace: Workspace, versions: Versions, rename: Rename) -> list[Edit]:
    """Return the edit that brings the last run's keys back, if whoever resolved the revert chose the older ones."""
    last = workspace.history.last(rename.new, Kind.NOT_TEST)
    if last and last.run.encode() not in (versions[state.PATH].committed.content or b""):
        for content in commits.versions_of(workspace.repo, state.PATH):
            with suppress(state.DamagedState):
                if (keys := state.keys_of(state.parse(content), rename.old))["last_run_id"] == last.run:
                    return [StateKeys(state.PATH, {rename.new: keys})]
    return []
