"""Bringing the remote's tip into this clone, beside whatever a person has not pushed or committed."""

from contextlib import suppress
from typing import NamedTuple

from mdauto import locks
from mdauto.vocabulary import Status
from mdauto.workspace import scan
from mdauto.workspace.git import commits, objects
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.git.objects import Entry
from mdauto.workspace.landing import fast_forward, lander
from mdauto.workspace.landing.edits import Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import outputs, trailers
from mdauto.workspace.record.receipt import Receipt, Record, Reverted
from mdauto.workspace.sync.remote import Remote, SyncError
from mdauto.workspace.sync.replay import Replayed
from mdauto.workspace.sync.trees import Trees
from mdauto.workspace.sync.unpushed import MERGE, Commit, Unpushed
from mdauto.workspace.workspace import Workspace


class Sides(NamedTuple):
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None


def bring_in(workspace: Workspace, remote: Remote, replayed: Replayed, turn: locks.Lock) -> None:
    """Bring the remote's tip into the branch.

    Our commits at its end give way to the remote's. A person's stay, and are merged with it.
    """
    repo, subject, tip = workspace.repo, f"Merge {remote}", replayed.tip

    def compose(versions: Versions) -> tuple[Proposal, None]:
        unpushed, target = Unpushed(workspace, str(versions.commit), tip), tip
        if kept := unpushed.without_trailing(replayed.done_with):
            try:
                for commit in reversed(replayed.to_revert):
                    kept = _reverted(workspace, commit, kept)
                    unpushed = Unpushed(workspace, kept, tip)
                target = kept if repo.is_ancestor(tip, kept) else _merge(workspace, unpushed, kept, tip, subject)
            except Conflict as conflict:
                pull = f"git pull --no-rebase {remote.name} {remote.branch}"
                fix = f"Run `auto init --merge-driver` once, then `{pull}`, and resolve it."
                raise SyncError(f"Your unpushed commits do not merge with {remote}: {conflict}.", fix) from None
        return fast_forward.proposal(versions, target, subject, Trees(workspace).ledgers), None

    lander.land(repo.seen_from(""), compose, place=lander.Place(f"refs/heads/{remote.branch}"), turn=turn)


def _reverted(workspace: Workspace, commit: Commit, onto: str) -> str:
    """Return a commit that takes one of ours back, as `git revert` would. It goes out with the person's."""
    changes = objects.differences(workspace.repo.git, commit.oid, commit.parents[0])
    message = f'Revert "{commit.message.splitlines()[0]}"\n\nThis reverts commit {commit.oid}.\n'
    return Trees(workspace).applied(changes, onto, message)


def _merge(workspace: Workspace, unpushed: Unpushed, kept: str, tip: str, subject: str) -> str:
    """Return a merge commit: the remote's tree with the person's changes.

    Our runs below their commits, or amended or squashed into them, count as the remote has them.
    """
    git, trees = workspace.repo.git, Trees(workspace)
    shared = str(workspace.repo.merge_base(kept, tip))
    replaced = unpushed.replaced(since=shared) & unpushed.behind([kept])
    ours_replaced = [commit for oid, commit in unpushed.commits.items() if oid in replaced]
    sent = {commit.oid: objects.differences(git, commit.parents[0], commit.oid) for commit in ours_replaced}
    records = list(scan.records_in(workspace.repo, tip, f"^{shared}").records)
    arriving = [record for record in records if isinstance(record, Receipt)]
    held = {run.run for run in arriving if run.status == Status.HELD}
    # Not from the history, which after an earlier merge knows these runs by the remote's commits.
    among = unpushed.behind([kept]) - replaced
    our_records = list(scan.records_in(workspace.repo, kept, f"^{shared}").records)
    sent = _rewritten_here(workspace, records, [record for record in our_records if record.commit in among]) | sent
    here = objects.differences(git, shared, kept)
    # Where the person has taken back all that a run did, the two commits do not differ.
    taken_back = {path for changes in sent.values() for path in changes} - here.keys()
    same = _files(trees.entries(kept, taken_back))
    here |= {path: (same.get(path), same.get(path)) for path in taken_back}
    there, before = trees.entries(tip, here), trees.entries(shared, here)
    landed_again = _outputs_landed_again(workspace, arriving, our_records)
    sides: dict[str, Sides] = {}
    for path, (base, ours) in here.items():
        ours_sent = {oid: changes[path] for oid, changes in sent.items() if path in changes}
        if path not in trees.ledgers and not _is_output(workspace, path):
            # A run that the remote holds leaves the page, and gives back the person's lines that it changed.
            for oid in reversed([oid for oid in ours_sent if held.intersection(unpushed.runs_in([oid]))]):
                old, new = ours_sent[oid]
                with suppress(Conflict):
                    if not workspace.repo.is_ancestor(shared, oid):  # merged by hand with lines that may be the same
                        old, new = base, trees.merged(path, old, new, base)
                with suppress(Conflict):
                    ours = trees.merged(path, new, old, ours)
                    del ours_sent[oid]
        for change in ours_sent.values() if path not in trees.ledgers else ():
            with suppress(Conflict):  # the run built on the person's lines, so its change stays with them
                base = trees.merged(path, *change, base)
        theirs = there.get(path)
        if path in landed_again and path in before:  # it took the name of an output that the person had removed
            base, ours = (before[path], None) if theirs == before[path] else (None, None)
        if base is None and (path in landed_again or (theirs and outputs.decision_in(path))):
            continue  # the same run, or decided alike on both sides
        if theirs and theirs.mode == objects.TREE and (ours is None or theirs == before.get(path)):
            theirs = None  # a folder's files are merged one by one
        sides[path] = Sides(base, ours, theirs)
    _follow_renames(workspace, sides, shared, kept, tip)
    merged = {path: entry for path, each in sides.items() if (entry := trees.merged(path, *each)) != each.theirs}
    return trees.commit(tip, f"{subject}\n\n{trailers.UPKEEP}: {MERGE}\n", merged, after=kept)


def _rewritten_here(
    workspace: Workspace, theirs: list[Record], ours: list[Record]
) -> dict[str, dict[str, objects.Difference]]:
    """Return the changes to pages of the remote's runs and decisions that we hold too, by their commits."""
    repo, found = workspace.repo, {}
    held = {(record.run, record.decision) for record in ours if not isinstance(record, Reverted)}
    for record in theirs:
        is_held = not isinstance(record, Reverted) and (record.run, record.decision) in held
        if is_held and record.commit and commits.is_ours(repo, record.commit):
            changes = objects.differences(repo.git, f"{record.commit}^", record.commit)
            found[record.commit] = {path: change for path, change in changes.items() if not _is_output(workspace, path)}
    return found


def _is_output(workspace: Workspace, path: str) -> bool:
    return path.startswith(f"{workspace.repo.full(outputs.FOLDER)}/")


def _outputs_landed_again(workspace: Workspace, theirs: list[Receipt], ours: list[Record]) -> set[str]:
    """Return the outputs, as this branch names them, of the runs that the remote has too, perhaps by another name."""
    arriving, runs = {each.run for each in theirs}, dict[str, str]()
    for record in ours:
        if isinstance(record, Receipt):
            runs[workspace.repo.full(record.output or "")] = record.run
        elif isinstance(record, Reverted) and not record.decision:
            runs = {path: run for path, run in runs.items() if run != record.run}
    return {path for path, run in runs.items() if run in arriving}


def _follow_renames(workspace: Workspace, sides: dict[str, Sides], shared: str, kept: str, tip: str) -> None:
    """Merge a file that one side has renamed, and the other has edited, under its new name."""
    torn = [path for path, each in sides.items() if each.base and each.count(None) == 1 and len(set(each)) == 3]
    if not torn:
        return
    git, trees = workspace.repo.git, Trees(workspace)
    by_us, by_them = (objects.renames(git, shared, side) for side in (kept, tip))
    for path in torn:
        base, ours, theirs = sides[path]
        if (new := by_us.get(path)) in sides and new and not sides[new].theirs:
            sides[new] = Sides(None, trees.merged(new, base, sides[new].ours, theirs), None)
            sides[path] = Sides(theirs, None, theirs)
        elif (new := by_them.get(path)) and new not in sides:
            sides[new] = Sides(base, ours, trees.entries(tip, [new])[new])
            del sides[path]


def _files(entries: dict[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in entries.items() if entry.mode != objects.TREE}
