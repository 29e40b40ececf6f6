"""A person's repository, seen from a workspace inside it. Paths here are workspace paths."""

import os
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mdauto import files
from mdauto.errors import AutoError
from mdauto.workspace.git.command import Git, GitError, nul_separated

_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "BISECT_LOG": "a bisect",
}
_PICKS = {"CHERRY_PICK_HEAD": "a cherry-pick", "REVERT_HEAD": "a revert"}  # refs, which reftable keeps in no file


class NotARepository(AutoError):
    pass


class Head(NamedTuple):
    commit: str | None  # None before the first commit
    branch: str | None  # a full ref name; None when detached


class Repository:
    """A person's repository, with the folder in it that the workspace is."""

    def __init__(self, top: Path, git_dir: Path, common_dir: Path, object_format: str, prefix: str) -> None:
        self.top = top
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.object_format = object_format
        self.prefix = prefix
        self.root = top / prefix
        self.local = git_dir / "auto"
        self.index_lock = git_dir / "index.lock"
        self.landing_intent = self.local / "landing" / "flight.json"
        self.unsettled_swaps = self.local / "landing" / "swaps" / "unsettled"  # while a save may wait there
        self.git = Git(top)

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        """Return the repository that holds a folder, seen from that folder."""
        asked = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--show-prefix")
        try:
            answers = Git(folder).line("rev-parse", "--path-format=absolute", *asked).split("\n")
        except GitError as error:
            if "not a git repository" not in error.message:
                raise
            raise NotARepository(f"{folder} is not in a git repository.", "Run `auto init` there.") from None
        if len(answers) != len(asked):
            raise AutoError(f"git cannot say where {folder} is.", "Use git 2.34 or newer.")
        top, git_dir, common_dir, object_format, prefix = answers
        return cls(Path(top), Path(git_dir), Path(common_dir), object_format, prefix)

    def by_full_name(self, paths: Collection[str]) -> dict[str, str]:
        """Return the paths that lie in the repository, by the name that git gives each."""
        named = {self.full(path): path for path in paths if not posixpath.isabs(path)}
        return {name: path for name, path in named.items() if not name.startswith("../")}

    def seen_from(self, prefix: str) -> "Repository":
        return Repository(self.top, self.git_dir, self.common_dir, self.object_format, prefix)

    def full(self, path: str) -> str:
        """Return a workspace path as git names it."""
        return posixpath.normpath(self.prefix + path)

    def relative(self, full: str) -> str:
        if full.startswith(self.prefix):
            return full[len(self.prefix) :]
        return posixpath.relpath(f"/{full}", f"/{self.prefix}") + ("/" if full.endswith("/") else "")

    def head(self) -> Head:
        with suppress(OSError):  # a run asks four times, and the usual case needs no process
            branch = os.fsdecode((self.git_dir / "HEAD").read_bytes()).removeprefix("ref: ").rstrip("\n")
            if branch.startswith("refs/heads/") and (oid := (self.common_dir / branch).read_bytes().strip()).isalnum():
                return Head(oid.decode(), branch)
        answers = self.git.line("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", ok=(0, 128)).split("\n")
        if len(answers) < 3:
            return Head(None, self.git.line("symbolic-ref", "HEAD"))
        return Head(answers[0], None if answers[1] == "HEAD" else answers[1])

    def operation(self) -> str | None:
        """Return the merge, rebase or the like that a person is in the middle of."""
        found = [name for file, name in _OPERATIONS.items() if (self.git_dir / file).exists()]
        if not found and (self.git_dir / "MERGE_MSG").exists():
            found = [name for ref, name in _PICKS.items() if self.git.succeeds("rev-parse", "--quiet", "--verify", ref)]
        # Between two picks, once a conflict is committed and before `--continue`, only the list of them is there.
        if not found and (picks := files.read(self.git_dir / "sequencer/todo")):
            return "a revert" if picks.startswith(b"revert") else "a cherry-pick"
        return found[0] if found else None

    def branch_left(self) -> str | None:
        """Return the branch that a detached HEAD will most likely go back to."""
        for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
            if (branch := os.fsdecode(files.read(self.git_dir / name) or b"").strip()).startswith("refs/heads/"):
                return branch
        moves = self.git.line("log", "--walk-reflogs", "-1000", "--format=%gs", "HEAD", "--", ok=(0, 128))
        names = (f"refs/heads/{name}" for name in re.findall(r"(?m)^checkout: moving from (\S+) to", moves))
        branches = set(self.git.line("for-each-ref", "--format=%(refname)", "refs/heads").split())
        return next((name for name in names if name in branches), None)

    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.git.succeeds("merge-base", "--is-ancestor", commit, of)

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git.line("merge-base", one, other, ok=(0, 1, 128)) or None

    def has_ref(self, ref: str) -> bool:
        return self.git.succeeds("show-ref", "--verify", "--quiet", ref)

    @cached_property
    def config(self) -> dict[str, str]:
        """The git settings that mdauto heeds. One that is named without a value is true."""
        found = self.git.records("config", "-z", "--get-regexp", r"^(core\.autocrlf|auto\..*)$", ok=(0, 1))
        return {name: value if has_value else "true" for name, has_value, value in (r.partition("\n") for r in found)}

    def ignored(self, paths: Collection[str], *, even_if_tracked: bool = True) -> set[str]:
        if not paths:
            return set()
        # This command takes no literal pathspecs; `./` keeps a leading colon from being read as magic.
        asked = {f"./{self.full(path)}{'/' if path.endswith('/') else ''}": path for path in paths}
        args = ("check-ignore", "-z", "--stdin", *(["--no-index"] if even_if_tracked else []))
        found = self.git.using(GIT_LITERAL_PATHSPECS="0").records(*args, stdin=nul_separated(asked), ok=(0, 1))
        return {asked[name] for name in found}
