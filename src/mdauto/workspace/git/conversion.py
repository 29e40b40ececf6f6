"""Converting between a file as a person sees it and as git stores it: line ends, LFS, git-crypt and other filters."""

from collections.abc import Collection

from mdauto.workspace.git.command import Call
from mdauto.workspace.git.objects import batches
from mdauto.workspace.git.repository import Repository

_FILTERS = ("filter", "ident", "working-tree-encoding")
_LINE_ENDS = ("text", "eol", "crlf")


class Conversions:
    """What the repository's attributes say about some workspace paths. Git is asked at once and awaited late."""

    def __init__(self, repo: Repository, paths: Collection[str] = ()) -> None:
        self.repo = repo
        self._learnt: set[str] = set()
        self._filtered: set[str] = set()
        self._line_ends: set[str] = set()
        self._drivers: dict[str, str] = {}
        self._asked: list[tuple[Call, Collection[str]]] = []
        self.learn(paths)

    def learn(self, paths: Collection[str]) -> None:
        for batch in batches((path for path in paths if path not in self._learnt), 2000):
            self._learnt.update(batch)
            self._await_answers()
            call = self.repo.git.start("check-attr", "-z", "--all", "--", *map(self.repo.full, batch))
            self._asked.append((call, batch))

    def _await_answers(self) -> None:
        while self._asked:
            call, paths = self._asked.pop()
            if self.repo.config.get("core.autocrlf", "false").lower() not in ("false", "no", "off", "0", ""):
                self._line_ends.update(paths)
            found = call.records()
            for full, name, value in zip(found[::3], found[1::3], found[2::3], strict=True):
                if value != "unset" and name in _FILTERS + _LINE_ENDS:
                    (self._filtered if name in _FILTERS else self._line_ends).add(self.repo.relative(full))
                    self._drivers |= {self.repo.relative(full): value} if name == "filter" else {}

    def filter_of(self, path: str) -> str | None:
        """Return the name of a path's filter, such as `git-crypt`. With several keys, each has its own."""
        self._await_answers()
        return self._drivers.get(path)

    @property
    def filtered(self) -> set[str]:
        self._await_answers()
        return self._filtered

    @property
    def line_ends(self) -> set[str]:
        self._await_answers()
        return self._line_ends

    def readable(self, path: str, oid: str, blob: bytes) -> bytes:
        """Return a blob with its filters undone. Its line ends may differ from the working file's."""
        if path not in self.filtered:
            return blob
        return self.repo.git.run("cat-file", "--filters", f"--path={self.repo.full(path)}", oid)

    def store(self, path: str, content: bytes, old_blob: bytes) -> str | None:
        """Write the blob that `git add` would, or return None if that is `content` itself."""
        # As in `git add`, a file that was committed with CRLF keeps it.
        normalises = path in self.line_ends and b"\r\n" in content and b"\r\n" not in old_blob
        if path not in self.filtered and not normalises:
            return None
        return self.repo.git.line("hash-object", "-w", "--stdin", f"--path={self.repo.full(path)}", stdin=content)
