"""Reading the wiki's pages.

An admin gets every page as it is on disk. The other roles get no private text, so only what is committed, and a
member only the pages that their automations have changed. Nobody gets a file that is not a page, or one behind a link.
"""

import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

from mdauto import files, limits, markup
from mdauto.errors import InvalidFile
from mdauto.run.private.published import pushed_commit
from mdauto.run.review import blame
from mdauto.server.service.caller import Caller, visible_slugs
from mdauto.server.service.errors import NotFound
from mdauto.wiki import pages
from mdauto.wiki.graph import Layout
from mdauto.wiki.resolving import Resolver, join
from mdauto.workspace.db import runs as run_queries
from mdauto.workspace.git import commits, objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import untracked
from mdauto.workspace.workspace import Workspace


class Page(NamedTuple):
    """A page with its blame. A line whose run is not in `runs` is by an automation that the caller may not see."""

    path: str
    content: bytes
    lines: list[blame.Line]
    runs: dict[str, Receipt]


class Wiki:
    """The pages that one caller may read, by their paths from the workspace. They are listed once, when needed."""

    def __init__(self, workspace: Workspace, caller: Caller) -> None:
        self._workspace, self._caller = workspace, caller

    def has(self, path: str) -> bool:
        if path not in self._paths:
            return False
        if self._caller.sees_private:
            root = self._workspace.root
            return files.obstacle(root, path) is None and files.is_regular(root / path)
        return path not in self._encrypted

    def finder(self, source: str | None) -> Callable[[str, bool], str | None]:
        """Return the function that gives the page that a link in this file leads to, if the caller may read it."""
        return partial(self._find, source or "")

    def _find(self, source: str, target: str, is_wikilink: bool) -> str | None:
        if not self._paths:
            return None
        if not target:  # a heading of the same file
            return source if self.has(source) else None
        target = target.removeprefix(f"{self._workspace.root}{os.sep}")  # as an agent names what it has written
        found = ([] if is_wikilink else self._resolver.by_path(source, target)) or self._resolver.by_name(
            source, target
        )
        return next(filter(self.has, found), None)

    def read(self, path: str) -> Page:
        """Return a page, or raise NotFound, in the same words whether it is hidden or is not there."""
        workspace = self._workspace
        if not self.has(path):
            raise NotFound(f"The wiki has no page {markup.one_line(path)} that you may read.")
        if self._caller.sees_private:
            content = files.read_regular(workspace.root / path, limits.PAGE_BYTES + 1) or b""
        else:
            content = commits.files_at(workspace.repo, self._published, [path])[path]
        lines = blame.of_content(workspace, path, content)
        written_by = {line.run for line in lines if line.run}
        runs = {run.run: run for run in workspace.history.anywhere(runs=written_by, slugs=self._slugs)}
        if not self._caller.sees_private:  # a receipt names only the sources that are not private
            lines = [line._replace(sources=runs[line.run].read if line.run in runs else []) for line in lines]
        return Page(path, content, lines, runs)

    @cached_property
    def _slugs(self) -> set[str] | None:
        return visible_slugs(self._workspace, self._caller)

    @cached_property
    def _published(self) -> str | None:
        return pushed_commit(self._workspace) or self._workspace.repo.head().commit

    @cached_property
    def _paths(self) -> set[str]:
        workspace, repo = self._workspace, self._workspace.repo
        try:
            layout = Layout(".", join(workspace.wiki), workspace.index_path, workspace.log_path)
        except InvalidFile:  # without its settings nobody knows where the wiki is, and reports must still open
            return set()
        if self._caller.sees_private:
            tracked = repo.git.using(folder=workspace.root).records("ls-files", "-z", "--cached")
            names = {*tracked, *untracked.names(repo, workspace.wiki)}
        else:
            entries = objects.tree_entries(repo.git, self._published, [join(repo.prefix, workspace.wiki)], "-r")
            names = {repo.relative(name) for name, entry in entries.items() if entry.mode in objects.REGULAR}
        if self._slugs is not None:
            workspace.history.refresh()
            names &= run_queries.changed_by(workspace.database, self._slugs)
        return {
            name
            for name in filter(pages.is_page, names)
            if (layout.may_be_page(name) or pages.is_log(name, layout.log_path)) and markup.is_plain_name(name)
        }

    @cached_property
    def _encrypted(self) -> set[str]:
        return Conversions(self._workspace.repo, self._paths).filtered

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(sorted(self._paths), [join(self._workspace.wiki), "."])
