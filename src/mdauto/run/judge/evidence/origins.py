"""The files that a run was given or could open, and which of them the automation itself wrote."""

import codecs
import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from mdauto import files, limits
from mdauto.contract.targets import is_glob
from mdauto.integrations.sources import documents
from mdauto.integrations.sources.model import CannotRead
from mdauto.integrations.sources.walking import Walk
from mdauto.run.run import Run
from mdauto.workspace.journal import GIVEN
from mdauto.workspace.record import outputs, state
from mdauto.workspace.scratch import sources
from mdauto.workspace.scratch.checkout import RUN_FOLDER, Checkout


class Origins:
    """Paths are relative to the workspace, or absolute for a source that lies elsewhere."""

    def __init__(self, run: Run, checkout: Checkout) -> None:
        self._run, self._checkout = run, checkout
        given = files.from_json(files.read(run.folder / GIVEN) or b"{}")
        self.context: dict[str, Any] = given.get("context", {})
        self._stamps: dict[str, int] = given.get("stamps", {})

    @cached_property
    def _written(self) -> set[str]:
        return {*self._checkout.touched(), *(page.path for page in self._run.outcome.pages)}

    def is_own(self, path: str) -> bool:
        """Return whether a file may hold the automation's words: a record of runs, or one that this run wrote to."""
        if path in self._stamps:
            found = files.status(self._checkout.file(path))
            return found is None or found.st_ctime_ns != self._stamps[path]
        if "AUTO_CONTEXT" in path:  # as a command names it: it has the run's memory and feedback
            return True
        records = (state.PATH, self._run.workspace.log_path)
        if is_glob(path) and any(fnmatchcase(each, path) for each in records):
            return True
        top, _day, slug, name = [*path.split("/"), "", "", ""][:4]
        if top == outputs.FOLDER:  # another automation's report may be a source
            return not name or is_glob(slug) or slug == self._run.contract.slug
        return path in records or path in self._written or top == RUN_FOLDER

    def relative(self, name: str) -> str:
        """Return the path that an agent means, which sees its checkout at either of two places."""
        for root in (self._checkout.root, self._run.workspace.root):
            name = name.removeprefix(f"{root}/")
        return posixpath.normpath(name)

    def in_checkout(self, path: str) -> Path | None:
        """Return a plain file of the checkout. No link is followed, since the runner may read more than the agent."""
        with suppress(OSError, ValueError):  # most words of a command are no file's name
            if path and path.split("/")[0] not in ("", "..", ".git") and files.is_regular(self._checkout.file(path)):
                return None if files.obstacle(self._checkout.root, path) else self._checkout.file(path)
        return None

    def source_file(self, path: str) -> Path | None:
        """Return the file for a path among the sources."""
        repo = self._run.workspace.repo
        return self.in_checkout(path) if sources.is_inside(repo, path) else Path(os.path.realpath(repo.root / path))

    def handed(self) -> list[str]:
        """Return the files that the run was handed as items, or that set it off."""
        items = self._run.outcome.handed["items"] if self._run.outcome.handed else []
        named = {event["fields"]["path"] for event in self.context.get("events", ()) if event["kind"] == "files"}
        for change in self.context.get("changes", ()):
            named.update(*(change[key] for key in ("added", "changed") if change["kind"] == "files"))
        return list(dict.fromkeys([*(item["names"][0] for item in items if item["names"][0] in named), *sorted(named)]))

    def named(self) -> list[str]:
        """Return the files and folders that `sources` stands for."""
        repo = self._run.workspace.repo
        return [path for source in self._run.contract.sources for path in sources.paths_of(repo, source)]

    def below(self, path: str) -> Iterator[str]:
        root = self._run.workspace.root
        return (
            Walk(str(root), lambda *_: None).below("" if path == "." else path) if (root / path).is_dir() else iter(())
        )


def text_of(file: Path | None) -> str:
    """Return a file's text, which is empty if it has none."""
    with suppress(OSError, CannotRead):
        if file and file.suffix.lower() == ".pdf":
            return documents.text_of_file(file)
        return decoded(files.read_regular(file, limits.PAGE_BYTES) if file else None)
    return ""


def decoded(content: bytes | None) -> str:
    if content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if not content or b"\0" in content:
        return ""
    text = content.decode("utf-8-sig", errors="replace")
    is_legacy = text.count("\ufffd") * 2 > len(text) - len(text.encode("ascii", errors="ignore"))
    return content.decode("cp1252", errors="replace") if is_legacy else text
