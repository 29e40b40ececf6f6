"""`auto init`: add what a workspace lacks, and overwrite nothing."""

import json
import os
import re
from enum import StrEnum
from importlib.resources import files as packaged
from pathlib import Path
from typing import NamedTuple

import yaml

from mdauto import atomic, files, markup
from mdauto.authoring import merge_driver
from mdauto.contract import paths
from mdauto.contract.faults import BadValue
from mdauto.contract.targets import Targets
from mdauto.errors import AutoError
from mdauto.run.maintenance import index
from mdauto.wiki import pages
from mdauto.workspace.catalog import FOLDER, SETTINGS
from mdauto.workspace.git.command import Git
from mdauto.workspace.git.repository import NotARepository, Repository
from mdauto.workspace.record import outputs, state
from mdauto.workspace.workspace import Workspace

_STARTER = packaged("mdauto.authoring") / "starter"
_GUIDE = "AGENTS.md"
_NOT_NOTES = ("readme.md", "agents.md", "claude.md", "changelog.md", "contributing.md", "license.md", "security.md")


class MergeDriverStatus(StrEnum):
    INSTALLED = "installed"
    OFFERED = "offered"


class InitResult(NamedTuple):
    """What `auto init` found and did. Its fields are the keys that `--json` prints."""

    root: str
    wiki: str
    new_repository: bool
    added: list[str]
    kept: list[str]
    warnings: list[str]
    merge_driver: MergeDriverStatus | None


def init_workspace(root: Path, wiki: str | None = None, *, with_merge_driver: bool = False) -> InitResult:
    """Make a folder a workspace, by adding the repository and the starter files that it lacks."""
    root, wiki = root.resolve(), wiki and _checked(wiki)
    _refuse_inside_a_workspace(root)
    if root.exists() and not root.is_dir():
        raise AutoError(f"{root} is not a folder.")
    root.mkdir(parents=True, exist_ok=True)
    new_repository = _ensure_repository(root)
    wanted = {}
    if os.path.lexists(root / SETTINGS) or (root / state.PATH).exists() or (root / "auto.yml").exists():
        settled = Workspace(root).wiki
        if wiki not in (None, settled) and (root / SETTINGS).exists():
            raise AutoError(f"{SETTINGS} already says that the wiki is {settled}.", "Change `wiki` there.")
        wiki = wiki or (settled if (root / SETTINGS).exists() or (root / FOLDER).is_dir() else None)
    wiki = wiki or _guess_wiki(root)
    if wiki != "wiki":
        wanted[SETTINGS] = yaml.safe_dump({"wiki": wiki}, allow_unicode=True).encode()
    wanted |= _starter_files(wiki)
    if with_merge_driver and any((root / FOLDER).glob("*.md")):  # it is run for the driver, not for deleted starters
        wanted = {path: content for path, content in wanted.items() if not path.startswith(f"{FOLDER}/")}
    guide = wanted.pop(_GUIDE)
    ours = files.read(root / _GUIDE) is None or b"<!-- auto:guide -->" in (files.read(root / _GUIDE) or b"")
    # Only AGENTS.md has its list of automations kept up to date.
    wanted |= {_GUIDE: guide} if ours else {f"{FOLDER}/README.md": guide.partition(b"\n## In this workspace")[0]}
    added = _create(root, wanted)
    workspace = Workspace(root)
    if _GUIDE in added:
        index.write_listing(workspace, index.automations_edit(workspace, _GUIDE))
    kept = [path for path in wanted if path not in added]
    if with_merge_driver:
        merge_driver.install(workspace)
        driver: MergeDriverStatus | None = MergeDriverStatus.INSTALLED
    else:
        driver = MergeDriverStatus.OFFERED if merge_driver.is_worth_offering(workspace) else None
    return InitResult(str(root), wiki, new_repository, added, kept, _warnings(workspace, added), driver)


def _checked(wiki: str) -> str:
    try:
        folder = paths.folder(wiki).rstrip("/")
    except BadValue as fault:
        raise AutoError(f"--wiki: {fault.message}.", fault.fix) from None
    if folder != "." and Targets([]).is_protected(folder):
        raise AutoError(f"--wiki: {folder} is protected, so no run could change a page in it.", "Name another folder.")
    return folder


def _refuse_inside_a_workspace(root: Path) -> None:
    """Raise AutoError in another workspace's own folders. Elsewhere below one, a workspace is allowed."""
    if (root / FOLDER).is_dir() or (root / ".git").exists():
        return
    try:
        outer = Workspace.find(root)
        taken = [outer.root / folder for folder in (outer.wiki, FOLDER, outputs.FOLDER, "scripts") if folder != "."]
    except AutoError:
        return
    if any(root.is_relative_to(folder) for folder in taken):
        raise AutoError(f"This folder is part of the workspace in {outer.root}.", "Run `auto init` there.")


def _warnings(workspace: Workspace, added: list[str]) -> list[str]:
    """Return a warning for each thing that would make the first run go wrong."""
    found = []
    output = f"{outputs.FOLDER}/2000-01-01/wiki-health/script.md"
    if ignored := sorted(workspace.repo.ignored([output, *workspace.ledgers, *added], even_if_tracked=False)):
        names = markup.some([f"{outputs.FOLDER}/" if path == output else path for path in ignored])
        found.append(f"Git ignores {names}, which runs need. `git check-ignore -v PATH` shows the rule to remove.")
    return found


def _ensure_repository(root: Path) -> bool:
    """Make a git repository unless the folder is in one, and return whether it was made."""
    try:
        Repository.around(root)
    except NotARepository:
        if root == Path.home().resolve():
            fix = "Make a folder for the wiki, as with `auto -C ~/wiki init`."
            raise AutoError("This is your home folder, which would become a git repository.", fix) from None
        Git(root).run("init", "--quiet")
        return True
    return False


def _guess_wiki(root: Path) -> str:
    """Return the wiki's folder: `wiki/`, a vault, or a root that is mostly notes. Otherwise it is a new `wiki/`."""
    if named := [folder.name for folder in root.glob("[Ww][Ii][Kk][Ii]") if folder.is_dir()]:
        return max(named)
    marks = [mark for depth in range(3) for mark in root.glob(f"{'*/' * depth}.obsidian")]
    folders = [str(mark.parent.relative_to(root)) for mark in marks]
    vaults = [folder for folder in folders if folder == "." or not Targets([]).is_protected(folder)]
    if vaults:
        return min(vaults, key=len)
    listed = Git(root).records("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    media = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf")
    counted = [path for path in listed if not path.startswith((".", f"{FOLDER}/")) and not path.lower().endswith(media)]
    notes = [path for path in counted if pages.is_page(path) and path.lower() not in _NOT_NOTES]
    return "." if len(notes) * 2 > len(counted) else "wiki"


def _starter_files(wiki: str) -> dict[str, bytes]:
    """Return the content of each starter file by its path, adapted to the wiki's folder."""
    inside, found = "" if wiki == "." else f"{wiki}/", {_GUIDE: (_STARTER / _GUIDE).read_bytes()}
    for folder in (FOLDER, "wiki"):
        for file in sorted((_STARTER / folder).iterdir(), key=lambda file: file.name):
            if file.name.endswith(".md"):
                found[inside + file.name if folder == "wiki" else f"{folder}/{file.name}"] = file.read_bytes()
    if wiki == "wiki":
        return found

    def moved(target: re.Match[str]) -> str:
        return f"wiki_targets: [{json.dumps(inside + target[1], ensure_ascii=False)}]"

    for path in (path for path in found if path.startswith(f"{FOLDER}/")):
        found[path] = re.sub(r"wiki_targets: \[wiki/(.*)\]", moved, found[path].decode()).encode()
    found[_GUIDE] = found[_GUIDE].replace(b"wiki/", inside.encode())
    return found


def _create(root: Path, wanted: dict[str, bytes]) -> list[str]:
    """Write all of the missing files or none, and return their paths."""
    for path in wanted:
        if blocker := files.obstacle(root, path):
            raise AutoError(
                f"{path} cannot be added, since {blocker} is not a plain folder.", "Move it, and try again."
            )
    missing = [path for path in wanted if not os.path.lexists(root / path)]
    for path in missing:
        atomic.create(root / path, wanted[path])
    return missing
