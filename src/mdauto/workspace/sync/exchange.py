"""One sync: fetch, push what is ours, and bring in the rest."""

import random
import time
from dataclasses import dataclass, field

from mdauto import locks
from mdauto.backoff import Backoff
from mdauto.errors import AutoError
from mdauto.workspace.db import sync
from mdauto.workspace.landing import lander
from mdauto.workspace.landing.transaction import ready_head
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.sync import claims, joining, outbox
from mdauto.workspace.sync.remote import Offline, Remote, SyncError
from mdauto.workspace.sync.replay import LandAgain, Replay, Replayed
from mdauto.workspace.sync.unpushed import Unpushed
from mdauto.workspace.workspace import Workspace

_MAX_RACES = 30


class _NotPushed(Exception):
    def __init__(self, complaint: str, onto: str) -> None:
        self.complaint, self.onto = complaint, onto


@dataclass
class Synced:
    remote: str
    received: int = 0  # commits
    pushed: int = 0
    kept: int = 0  # commits that stay here until the person pushes
    landed_again: list[Receipt] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    behind: str | None = None  # why the remote's commits could not be brought in


class Exchange:
    """One sync with the remote."""

    def __init__(self, workspace: Workspace, remote: Remote, land_again: LandAgain) -> None:
        self._workspace, self._repo, self._remote, self._land_again = workspace, workspace.repo, remote, land_again
        self._publishes_all = bool(workspace.settings.sync and workspace.settings.sync.publish == "all")
        self._synced, self._tip = Synced(str(remote)), ""

    def execute(self) -> Synced:
        """Fetch, push and bring in, or raise AutoError if our commits could not go out."""
        lander.recover(self._repo)
        self._fetch()
        refusal = self._race()
        if refusal and self._publishes_all:  # a hook's objection to a person's commit must not stall our runs
            self._publishes_all = False
            self._race()
        if outbox.runs(self._workspace):
            self._empty_the_outbox()
        if refusal:
            raise refusal
        claims.tidy(self._workspace, self._remote)
        return self._synced

    def _race(self) -> SyncError | None:
        """Try until a push wins. Returns the refusal of one that had no rival."""
        for lost in range(_MAX_RACES):
            try:
                # No run lands meanwhile, so that all of ours have gone out when the branch is replaced.
                with lander.take_turn(self._repo) as turn:
                    self._round(turn)
                return None
            except _NotPushed as failure:
                time.sleep(random.uniform(0, Backoff(first=0.02, longest=2).wait(lost + 1)))
                self._fetch()
                if self._tip == failure.onto:
                    return self._remote.refusal("push", failure.complaint)
            finally:
                self._workspace.history.refresh()
        raise Offline(f"Other machines moved {self._remote} first, {_MAX_RACES} times in a row.", "Try again.")

    def _fetch(self) -> None:
        repo, remote = self._repo, self._remote
        # A person's own fetch or push moves the tracking branch, so either may be the later one.
        seen = (sync.TIPS.get(self._workspace.database, str(remote)), remote.tip())
        tip = remote.fetch()
        # What was purged from the remote must not come back with a merge, as if it were ours.
        for before in dict.fromkeys(each for each in seen if each not in (None, tip)):
            if (had := repo.merge_base(before, "HEAD")) and not repo.is_ancestor(had, tip):
                self._remember(before)
                fix = f"Take it up by hand, as with `git rebase --onto {remote} {had[:12]}`."
                raise SyncError(f"The history of {remote} was rewritten, so nothing is synced.", fix)
        self._remember(tip)

    def _remember(self, tip: str) -> None:
        self._tip = tip
        sync.TIPS.set(self._workspace.database, tip, str(self._remote))

    def _round(self, turn: locks.Lock) -> None:
        workspace, repo, synced, tip = self._workspace, self._repo, self._synced, self._tip
        head = self._head()
        synced.kept, synced.behind = 0, None
        if head == tip:
            return
        shared = head and repo.merge_base(head, tip)
        if not (head and shared):
            fix = f"Clone it afresh, or run `git pull {self._remote.name} {self._remote.branch}`."
            raise SyncError(f"This branch has no commit in common with {self._remote}.", fix)
        workspace.history.refresh(head)
        unpushed = Unpushed(workspace, head, tip)
        if shared == tip and self._publishes_all:
            self._push(head)
            return
        theirs = workspace.history.add_elsewhere(tip, head) if shared != tip else []
        replayed = Replay(workspace, unpushed, tip, theirs, self._land_again).execute()
        if replayed.tip != tip:
            self._push(replayed.tip)
        for run in {*unpushed.runs_in(replayed.done_with), *(run.run for run in replayed.runs)}:
            outbox.drop(workspace, run)
        synced.landed_again += replayed.runs
        kept = sum(oid not in replayed.done_with and not each.is_our_merge for oid, each in unpushed.commits.items())
        synced.kept = kept
        if replayed.tip not in (shared, head) or replayed.dropped:
            if not self._bring_in(replayed, turn):
                return
            synced.received += self._count(tip, head)
        if self._publishes_all and kept:
            self._push(str(self._head()))
            synced.kept = 0

    def _head(self) -> str | None:
        """Return the synced branch's commit, or raise Busy if a person has checked out another since the sync began."""
        return ready_head(self._repo, f"refs/heads/{self._remote.branch}", None).commit

    def _push(self, commit: str) -> None:
        if complaint := self._remote.push(commit):
            raise _NotPushed(complaint, self._tip)
        self._synced.pushed += self._count(commit, self._tip)
        self._remember(commit)

    def _count(self, commit: str, since: str) -> int:
        return int(self._repo.git.line("rev-list", "--count", commit, f"^{since}", "--"))

    def _bring_in(self, replayed: Replayed, turn: locks.Lock) -> bool:
        try:
            joining.bring_in(self._workspace, self._remote, replayed, turn)
        except AutoError as error:
            self._synced.behind = str(error)
            return False
        self._workspace.reread()
        self._synced.dropped += replayed.dropped
        return True

    def _empty_the_outbox(self) -> None:
        """Drop the runs that the remote has, whoever pushed them, and those that the branch has lost."""
        workspace = self._workspace
        with lander.take_turn(self._repo):  # a landing puts its run in the outbox before it is on the branch
            if self._repo.operation() or self._repo.head().branch != f"refs/heads/{self._remote.branch}":
                return
            workspace.history.refresh()
            for run in outbox.runs(workspace):
                found = workspace.history.landed(run=run)
                if (
                    self._repo.is_ancestor(str(found[0].commit), self._tip)
                    if found
                    else run not in workspace.journal.ids()
                ):
                    outbox.drop(workspace, run)
