"""The link graph of the checkout that the task runs in. Paths start at the repository's root."""

import os
import stat
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from mdauto.tasks import TASKS
from mdauto.tasks.git_log import RUNNER_TRAILERS, commit_id, git, history, is_shallow
from mdauto.tasks.protocol import Context
from mdauto.tasks.wiki_health.cache import Cache
from mdauto.wiki import links
from mdauto.wiki.graph import Graph, Layout
from mdauto.wiki.links import Scan
from mdauto.wiki.resolving import join


class Wiki:
    def __init__(self, context: Context, own_page: Path) -> None:
        self.root = Path(git("rev-parse", "--show-toplevel").removesuffix("\n"))
        prefix = git("rev-parse", "--show-prefix").removesuffix("\n")
        self.folder, self.index, log = (join(prefix, context[key]) for key in ("wiki", "index", "log"))
        self.own_page = join(prefix, str(own_page))
        self.is_shallow = is_shallow()
        commits = history("--", f":(literal){self.root / self.folder}")
        # The commit at a shallow clone's cut seems to add every page.
        self.commits = [commit for commit in commits if not (self.is_shallow and commit.is_first)]

        outputs = f":(exclude,literal){prefix}outputs"
        tracked = set(self._list("--cached", "--", outputs))
        listed = tracked | {join(name) for name in self._list("--others", "--exclude-standard", "--", outputs)}
        on_disk = dict(self._statuses(listed))
        opaque = {path for path, status in on_disk.items() if not stat.S_ISREG(status.st_mode)}
        # Drafts can be linked to, but their names and text stay out of a page that gets committed.
        # Until a person commits, no page is a draft: a first run's own commit must not empty the report.
        # In a shallow clone, their commits may be in the part that was cut off.
        has_private = not context.get("drafts_are_public") and (self.is_shallow or _a_person_has_committed())
        self._public = (context.get("pushed") or "HEAD") if has_private else None
        unpushed = self._differing("--diff-filter=A", "--cached") if context.get("pushed") else set()
        self.published = tracked - unpushed if has_private else listed
        layout = Layout(join(prefix), self.folder, self.index, log, TASKS, sorted(opaque))
        paths = {*on_disk, *(prefix + name for name in context.get("untracked", ())), self.own_page, self.index, log}
        paths.add(join(prefix, "state.json"))  # like those three, it comes with a first run
        scanned = {path: on_disk[path] for path in on_disk.keys() - opaque - {log} if links.is_scanned(path)}
        self.cache = Cache(self.root, scanned, sha256(ascii((layout, sorted(paths))).encode()).hexdigest())
        self.graph = Graph(layout, paths, self.cache.scans)
        self.sound = self.cache.still_sound()  # the pages with no fault, each with the files that it links to
        self.unchecked = self.graph.pages_among(filter(layout.may_be_page, self.graph.paths - self.sound.keys()))
        self.pages = sorted({*self.sound, *self.unchecked})

    def _statuses(self, paths: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
        for path in paths:
            with suppress(OSError):
                yield path, os.lstat(f"{self.root}/{path}")

    def _list(self, *which: str) -> list[str]:
        return git("-C", str(self.root), "ls-files", "-z", *which).split("\0")[:-1]

    def _differing(self, *which: str) -> set[str]:
        """Return the paths that are not as in the public commit."""
        flags = ("--name-only", "--no-renames", "--no-relative", "--ignore-submodules", "-z")
        return set(git("diff", *flags, *which, self._public, "--").split("\0")[:-1]) if self._public else set()

    def public_scans(self, paths: Set[str]) -> dict[str, Scan]:
        """Return the scan of the published text, for those of the pages that have private lines."""
        edited = paths & self._differing() if paths else ()
        return {
            path: links.scan(path, os.fsencode(git("cat-file", "blob", f"{self._public}:{path}"))) for path in edited
        }

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that git would ignore, which another machine may well have."""
        listing = "".join(f"./{path}\0" for path in paths if "\0" not in path)  # "./" stops ":" being pathspec magic
        matches = git("-C", str(self.root), "check-ignore", "--no-index", "-z", "--stdin", stdin=listing)
        return {path.removeprefix("./") for path in matches.split("\0") if path}


def _a_person_has_committed() -> bool:
    not_by_runner = ["--invert-grep", *(f"--grep=^{trailer}: " for trailer in RUNNER_TRAILERS)]
    return bool(commit_id("HEAD") and git("rev-list", "--max-count=1", *not_by_runner, "HEAD", "--"))
