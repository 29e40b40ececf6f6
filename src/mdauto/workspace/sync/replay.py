"""Landing our unpushed commits again, on the remote's tip. Nothing of a person's goes with them."""

from collections.abc import Callable
from typing import NamedTuple

from mdauto import text
from mdauto.errors import AutoError
from mdauto.vocabulary import Decision, Status
from mdauto.workspace.git import objects
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing.edits import Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, trailers
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.sync import outbox
from mdauto.workspace.sync.remote import SyncError
from mdauto.workspace.sync.trees import Trees
from mdauto.workspace.sync.unpushed import Commit, Unpushed
from mdauto.workspace.workspace import Workspace

LandAgain = Callable[[Outcome, Versions, list[Receipt]], tuple[Proposal, Receipt]]


class _Duplicate(Conflict):
    """An accepted run has turned out to repeat another machine's."""


class Replayed(NamedTuple):
    tip: str
    done_with: set[str]  # our commits that need not stay on the branch
    runs: list[Receipt]
    dropped: list[str]  # a sentence for each commit that no longer applies
    to_revert: list[Commit]  # those of them that must stay on the branch


class Replay:
    """Lands our unpushed commits again on the remote's tip, without a checkout."""

    def __init__(
        self, workspace: Workspace, unpushed: Unpushed, tip: str, theirs: list[Receipt], land_again: LandAgain
    ) -> None:
        """`theirs` are the runs that the remote has and this branch lacks, among them ours as they landed again."""
        self._workspace, self._repo, self._trees = workspace, workspace.repo, Trees(workspace)
        self._unpushed, self._tip, self._land_again = unpushed, tip, land_again
        self._there = {run.run: run for run in theirs}
        ours = {run.run for run in workspace.history.landed(runs=self._there)} if theirs else set()
        self._theirs = [run for run in theirs if run.run not in ours]
        self._landed_again: list[Receipt] = []
        self._persons = {oid for oid, commit in unpushed.commits.items() if not commit.trailer}

    def execute(self) -> Replayed:
        unpushed, dropped, to_revert = self._unpushed, [], []
        done_with, buried = unpushed.replaced(), unpushed.behind(self._persons)
        to_send, waiting = unpushed.to_send(), self._waiting_runs()
        for commit in unpushed.commits.values():
            if commit.oid in done_with:
                continue
            if commit.trailer in (None, trailers.RUN):
                # A run that was amended or squashed goes out too, but its commit stays the person's.
                for outcome in waiting.get(commit.oid, ()):
                    self._run(commit, outcome)
                if commit.trailer and (commit.oid in waiting or commit.value in self._there):
                    done_with.add(commit.oid)
                continue
            if commit not in to_send:
                continue
            try:
                done_with |= {commit.oid} if self._other(commit) else set()
            except Conflict as conflict:
                stays = commit.oid in buried or self._builds_on_a_persons(commit) or self._has_a_persons_edits(commit)
                if stays and not isinstance(conflict, _Duplicate):
                    continue
                if stays:
                    to_revert.append(commit)
                else:
                    done_with.add(commit.oid)
                where = f" `git show {commit.oid[:12]}` still has its lines, and any that you typed." * stays
                dropped.append(f"“{commit.message.splitlines()[0]}” was taken back: on the remote, {conflict}.{where}")
        return Replayed(self._tip, done_with, self._landed_again, dropped, to_revert)

    def _waiting_runs(self) -> dict[str | None, list[Outcome]]:
        """Return the outcomes that the branch holds and the remote lacks, oldest first, by the commit that holds them.

        A run that landed before `sync` was set, or in another workspace, has none.
        """
        workspace, waiting = self._workspace, dict[str | None, list[Outcome]]()
        outcomes = {
            each.receipt.run: each for each in outbox.outcomes(workspace) if each.receipt.run not in self._there
        }
        for run in reversed(workspace.history.landed(runs=outcomes)):
            waiting.setdefault(run.commit, []).append(outcomes[run.run])
        return waiting

    def _goes_as_it_is(self, commit: Commit) -> bool:
        if follows := commit.parents == [self._tip]:
            self._tip = commit.oid
        return follows

    def _run(self, commit: Commit, outcome: Outcome) -> None:
        # A person may have dropped the commit that it began on, which its patch would quote.
        is_discreet = outcome.receipt.status != Status.HELD or self._repo.is_ancestor(
            str(outcome.base_commit), self._tip
        )
        if is_discreet and commit.trailer and self._goes_as_it_is(commit):
            return
        versions = Versions(self._repo, self._tip, on_disk=False)
        self._hide_unpublished_pages(outcome, versions)
        try:
            proposal, receipt = self._land_again(outcome, versions, self._theirs)
            message = _replacing(commit, proposal.message) if commit.trailer else proposal.message
            self._tip = versions.commit_aside(proposal._replace(message=message))
        except (AutoError, Conflict) as error:
            cause, fix = (error.message, error.fix) if isinstance(error, AutoError) else (f"{error}.", "")
            fix = f"Mend it in a fresh clone, and push. {fix}".strip()
            raise SyncError(f"The run {outcome.receipt.run} cannot land on the remote's tip: {cause}", fix) from None
        self._there[receipt.run] = receipt
        self._landed_again.append(receipt)

    def _hide_unpublished_pages(self, outcome: Outcome, at_tip: Versions) -> None:
        """Mark as private each page that the remote lacks as the run found it, since a patch quotes its pages.."""
        shared = outcome.base_commit and self._repo.merge_base(outcome.base_commit, self._tip)
        published = (at_tip, Versions(self._repo, shared, on_disk=False))
        for versions in published:
            versions.load(page.path for page in outcome.pages)
        for number, page in enumerate(outcome.pages):
            known = [text.to_lf(versions[page.path].committed.content or b"") for versions in published]
            if page.base and text.to_lf(page.base) not in known:
                outcome.pages[number] = page._replace(private=True)

    def _other(self, commit: Commit) -> bool:
        """Land a decision or upkeep again by what it changed, and return whether that was done. Raises Conflict."""
        if self._goes_as_it_is(commit):
            return True
        changes = objects.differences(self._repo.git, commit.parents[0], commit.oid)
        if not all(path.startswith(self._repo.prefix) for path in changes):
            return False
        if commit.trailer == trailers.UPKEEP:
            if self._persons & self._unpushed.behind(commit.parents):  # it may describe their unpublished files
                return False
        elif not self._follow_the_run(str(commit.value), changes):
            return False
        if commit.trailer == trailers.DECISION:
            self._trees.require_sources(changes, self._tip)
        self._tip = self._trees.applied(changes, self._tip, _replacing(commit, commit.message))
        return True

    def _follow_the_run(self, run: str, changes: dict[str, objects.Difference]) -> bool:
        """Put a decision's file beside the output as the remote has it. False if the remote lacks the run."""
        here = self._workspace.history.find(run)
        there = self._there.get(run, here)
        file, decision = next((path, made) for path in changes if (made := outputs.decision_in(path)))
        output = self._repo.full(there.output or "")
        found = self._trees.entries(self._tip, [output, *(outputs.decision_path(output, each) for each in Decision)])
        if output not in found:
            if decision == Decision.ACCEPTED and self._repo.is_ancestor(str(here.commit), self._tip):
                raise Conflict(f"the run {run}", "has been reverted")
            return False
        there_already = set(map(outputs.decision_in, found))
        # Where two machines have decided differently, the acceptance counts, and it alone can be undone.
        by_rank = (Decision.UNDONE, Decision.ACCEPTED, Decision.REJECTED)
        earlier = next((each for each in by_rank if each in there_already), None)
        if earlier and (earlier, decision) != (Decision.ACCEPTED, Decision.UNDONE):
            raise Conflict(f"the run {run}", f"has been {earlier} already")
        if there.status != here.status:
            raise Conflict(f"the run {run}", f"is {there.verdict}")
        if here.decision == Decision.ACCEPTED and there.duplicate_of and not here.duplicate_of:
            raise _Duplicate(f"the run {run}", f"repeats the run {there.duplicate_of}, so it is held again")
        changes[outputs.decision_path(output, decision)] = changes.pop(file)
        log_path = self._workspace.log_path
        before, after = changes.get(path := self._repo.full(log_path), (None, None))
        if there.output != here.output and before and after:
            lines = [log.output_line(each, log_path) for each in (here, there)]
            changes[path] = (
                self._trees.with_replaced(path, before, *lines),
                self._trees.with_replaced(path, after, *lines),
            )
        return True

    def _has_a_persons_edits(self, commit: Commit) -> bool:
        """Return whether a commit is an acceptance with lines that a person typed, which makes it theirs to push."""
        decisions = self._workspace.history.decision_records(str(commit.value))
        return any(each.commit == commit.oid and each.remarks.edited for each in decisions)

    def _builds_on_a_persons(self, commit: Commit) -> bool:
        """Return whether a commit changes pages that a person's unpushed commit changed.

        It then goes out when they push.
        """
        git, earlier = self._repo.git, self._persons & self._unpushed.behind(commit.parents)
        if not earlier:
            return False
        pages = objects.differences(git, commit.parents[0], commit.oid).keys() - self._trees.ledgers.keys()
        touching = (git.line("rev-list", commit.oid, f"^{self._tip}", "--", *some) for some in objects.batches(pages))
        return any(earlier.intersection(found.split()) for found in touching)


def _replacing(commit: Commit, message: str) -> str:
    return f"{message.rstrip()}\n{trailers.REPLACES}: {commit.oid}\n"
