"""The link graph of the checkout that the task runs in. Paths start at the repository's root."""

import os
import stat
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from mdauto.tasks import TASKS
from mdauto.tasks.git_log import commit_id, git, history, is_shallow
from mdauto.tasks.protocol import Context
from mdauto.tasks.wiki_health.cache import Cache
from mdauto.wiki import links
from mdauto.wiki.graph import Graph, Layout
from mdauto.wiki.links import Scan
from mdauto.wiki.resolving import join


class Wiki:
    def __init__(self, context: Context, own_page: Path) -> None:
        prefix = git("rev-parse", "--show-prefix").removesuffix("\n")
        self.root = Path.cwd().parents[prefix.count("/") - 1] if prefix else Path.cwd()
        self.folder, self.index, log = (join(prefix, context[key]) for key in ("wiki", "index", "log"))
        self.own_page = join(prefix, str(own_page))
        commits = history("--", f":(literal){self.root / self.folder}")
        self.is_shallow = is_shallow()

        outputs = f"{prefix}outputs/"
        committed = _tree("HEAD", without=outputs)
        self._drafts = {join(prefix, path) for path in context["drafts"]}
        kinds = {path: stat.S_IFMT(int(facts[:6], 8)) for path, facts in committed.items() if path not in self._drafts}
        kinds |= self._kinds_on_disk(self._drafts)
        opaque = {path for path, kind in kinds.items() if kind != stat.S_IFREG}
        blobs = {
            path: None if path in self._drafts else _blob(committed[path])
            for path in kinds.keys() - opaque - {log}
            if links.is_scanned(path)
        }
        # Drafts can be linked to, but their names and text stay out of a page that gets committed.
        self._public = _tree(context["pushed"], without=outputs) if context.get("pushed") else committed
        self._drafts |= {path for path, facts in committed.items() if self._public.get(path) != facts}
        self.published = committed.keys() & self._public.keys()
        if context.get("drafts_are_public"):
            self.published, self._drafts = set(kinds), set()
        layout = Layout(join(prefix), self.folder, self.index, log, TASKS, sorted(opaque))
        paths = {*kinds, *(prefix + name for name in context.get("untracked", ())), self.own_page, self.index, log}
        paths.add(join(prefix, "state.json"))  # like those three, it comes with a first run
        self.cache = Cache(
            self.root, blobs, sha256(os.fsencode("\0".join([ascii(layout), *sorted(paths)]))).hexdigest()
        )
        self.graph = Graph(layout, paths, self.cache.scans)
        self.sound = dict(self.cache.still_sound)  # the pages with no fault, each with the files that it links to
        self.unchecked = self.graph.pages_among(filter(layout.may_be_page, self.graph.paths - self.sound.keys()))
        self.pages = sorted({*self.sound, *self.unchecked})
        # The commit at a shallow clone's cut seems to add every page.
        self.commits = [commit for commit in commits if not (self.is_shallow and commit.is_first)]

    def _kinds_on_disk(self, paths: Iterable[str]) -> Iterator[tuple[str, int]]:
        for path in paths:
            with suppress(OSError):
                yield path, stat.S_IFMT(os.lstat(f"{self.root}/{path}").st_mode)

    def public_scans(self, paths: Set[str]) -> dict[str, Scan]:
        """Return the scan of the published text, for those of the published pages that have private lines."""
        texts = {path: git("cat-file", "blob", _blob(self._public[path])) for path in paths & self._drafts}
        return {path: links.scan(path, os.fsencode(text)) for path, text in texts.items()}

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that git would ignore, which another machine may well have."""
        listing = "".join(f"./{path}\0" for path in paths if "\0" not in path)  # "./" stops ":" being pathspec magic
        matches = git("-C", str(self.root), "check-ignore", "--no-index", "-z", "--stdin", stdin=listing)
        return {path.removeprefix("./") for path in matches.split("\0") if path}


def _tree(revision: str, without: str) -> dict[str, str]:
    """Return the mode, type and id of each file in a commit, but for one folder."""
    listing = git("ls-tree", "-r", "-z", "--full-tree", revision) if commit_id(revision) else ""
    entries = (record.partition("\t") for record in listing.split("\0")[:-1])
    return {path: facts for facts, _, path in entries if not path.startswith(without)}


def _blob(facts: str) -> str:
    return facts.rpartition(" ")[2]
