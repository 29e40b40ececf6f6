"""`auto index`: the index's block, and the list of automations in AGENTS.md."""

from contextlib import suppress
from typing import NamedTuple

from mdauto import files, markup, text
from mdauto.errors import AutoError
from mdauto.run.maintenance import proposal
from mdauto.run.request import Observer
from mdauto.run.session import Session
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.landing import index_block, lander
from mdauto.workspace.landing.edits import Block, Edit, Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.workspace import Workspace

BLOCK = "automations"


class Refreshed(NamedTuple):
    changed: list[str]
    commit: str | None


def guide_path(workspace: Workspace) -> str | None:
    """Return the path of the guide, following AGENTS.md where it is a link, or None if it cannot be written."""
    real = (workspace.root / "AGENTS.md").resolve()
    return str(real.relative_to(workspace.root)) if real.is_relative_to(workspace.root) else None


def automations_edit(workspace: Workspace, path: str) -> Block:
    lines = [
        f"- {markup.link(contract.slug, contract.path, on_page=path)}: {markup.inline(contract.title)}"
        f" (`{'`, `'.join(map(markup.one_line, contract.schedule))}`)\n"
        for contract in workspace.catalog.valid()
    ]
    return Block(path, BLOCK, "".join(lines).encode(), b"# Automations\n")


def refresh(workspace: Workspace, observer: Observer) -> Refreshed:
    """Refresh the wiki's index and the guide's list of automations, as one commit."""
    with Session(workspace, observer):
        return refresh_in_session(workspace)


def refresh_in_session(workspace: Workspace) -> Refreshed:
    repo, guide = workspace.repo, guide_path(workspace)
    listing = automations_edit(workspace, guide) if guide else None
    paths = [workspace.index_path, *filter(None, [guide])]
    before = {path: files.read(workspace.root / path) for path in paths}
    has_drafts = bool(repo.git.run("status", "--porcelain", "--untracked-files=normal", "--", repo.full(FOLDER)))
    is_ignored = bool(guide and repo.ignored([guide], even_if_tracked=False))

    def compose(versions: Versions) -> tuple[Proposal, bool]:
        edits: list[Edit] = [index_block.index_edit(workspace, versions)]
        # A list that names uncommitted contracts, or sits in an uncommitted file, is the person's to commit.
        if listing and not (has_drafts or is_ignored):
            file = versions[listing.path]
            edits += [listing] if file.committed.content is not None or file.working is None else []
        return proposal("Refresh the index", "index", edits), listing in edits

    result = lander.land(repo, compose)
    if listing and not result.value:
        write_listing(workspace, listing)
    return Refreshed([path for path in paths if files.read(workspace.root / path) != before[path]], result.commit)


def keep_listed(workspace: Workspace) -> None:
    """Bring the guide's list of automations up to date on disk, if it has one."""
    if listing := _outdated_listing(workspace):
        write_listing(workspace, listing)


def commit_listing(workspace: Workspace, observer: Observer) -> None:
    """Refresh the guide's list if it has an outdated one. An edit left on disk would stand in the way of a sync."""
    if _outdated_listing(workspace):
        with suppress(AutoError):  # git is busy, and the audit will ask for `auto index`
            refresh(workspace, observer)


def _outdated_listing(workspace: Workspace) -> Block | None:
    guide = guide_path(workspace)
    if not guide or text.block_of(old := files.read(workspace.root / guide) or b"", BLOCK) is None:
        return None
    listing = automations_edit(workspace, guide)
    return listing if listing.apply(old) != old else None


def write_listing(workspace: Workspace, listing: Block) -> None:
    file = workspace.root / listing.path
    if listing.apply(old := files.read(file)) != old:
        lander.rewrite(workspace.repo, file.resolve(), listing.apply)
