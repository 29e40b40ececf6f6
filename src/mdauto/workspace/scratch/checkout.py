"""One scratch checkout. The runner looks at it through a git directory that the run cannot see."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from mdauto import files
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import NO_FSMONITOR, Call, GitError
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import outputs
from mdauto.workspace.scratch import disposable_git
from mdauto.workspace.scratch.layout import Layout
from mdauto.workspace.scratch.snapshot import Snapshot, copy_file

RUN_FOLDER = ".auto"
_CONFIG = (
    *("core.sparseCheckout=true", "core.sparseCheckoutCone=true", "index.sparse=true", "core.bare=false"),
    *("sparse.expectFilesOutsideOfPatterns=true", NO_FSMONITOR, "core.splitIndex=false"),
    *("core.untrackedCache=false", "core.ignoreStat=false", "core.checkStat=default", "core.trustctime=true"),
    *("core.logAllRefUpdates=false", "index.skipHash=true", "core.fsync=none", "checkout.workers=0"),
)
# On two cores, git's threads would starve the process that works beside it.
_BESIDE_US = ["core.preloadIndex=false"] if (os.cpu_count() or 1) <= 2 else []
Signature = list[int] | None


class Checkout:
    """A scratch checkout: its files, and the runner's own git directory for them."""

    def __init__(self, repo: Repository, tree: Path, git_dir: Path) -> None:
        self.repo = repo
        self.tree = tree
        self.root = tree / repo.prefix
        self.git_dir = git_dir
        self.name = git_dir.name
        self.meanwhile: Callable[[], object] = lambda: None  # work to do while git looks for what was touched
        self.laid: dict[str, Signature] = {}  # what was put over the commit, as it then looked
        self.submodules: list[str] = []
        self.untracked: set[str] = set()  # as `touched` last found
        self._git = repo.git.using(*_CONFIG, folder=tree, GIT_DIR=git_dir, GIT_WORK_TREE=tree)
        self._resetting: tuple[str | None, Call] | None = None  # the commit that git is resetting it to

    @property
    def is_new(self) -> bool:
        return not (self.git_dir / "index").exists() or not self.tree.exists()

    def wipe(self) -> None:
        self.abandon_reset()
        files.remove(self.git_dir)
        files.remove(self.tree)

    def show(self, snapshot: Snapshot, branch: str | None, only: Callable[[str], bool] = lambda _: True) -> None:
        """Make this the snapshot, with nothing left from before. `only` chooses among its drafts."""
        try:
            self._reset(snapshot.commit, snapshot.layout, branch)
        except (GitError, OSError):  # an earlier run may have left anything at all
            self.wipe()
            self._reset(snapshot.commit, snapshot.layout, branch)
        drafts = {path: exists for path, exists in snapshot.drafts.items() if only(path)}
        for path in sorted(drafts, key=drafts.__getitem__):
            self.lay(path, snapshot.copy_of(path) if drafts[path] else None)

    def begin_reset(self, commit: str | None, layout: Layout, *, is_ahead: bool = False) -> Call:
        """Have git start on the slow part of `show`, unless it has for this commit."""
        if self._resetting and self._resetting[0] == commit:
            return self._resetting[1]
        self.abandon_reset()
        if self.is_new or self.tree.is_symlink() or files.obstacle(self.tree, self.repo.full(RUN_FOLDER)):
            self._create()
        for unseen_by_git in (self.root / outputs.FOLDER, self.root / RUN_FOLDER):
            files.remove(unseen_by_git)
        with suppress(FileNotFoundError):
            (self.tree / ".git").rename(files.draft_beside(self.tree / ".git"))  # where `clean` deletes it
        (self.git_dir / "HEAD").write_text(f"{commit}\n" if commit else "ref: refs/heads/auto/unborn\n")
        if (self.repo.common_dir / "reftable").is_dir():  # then git reads HEAD from here, and `reset` sets it
            files.remove(self.git_dir / "reftable")
            (self.git_dir / "reftable").mkdir()
        (self.git_dir / "info/sparse-checkout").write_bytes(layout.sparse_patterns())
        # Cleaning comes first, or a `.gitattributes` left behind would decide how pages are written.
        git = self._git.using(*_BESIDE_US) if is_ahead else self._git
        call = git.start_in_turn(("clean", "-ffdxq"), ("reset", "--hard", "--quiet", *filter(None, [commit])))
        self._resetting = commit, call
        return call

    def abandon_reset(self) -> None:
        """Wait until git has let go of the checkout."""
        if self._resetting:
            self._resetting[1].process.communicate()
            self._resetting = None

    def _reset(self, commit: str | None, layout: Layout, branch: str | None) -> None:
        self.laid = {}
        resetting = self.begin_reset(commit, layout)
        listing = disposable_git.list_refs(self.repo)
        folders = objects.tree_entries(self.repo.git, commit, layout.folders, "-r", "-d")
        autocrlf, refs = self.repo.config.get("core.autocrlf", ""), listing.output()
        self._resetting = None
        resetting.output()
        disposable_git.build(self.repo, self.tree, self.git_dir, commit, branch, refs, autocrlf)
        self.submodules = [name for name, entry in folders.items() if entry.mode == objects.SUBMODULE]
        for name in folders:
            with suppress(FileNotFoundError):
                if (mode := os.lstat(f"{self.tree}/{name}").st_mode) & 0o700 != 0o700:
                    os.chmod(self.tree / name, mode | 0o700)
            if os.path.lexists(f"{self.tree}/{name}/.git"):
                files.remove(self.tree / name / ".git")
        for name in self.submodules:
            files.remove(self.tree / name)
            (self.tree / name).mkdir(parents=True)
        self.root.mkdir(parents=True, exist_ok=True)

    def _create(self) -> None:
        self.wipe()
        self.tree.mkdir(mode=0o700, parents=True)
        (self.git_dir / "info").mkdir(parents=True)
        (self.git_dir / "commondir").write_bytes(bytes(self.repo.common_dir) + b"\n")
        for folder in {self.repo.git_dir, self.repo.common_dir}:
            if (folder / "git-crypt").is_dir() and not (self.git_dir / "git-crypt").exists():
                (self.git_dir / "git-crypt").symlink_to(folder / "git-crypt")

    def file(self, path: str) -> Path:
        return self.tree / self.repo.full(path)

    def lay(self, path: str, source: Path | bytes | None) -> None:
        """Put a file over the commit, or take one away, as part of what the run starts from."""
        self.write(path, source)
        self.laid[path] = self._signature(path)

    def write(self, path: str, source: Path | bytes | None) -> None:
        """Write or remove a file, whatever is in its way."""
        target = self.file(path)
        if in_the_way := files.obstacle(self.tree, self.repo.full(path)):
            if source is None:
                return
            files.remove(self.tree / in_the_way)
        files.remove(target)
        if isinstance(source, bytes):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source)
        elif source:
            copy_file(source, target)

    def _signature(self, path: str) -> Signature:
        found = files.status(self.file(path))
        return [found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino] if found else None

    def take_outputs(self, to: Path) -> list[str]:
        """Move what was written under outputs/ out of git's way, which would otherwise read every old output."""
        folder = self.root / outputs.FOLDER
        if not folder.is_dir() or folder.is_symlink() or files.obstacle(self.tree, self.repo.full(outputs.FOLDER)):
            return []
        written = self._differing(f"{outputs.FOLDER}/{name}" for name in files.walk(folder))
        for path in filter(lambda path: files.is_regular(self.file(path)), written):
            (to / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.file(path), to / path)
        files.remove(folder)
        self.laid = {path: seen for path, seen in self.laid.items() if not path.startswith(f"{outputs.FOLDER}/")}
        return written

    def touched(self) -> list[str]:
        """Return the paths that may differ from what `show` left.

        A folder that git does not look into ends in a slash.
        """
        flags = ("--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames")
        status = self._git.start("status", *flags, "--ignore-submodules=all")
        self.meanwhile()
        records = status.records()
        self.untracked = {self.repo.relative(record[3:]) for record in records if record[0] in "?!"}
        listed = {record[3:] for record in records}
        listed.update(f"{folder}/{name}" for folder in self.submodules for name in files.walk(self.tree / folder))
        paths = set(map(self.repo.relative, listed))
        return [path for path in self._differing(paths | set(self.laid)) if not path.startswith(f"{RUN_FOLDER}/")]

    def _differing(self, paths: Iterable[str]) -> list[str]:
        return sorted(path for path in paths if path not in self.laid or self.laid[path] != self._signature(path))
