"""The link graph of the checkout that the task runs in. Paths start at the repository's root."""

import json
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mdauto import files, limits
from mdauto.tasks import TASKS
from mdauto.tasks.git_log import RUNNER_TRAILERS, commit_id, git, is_shallow
from mdauto.tasks.protocol import Context
from mdauto.wiki import links
from mdauto.wiki.graph import Graph, Layout
from mdauto.wiki.links import Scan
from mdauto.wiki.resolving import join
from mdauto.workspace.git.objects import blob_id


class Wiki:
    def __init__(self, context: Context, own_page: Path) -> None:
        self.root = Path(git("rev-parse", "--show-toplevel").removesuffix("\n"))
        prefix = git("rev-parse", "--show-prefix").removesuffix("\n")
        self.folder, self.index, log = (join(prefix, context[key]) for key in ("wiki", "index", "log"))
        self.own_page = join(prefix, str(own_page))

        outputs = f":(exclude,literal){prefix}outputs"
        tracked = set(self._list("--cached", "--", outputs))
        listed = tracked | {join(name) for name in self._list("--others", "--exclude-standard", "--", outputs)}
        modes = {path: found.st_mode for path in listed if (found := files.status(self.root / path))}
        opaque = {path for path, mode in modes.items() if not stat.S_ISREG(mode)}
        # Drafts can be linked to, but their names and text stay out of a page that gets committed.
        # Until a person commits, no page is a draft: a first run's own commit must not empty the report.
        self.published = tracked if _a_person_has_committed() else listed
        self._readable = modes.keys() - opaque
        self._cache = _Cache()
        paths = [*modes, *(prefix + name for name in context.get("untracked", ())), self.own_page]
        self.graph = Graph(Layout(join(prefix), self.folder, self.index, log, TASKS, opaque), paths, self._read)

    def _list(self, *which: str) -> list[str]:
        return git("-C", str(self.root), "ls-files", "-z", *which).split("\0")[:-1]

    def _read(self, paths: list[str]) -> dict[str, Scan]:
        found = {}
        for path in filter(self._readable.__contains__, paths):
            with open(f"{self.root}/{path}", "rb") as file:
                if len(content := file.read()) <= limits.PAGE_BYTES:
                    found[path] = self._cache.scan(path, content)
        return found

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that git would ignore, which another machine may well have."""
        listing = "".join(f"./{path}\0" for path in paths if "\0" not in path)  # "./" stops ":" being pathspec magic
        matches = git("-C", str(self.root), "check-ignore", "--no-index", "-z", "--stdin", stdin=listing)
        return {path.removeprefix("./") for path in matches.split("\0") if path}

    def save_cache(self) -> None:
        self._cache.save()


class _Cache:
    """The last run's scans by blob id. Without it, a run is only slower."""

    def __init__(self) -> None:
        self._file = Path(os.environ.get("XDG_CACHE_HOME") or files.cache_folder(), f"links-{links.VERSION}.json")
        self._stored = {}
        self._used: dict[str, Scan] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self._stored = {key: Scan(*fields) for key, fields in json.loads(self._file.read_bytes()).items()}

    def scan(self, path: str, content: bytes) -> Scan:
        key = blob_id(content, "sha1") + links.CANVAS * path.endswith(links.CANVAS)
        self._used[key] = self._stored.get(key) or links.scan(path, content)
        return self._used[key]

    def save(self) -> None:
        if self._used.keys() != self._stored.keys():
            with suppress(OSError):
                files.replace(self._file, json.dumps(self._used, separators=(",", ":")).encode())


def _a_person_has_committed() -> bool:
    if is_shallow():
        return True  # their commits may be in the part that was cut off
    not_by_runner = ["--invert-grep", *(f"--grep=^{trailer}: " for trailer in RUNNER_TRAILERS)]
    return bool(commit_id("HEAD") and git("rev-list", "--max-count=1", *not_by_runner, "HEAD", "--"))
