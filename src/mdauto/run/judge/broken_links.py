"""The criterion `broken-link`, and the note on new links that lead nowhere."""

import json
from collections.abc import Mapping

from mdauto import files, limits, markup
from mdauto.run.run import Run
from mdauto.tasks import TASKS
from mdauto.wiki import anchors, graph, links
from mdauto.wiki.graph import Edge, Graph, Layout
from mdauto.wiki.links import Scan
from mdauto.wiki.resolving import join
from mdauto.workspace.db.cache import cached
from mdauto.workspace.git import objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.scratch import untracked
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.workspace import Workspace


def objection(run: Run, snapshot: Snapshot) -> str | None:
    """Return the sentence that says which working links the run would break, or None. Note its new dead links."""
    full, changes = run.workspace.repo.full, run.outcome.pages
    old = {full(page.path): scan(page.path, page.base) for page in changes if page.base is not None}
    new = {full(page.path): scan(page.path, page.new) for page in changes if page.new is not None}
    if old.keys() == new.keys() and all(page.generated_by in TASKS for page in (*old.values(), *new.values())):
        return None  # neither the links nor the headings of such pages count
    known = {link for page in old.values() for link in page.links}
    added = {path: [link for link in page.links if link not in known] for path, page in new.items()}
    takes_away = any(path not in new or _offers_less(page, new[path]) for path, page in old.items())
    if not (takes_away or any(added.values()) or new.keys() - old.keys()):
        return None

    start = Start(run.workspace, snapshot)
    after = start.graph_with(new, without=old.keys() - new.keys())
    private = start.drafts | {full(page.path) for page in changes if page.private}
    sources = [path for path in added if path not in private and after.layout.may_be_page(path) and after.scan(path)]
    if dead := [edge for path in sources for link in added[path] if not (edge := after.follow(path, link)).works]:
        run.note(f"New links that lead nowhere yet: {_listed(run, dead, private)}.")
    created = {graph.name_of(path) for path in new.keys() - old.keys()}
    takes_away = takes_away or not created.isdisjoint(map(graph.name_of, after.paths - (new.keys() - old.keys())))
    broken = graph.broken_by(start.graph_with(old, without=set()), after) if takes_away else []
    if not broken:
        return None
    fate = "break or lead elsewhere" if any(after.follow(edge.source, edge.link).works for edge in broken) else "break"
    return run.mask.text(
        f"{markup.counted(len(broken), 'working link')} would {fate}: {_listed(run, broken, private)}."
    )


def scan(path: str, content: bytes) -> Scan:
    return links.scan(path, content if links.is_scanned(path) else b"")


def _offers_less(old: Scan, new: Scan) -> bool:
    return bool(anchors.offered(old) - anchors.offered(new) or set(old.aliases) - set(new.aliases))


def _listed(run: Run, edges: list[Edge], private: set[str]) -> str:
    """Return some of the links, without the name or text of a private page, since this gets committed."""
    repo = run.workspace.repo
    filtered = Conversions(repo, {repo.relative(edge.source) for edge in edges}).filtered

    def named(edge: Edge) -> str:
        if edge.source in private or repo.relative(edge.source) in filtered:
            return "one in a page that is uncommitted or encrypted"
        link, page = run.mask.text(graph.spelt(edge.link)), repo.relative(edge.source)
        return f"{markup.inline(markup.spelt(link))} in {markup.inline(markup.spelt(page))}"

    return markup.some(list(dict.fromkeys(map(named, edges))))


class Start:
    """The files that a run started from. Its checkout will not do, since that also holds its refused changes."""

    def __init__(self, workspace: Workspace, snapshot: Snapshot) -> None:
        self._workspace, self._snapshot = workspace, snapshot
        repo = workspace.repo
        entries = objects.tree_entries(repo.git, snapshot.commit, ["."], "-r")
        self._oids = {path: entry.oid for path, entry in entries.items() if entry.mode in objects.REGULAR}
        self.drafts = set(map(repo.full, snapshot.drafts))
        others = [repo.prefix + name for name in untracked.names(repo, workspace.wiki)]
        deleted = {repo.full(path) for path, exists in snapshot.drafts.items() if not exists}
        self._paths = {*entries, *self.drafts, *others} - deleted
        places = (".", workspace.wiki, workspace.index_path, workspace.log_path)
        root, wiki, index, log = (join(repo.prefix, place) for place in places)
        self._layout = Layout(root, wiki, index, log, TASKS, entries.keys() - self._oids.keys())
        self._scans: dict[str, Scan] = {}

    def graph_with(self, changed: Mapping[str, Scan], without: set[str]) -> Graph:
        def read(paths: list[str]) -> dict[str, Scan]:
            self._load([path for path in paths if path not in changed and path not in self._scans])
            return {path: found for path in paths if (found := changed.get(path) or self._scans.get(path))}

        return Graph(self._layout, (self._paths | changed.keys()) - without, read)

    def _load(self, paths: list[str]) -> None:
        for path in self.drafts.intersection(paths):
            copy = self._snapshot.copy_of(self._workspace.repo.relative(path))
            if (content := files.read_regular(copy, limits.PAGE_BYTES)) is not None:
                self._scans[path] = links.scan(path, content)
        stamps = {path: f"{links.VERSION} {self._oids[path]}" for path in paths if path in self._oids}
        # The database takes only names that are UTF-8.
        wanted = {json.dumps(path): stamp for path, stamp in stamps.items() if path not in self.drafts}
        stored = cached(self._workspace.database, "scan", wanted, self._scan_blobs) if wanted else {}
        self._scans |= {json.loads(key): Scan(*fields) for key, fields in stored.items()}

    def _scan_blobs(self, keys: list[str]) -> dict[str, Scan]:
        repo, by_oid = self._workspace.repo, dict[str, list[str]]()
        for path in map(json.loads, keys):
            by_oid.setdefault(self._oids[path], []).append(path)
        conversions = Conversions(repo, [repo.relative(path) for paths in by_oid.values() for path in paths])
        return {
            json.dumps(path): links.scan(path, conversions.readable(repo.relative(path), oid, blob))
            for oid, blob in objects.read_blobs(repo.git, by_oid, limits.PAGE_BYTES)
            for path in by_oid[oid]
        }
