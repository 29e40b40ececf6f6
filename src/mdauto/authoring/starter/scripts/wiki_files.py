"""Which files are the wiki's pages, and where a link leads. Paths start at the repository's root."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from automation_kit import a_person_has_committed, generated_by, git, read_text
from wiki_page import Link, Page, fold, parse_page

MARKDOWN_SUFFIXES = (".md", ".markdown")
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "HEARTBEAT.md")
WORKSPACE_FOLDERS = ("automations", "scripts", "outputs")
INDEX_BLOCK = re.compile(r"<!-- auto:index -->.*?<!-- /auto:index -->", re.DOTALL)


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def nfc(path: str) -> str:
    return unicodedata.normalize("NFC", path)  # macOS may spell "é" in two characters


def is_inside(path: str, *folders: str) -> bool:
    return any(folder == "." or f"{path}/".startswith(f"{folder}/") for folder in folders)


class Wiki:
    def __init__(self, context: dict[str, Any]) -> None:
        self.root = Path(git("rev-parse", "--show-toplevel").removesuffix("\n"))
        self.workspace = join(git("rev-parse", "--show-prefix").removesuffix("\n"))
        self.folder, self.index, self.log = (join(self.workspace, context[key]) for key in ("wiki", "index", "log"))
        self.health_page = join(self.workspace, context["wiki_targets"][0])
        self.outputs = join(self.workspace, "outputs")
        self.is_vault = self.folder == self.workspace or any(
            (self.root / folder / ".obsidian").is_dir() for folder in (self.folder, self.workspace, ".")
        )

        tracked = self._list_files("--cached")
        files = tracked | self._list_files("--others", "--exclude-standard")
        # Drafts can be linked to, but their names and text stay out of a page that gets committed.
        # Until a person commits, no page is a draft: a first run's own commit must not empty the report.
        self.published = tracked if a_person_has_committed() else files
        # Symlinks and submodules are never looked into.
        self._opaque = {file for file in files if (self.root / file).is_symlink() or (self.root / file).is_dir()}
        self._parsed: dict[str, Page | None] = {}
        pages = {file: page for file in sorted(files) if self._may_be_page(file) and (page := self.read(file))}
        self.pages = {file: page for file, page in pages.items() if file in self.published}
        self.draft_count = len(pages) - len(self.pages)

        files |= {self.index, self.log, self.health_page}  # these exist once this run has landed
        folders = {
            str(folder)
            for parent in set(map(posixpath.dirname, files))
            for folder in (Path(parent), *Path(parent).parents)
        }
        self._by_path = {nfc(path): path for path in files | folders}
        self._by_folded_path = {fold(file): file for file in sorted(files)}
        self._by_name = self._list_names(files, pages)

    def _list_files(self, *which: str) -> set[str]:
        names = git("-C", str(self.root), "ls-files", "-z", *which).split("\0")
        return {
            join(name)
            for name in names
            if name and not is_inside(name, self.outputs) and os.path.lexists(self.root / name)
        }

    def _may_be_page(self, file: str) -> bool:
        if not is_inside(file, self.folder):
            return file == self.index
        parts = file.removeprefix(f"{self.folder}/").split("/")
        in_workspace_folder = self.folder == self.workspace and parts[0] in WORKSPACE_FOLDERS
        return not (in_workspace_folder or parts[-1] in INSTRUCTION_FILES or any(part[0] == "." for part in parts))

    def _list_names(self, files: set[str], pages: dict[str, Page]) -> dict[str, str]:
        """Obsidian finds a file by any ending of its path. Of several, prefer the one nearest the top of the wiki."""
        names: dict[str, str] = {}
        in_reach = (file for file in files if is_inside(file, self.workspace))
        for file in sorted(in_reach, key=lambda file: (not is_inside(file, self.folder), file.count("/"), file)):
            parts = fold(file).split("/")
            for start in range(len(parts)):
                names.setdefault("/".join(parts[start:]), file)
        aliases = {f"{fold(alias)}.md": file for file, page in pages.items() for alias in page.aliases}
        return aliases | names

    def read(self, file: str) -> Page | None:
        """The parsed file, unless it is not markdown or a run wrote it."""
        if file not in self._parsed:
            self._parsed[file] = None
            is_markdown = file.lower().endswith(MARKDOWN_SUFFIXES) and file not in self._opaque
            if is_markdown and file != self.log and (self.root / file).is_file():
                text = read_text(self.root / file)
                if not generated_by(text):
                    self._parsed[file] = parse_page(INDEX_BLOCK.sub("", text) if file == self.index else text)
        return self._parsed[file]

    def literal_path(self, source: str, link: Link) -> str:
        """Where the link points if it is taken as GitHub takes it."""
        if link.target.startswith("/"):
            return join(link.target.lstrip("/"))
        return join(posixpath.dirname(source), link.target)

    def resolve(self, source: str, link: Link) -> str | None:
        """The path that a link in `source` leads to, or None if nothing is there."""
        if not link.target:
            return source
        literal = self.literal_path(source, link)
        paths = [literal, join(self.folder, link.target.lstrip("/"))] if link.target[0] == "/" else [literal]
        if link.is_wikilink or self.is_vault:
            # Obsidian's rules: any letter case, and a name is enough.
            for suffix in (".md", "", ".markdown"):
                found = (self._by_folded_path.get(fold(path + suffix)) for path in paths)
                if file := next(filter(None, found), self._by_name.get(fold(link.target + suffix))):
                    return file
        if not link.is_wikilink:
            for path in (path + suffix for path in paths for suffix in ("", ".md")):
                if nfc(path) in self._by_path:
                    return self._by_path[nfc(path)]
        return literal if self._is_out_of_sight(literal) else None

    def _is_out_of_sight(self, path: str) -> bool:
        """Whether this checkout cannot tell if the path exists. Outside the repository, ../../issues is on GitHub."""
        return is_inside(path, "..", self.outputs, *self._opaque)

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that git ignores. A run's checkout lacks them, but their owner may well have them."""
        listing = "".join(f"./{path}\0" for path in paths if "\0" not in path)  # "./" stops ":" being pathspec magic
        matches = git("-C", str(self.root), "check-ignore", "--no-index", "-z", "--stdin", stdin=listing)
        return {path.removeprefix("./") for path in matches.split("\0") if path}
