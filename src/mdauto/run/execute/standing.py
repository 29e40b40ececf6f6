"""The standing instructions: the wiki's own rules, each once, without the guide to writing automations."""

import os
import posixpath
import re
from collections.abc import Iterator
from importlib.resources import files as packaged

from mdauto import files, limits, markup, text
from mdauto.contract.model import Contract
from mdauto.contract.targets import INSTRUCTION_FILES
from mdauto.workspace.scratch.sources import Links
from mdauto.workspace.workspace import Workspace

_NAMES = ("AGENTS.md", "CLAUDE.md")
_MAX_DEPTH = 5
_ALL_IMPORTS_BYTES = 4 * limits.REFERENCE_BYTES
_IMPORT = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1|`[^`\n]+`|<!--.*?-->|(?<![^\s(])@(?P<path>(?:\\ |\S)+)")
_GUIDE_MARK = "<!-- auto:guide -->"
# `auto init` never rewrites a guide, so workspaces keep the lines that the packaged one has lost since.
_EARLIER_GUIDES = """
4. For a script, put it in `scripts/` and set `run`. Its stdout is the report. `automations/repo-digest.md` is a model.
"""


def instructions(workspace: Workspace, contract: Contract) -> dict[str, str]:
    """Return the text of each file of instructions by its path, followed by what it imports with `@PATH`.

    A file that would add nothing has an empty text.
    """
    found: dict[str, str] = {}
    room = _ALL_IMPORTS_BYTES

    def take(path: str, depth: int) -> None:
        nonlocal room
        real = (workspace.root / path).resolve()
        content = files.read_regular(real, limits.PAGE_BYTES) or b""
        own = _without_guide(markup.decode(text.to_lf(text.without_block(content, "automations"))), workspace)
        if own in found.values():  # a link to one that was taken, or a copy of it
            found[path] = ""
            return
        if depth and (len(own) > min(room, limits.REFERENCE_BYTES) or "\0" in own):
            found[path] = f"`{path}` is too large to include, or is not text. Read it from the folder."
            return
        found[path] = own
        room -= len(own) if depth else 0
        for imported in _imports(workspace, os.path.relpath(real, workspace.root), own) if depth < _MAX_DEPTH else ():
            if imported not in found:
                take(imported, depth + 1)

    for path in _files(workspace):
        if path not in found and _may_read(workspace, contract, path):
            take(path, 0)
    return {path: "" if _only_points_on(own) else own for path, own in found.items()}


def left_out(workspace: Workspace, contract: Contract) -> list[str]:
    """Return the files of instructions that are links to something that a run may not read."""
    return [path for path in _files(workspace) if not _may_read(workspace, contract, path)]


def real_path(workspace: Workspace, path: str) -> str | None:
    """Return the workspace path that a file really has, or None if there is none or it lies outside or in `.git`."""
    if path.startswith("../") or not os.path.isfile(workspace.root / path):  # Path.is_file raises for a long phrase
        return None
    real = os.path.relpath((workspace.root / path).resolve(), workspace.root)
    return None if {"..", ".git"} & set(real.split("/")) else real


def _files(workspace: Workspace) -> list[str]:
    paths = dict.fromkeys((*_NAMES, *map(workspace.in_wiki, (*_NAMES, "HEARTBEAT.md"))))
    return [path for path in paths if (workspace.root / path).is_file()]


def _may_read(workspace: Workspace, contract: Contract, path: str) -> bool:
    real = (workspace.root / path).resolve()
    is_named_so = real.name.lower() in INSTRUCTION_FILES and real.is_relative_to(workspace.repo.top)
    return is_named_so or not Links(workspace, contract).leads_out(path)


def _readable(workspace: Workspace, paths: list[str]) -> list[str]:
    real = list(filter(None, (real_path(workspace, path) for path in paths)))
    ignored = workspace.repo.ignored(set(real), even_if_tracked=False) if real else set()
    return [path for path in real if path not in ignored]


def _imports(workspace: Workspace, source: str, content: str) -> list[str]:
    typed = (
        found["path"].replace("\\ ", " ").partition("#")[0] for found in _IMPORT.finditer(content) if found["path"]
    )
    names = [each for name in typed for each in dict.fromkeys((name, name.rstrip(".,;:!?)")))]
    folder = posixpath.dirname(source)
    return _readable(workspace, [posixpath.normpath(posixpath.join(folder, name)) for name in names])


def _only_points_on(content: str) -> bool:
    """Return whether a file holds only imports, or is a link that a checkout has made a file of."""
    return all(word.startswith("@") or word in _NAMES for word in content.split())


def _without_guide(content: str, workspace: Workspace) -> str:
    """Return what people have written in a file, above, below or between the lines of mdauto's guide."""
    if _GUIDE_MARK not in content:
        return content.strip()
    guide = (packaged("mdauto") / "authoring/starter/AGENTS.md").read_text(encoding="utf-8") + _EARLIER_GUIDES
    guide += guide.replace("wiki/", "" if workspace.wiki == "." else f"{workspace.wiki}/")
    known = set(map(_words, guide.splitlines()))

    def theirs(paragraphs: list[str]) -> Iterator[str]:
        for paragraph in paragraphs:
            worded = list(filter(_words, paragraph.splitlines()))
            others = [line for line in worded if _words(line) not in known]
            # A page format may well share a line, such as the start of a code block, with the guide.
            yield "\n".join(others) if 2 * len(others) < len(worded) else paragraph

    above, _, below = content.partition(_GUIDE_MARK)
    return "\n\n".join(filter(str.strip, [above.rstrip(), *theirs(re.split(r"\n[ \t]*\n", below))])).strip()


def _words(line: str) -> tuple[str, ...]:
    """Return a line as it is after any formatter: without its spacing, markup and list number."""
    return tuple(re.findall(r"[^\W\d_]+", line))
