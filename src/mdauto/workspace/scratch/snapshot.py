"""What the person sees when a run starts: HEAD, plus a copy of what they have not committed."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mdauto import files, limits
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record import outputs
from mdauto.workspace.scratch.layout import layout_of


class Snapshot:
    """A commit plus the drafts over it.

    `drafts` maps each uncommitted path to whether it exists, and those that do are copied to `folder`.
    """

    def __init__(self, repo: Repository, commit: str | None, folder: Path, drafts: dict[str, bool] | None = None):
        self.repo = repo
        self.commit = commit
        self.folder = folder
        self.layout = layout_of(repo, commit)
        self.conversions = Conversions(repo)
        self._drafts, self._listed = drafts, list[str]()
        if drafts is None:
            flags = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
            git = repo.git.using(GIT_LITERAL_PATHSPECS="0")
            self._status = git.start("status", *flags, "--ignored=matching", "--", *self.layout.pathspecs())

    @property
    def drafts(self) -> dict[str, bool]:
        if self._drafts is None:
            records = self._status.records()
            self._listed = [self.repo.relative(record[3:]) for record in records]
            self._drafts = dict(self._copy({self.repo.relative(each[3:]) for each in records if each[0] != "!"}))
        return self._drafts

    def left_out(self) -> set[str]:
        """Return the files and folders that the person may have and this lacks, such as ignored and huge ones."""
        shown = self.drafts
        return {outputs.FOLDER, *(path.removesuffix("/") for path in self._listed if not shown.get(path))}

    def put(self, path: str, content: bytes | None) -> None:
        """Show a file with this content, or as deleted, as if that were a draft."""
        self.drafts[path] = content is not None
        files.remove(self.copy_of(path))
        if content is not None:
            files.replace(self.copy_of(path), content)

    def copy_of(self, path: str) -> Path:
        return self.folder / self.repo.full(path)

    def _copy(self, paths: set[str]) -> Iterable[tuple[str, bool]]:
        ours = f"{files.cache_folder()}/" if paths else ""
        for path in sorted(paths):
            full = self.repo.full(path)
            file = self.repo.top / full
            found = None if files.obstacle(self.repo.top, full) else files.status(file)
            if path.endswith("/") or str(file).startswith(ours) or (found and found.st_size > limits.PAGE_BYTES):
                continue
            if found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
                with suppress(FileNotFoundError, PermissionError):  # such as an editor's temporary file
                    copy_file(file, self.copy_of(path))
                    yield path, True
            else:
                yield path, False

    def discard(self) -> None:
        with suppress(OSError):  # the run has its outcome by now, and `auto prune` takes what is left
            files.remove(self.folder)


def copy_file(source: Path, target: Path) -> None:
    os.makedirs(target.parent, exist_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)
