"""One attempt to land: plan the three versions of each file, then move the index, the branch and the files."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mdauto.errors import AutoError
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import GitError, nul_separated
from mdauto.workspace.git.objects import Entry
from mdauto.workspace.git.repository import Head, Repository
from mdauto.workspace.landing import edits, intent_log
from mdauto.workspace.landing.edits import Busy, Proposal
from mdauto.workspace.landing.intent_log import Intent
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.landing.working import WorkingFiles

Compose = Callable[[Versions], Proposal]


class BranchMoved(Exception):
    """Someone committed or switched branch while we planned. Nothing has changed, so plan again."""


class Landed(NamedTuple):
    commit: str | None  # None if there was nothing to commit
    parent: str | None


def ready_head(repo: Repository, branch: str | None, base_commit: str | None) -> Head:
    """Return HEAD, if a run that started on `branch` may land there now."""
    if operation := repo.operation():
        raise Busy(f"The repository is in the middle of {operation}.", "Finish or abort it.")
    head = repo.head()
    if head.branch is None:
        raise Busy("HEAD is detached.", "Check out a branch.")
    if branch not in (None, head.branch):
        assert branch
        # A branch that was renamed, or merged and deleted, lives on in the current one.
        lives_on = not repo.has_ref(branch) and (base_commit is None or repo.is_ancestor(base_commit, "HEAD"))
        if not lives_on:
            name = branch.removeprefix("refs/heads/")
            raise Busy(f"The run started on the branch {name}.", f"Check out {name} again.")
    return head


class Transaction:
    """One attempt to land a commit. It needs the landing lock and git's index lock."""

    def __init__(self, repo: Repository, head: Head, working: WorkingFiles) -> None:
        self._repo = repo
        self._head = head
        self._working = working
        self._versions = Versions(repo, head.commit, to_replace=True)
        self._committed: dict[str, Entry | None] = {}
        self._staged_before: dict[str, Entry | None] = {}
        self._staged_after: dict[str, Entry | None] = {}
        self._tags: dict[str, str] = {}
        self._on_disk: dict[str, str | None] = {}
        self._contents: dict[str, bytes | None] = {}

    def execute(self, compose: Compose, journal_file: Path | None) -> Landed:
        """Land what `compose` proposes. Raises BranchMoved if that must be planned again."""
        repo, head = self._repo, self._head
        proposal = compose(self._versions)
        grouped, on_disk = edits.by_path(proposal.edits), edits.for_working(proposal.edits)
        removals = {edit.path: edit for edit in proposal.edits if isinstance(edit, edits.Removal)}
        self._versions.load(path for path in grouped if path not in removals)
        for path, path_edits in grouped.items():
            if path in removals:
                self._plan_removal(removals[path])
            else:
                self._plan(path, path_edits, proposal.fast_forward)
        moves = proposal.fast_forward and proposal.fast_forward.commit != head.commit
        if not (self._committed or moves):
            self._land_without_commit(edits.by_path(on_disk))
            return Landed(None, head.commit)

        next_index = intent_log.copy_index(repo).start("update-index", "-z", "--index-info")
        next_index.send(intent_log.index_input(repo, self._staged_after))
        try:
            commit = self._commit(proposal)
        finally:
            next_index.output()
        intent_log.restore_tags(repo, self._tags, self._staged_after)
        record = Intent(
            *(repo.prefix, str(head.branch), commit, self._committed, self._staged_before, self._staged_after),
            edits.to_json(edit for edit in on_disk if edit.path in self._on_disk),
            str(journal_file.relative_to(repo.git_dir)) if journal_file else None,
            self._tags,
            self._on_disk,
        )
        intent_log.save(repo, record)
        self._move_index_and_branch(commit, proposal)
        intent_log.finish(repo, record, self._working)
        return Landed(commit, head.commit)

    def _commit(self, proposal: Proposal) -> str:
        """Write all that the landing needs, but put none of it in place."""
        if proposal.fast_forward:
            self._prepare_files()
            self._store_blobs()
            return proposal.fast_forward.commit
        git, blobs = self._repo.git, self._versions.new_blobs.values()
        return objects.write_commit(
            git, self._head.commit, proposal.message, self._committed, blobs, meanwhile=self._prepare_files
        )

    def _store_blobs(self) -> None:
        for blob in self._versions.new_blobs.values():
            self._repo.git.run("hash-object", "-w", "--stdin", stdin=blob)

    def _plan(self, path: str, path_edits: list[edits.Edit], fast_forward: edits.FastForward | None) -> None:
        file, full = self._versions[path], self._repo.full(path)
        if file.blocked:
            raise AutoError(f"{path} cannot be written: it {file.blocked}.", "Make it a plain file in a plain folder.")
        committed = (
            fast_forward.entries[path] if fast_forward else self._versions.entry_after(path, file.committed, path_edits)
        )
        # `git add --intent-to-add` stages an empty file, which stands for none.
        is_unstaged = file.staged is file.committed or (file.committed.entry is None and file.staged.content == b"")
        staged = committed if is_unstaged else self._versions.entry_after(path, file.staged, path_edits)
        if committed != file.committed.entry:
            self._committed[full] = committed
        if staged != file.staged.entry:
            self._staged_before[full], self._staged_after[full] = file.staged.entry, staged
        if file.tag != "H":
            self._tags[full] = file.tag
        if file.tag in ("S", "s") and not (self._repo.root / path).exists():
            return  # outside a sparse checkout
        content = edits.apply_all(edits.for_working(path_edits), file.working)
        self._on_disk[path] = None if content is None else objects.blob_id(content, self._repo.object_format)
        self._contents[path] = content

    def _plan_removal(self, removal: edits.Removal) -> None:
        path, full = removal.path, self._repo.full(removal.path)
        self._committed[full] = self._staged_after[full] = None
        self._staged_before[full] = Entry(*removal.entry)
        if removal.tag != "H":
            self._tags[full] = removal.tag
        if (self._repo.root / path).exists():  # else it is outside a sparse checkout
            self._working.require_writable(path)
            self._on_disk[path] = None

    def _prepare_files(self) -> None:
        for path, content in self._contents.items():
            self._working.prepare(path, self._versions[path].working, content)

    def _land_without_commit(self, grouped: dict[str, list[edits.Edit]]) -> None:
        """Update the staged and working versions where HEAD is right already."""
        self._prepare_files()
        if self._staged_after:
            self._store_blobs()
            staged = intent_log.index_input(self._repo, self._staged_after)
            intent_log.copy_index(self._repo).run("update-index", "-z", "--index-info", stdin=staged)
            intent_log.restore_tags(self._repo, self._tags, self._staged_after)
            intent_log.install_index(self._repo)
        for path in self._on_disk:
            self._working.update(path, grouped[path])

    def _move_index_and_branch(self, commit: str, proposal: Proposal) -> None:
        """Install the next index while the branch is locked, and then move the branch.

        The other way round, a `git commit` that had read the old index would silently revert the run.
        """
        repo, head = self._repo, self._head
        subject, checkout = (
            proposal.message.partition("\n")[0],
            proposal.fast_forward and proposal.fast_forward.checkout,
        )
        git = repo.git.using(GIT_COMMITTER_NAME="mdauto", GIT_COMMITTER_EMAIL=objects.COMMITTER_EMAIL)
        update = git.start("update-ref", "-m", subject, "--stdin", own_session=True)
        try:
            update.send(
                f"start\nupdate {head.branch} {commit} {head.commit or '0' * len(commit)}\nprepare\n".encode(),
                more=True,
            )
            if not update.says(b"prepare: ok\n"):
                update.output()
            if repo.head().branch != head.branch:
                raise BranchMoved("HEAD was switched")
            if checkout:
                from mdauto.workspace.landing.checking_out import check_out  # only a sync needs it

                check_out(repo, self._working.swaps, str(head.commit), checkout)
            if self._staged_after or checkout:
                intent_log.install_index(repo)
        except GitError as error:
            raise BranchMoved(error.message) from None
        except BaseException:
            update.process.communicate()  # the end of its input makes git let go of the branch
            raise
        update.output(b"commit\n")

    def refresh_index(self) -> None:
        """Give the new entries their files' times, so that plumbing such as `git diff-files` sees them as clean."""
        present = [path for path, entry in self._staged_after.items() if entry and path not in self._tags]
        if present:
            refresh = ("add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul")
            intent_log.copy_index(self._repo).using("core.preloadIndex=false").run(
                *refresh, stdin=nul_separated(present)
            )
            intent_log.install_index(self._repo)
