"""What a held run proposes, which of it a person has chosen, and whether that may land today."""

import os
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from mdauto import files, markup, text
from mdauto.contract.model import Contract
from mdauto.contract.targets import INSTRUCTION_FILES, Targets, fold, on_date
from mdauto.errors import AutoError
from mdauto.run import held
from mdauto.run.review import queries
from mdauto.vocabulary import Status
from mdauto.wiki import index
from mdauto.workspace import programs
from mdauto.workspace.git import commits
from mdauto.workspace.record import state
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Chosen(NamedTuple):
    """A held run's changes, under the names that their pages have now. What it adds to the log is one of them."""

    pages: list[PageChange]
    turned_down: list[PageChange]
    contract: Contract | None


def chosen(workspace: Workspace, receipt: Receipt, only: Sequence[str] | None = None) -> Chosen:
    """Return the changes to these pages or folders, or all. Raises AutoError unless they may be accepted."""
    proposed = _in_patch(workspace, receipt)
    contract = workspace.catalog.contract(receipt.slug) if receipt.slug in workspace.catalog.slugs() else None
    names = _names_now(workspace, receipt, proposed)
    wanted = set(names) if only is None else {path for name in only for path in _meant(workspace, receipt, name, names)}
    pages = [page for page in proposed if page.path in wanted and not is_details(workspace, page)]
    if only is not None and not pages:
        raise AutoError("No page is chosen.", "Choose one, or reject the run.")
    if contract is None:
        _require_plain_pages(workspace, receipt, pages)
    else:
        require = _require_own_files if receipt.repair else _require_targets
        require(workspace, on_date(contract, receipt.date), pages)
    renamed = {page.path: page._replace(path=names[page.path]) for page in proposed}
    return Chosen(
        [page for path, page in renamed.items() if path in wanted],
        [page for path, page in renamed.items() if path not in wanted],
        contract,
    )


def pages_of(workspace: Workspace, receipt: Receipt) -> list[PageChange]:
    """Return all of a held run's changes, under the names that their pages have now."""
    proposed = _in_patch(workspace, receipt)
    names = _names_now(workspace, receipt, proposed)
    return [page._replace(path=names[page.path]) for page in proposed]


def _in_patch(workspace: Workspace, receipt: Receipt) -> list[PageChange]:
    require_undecided(receipt)
    return [_with_index_block(workspace, page) for page in held.changes(workspace, receipt)]


def _meant(workspace: Workspace, receipt: Receipt, name: str, names: dict[str, str]) -> list[str]:
    """Return the pages that a person means by a path: from the workspace, the wiki or the repository."""
    starts = (workspace.root, workspace.root / workspace.wiki, workspace.repo.top)
    for start in starts if name else ():
        typed = fold(posixpath.relpath(start / name, workspace.root))
        exact = [old for old, new in names.items() if posixpath.normpath(name) in (old, new)]
        alike = [
            old
            for old, new in names.items()
            for path in map(fold, {old, new})
            if path in (typed, f"{typed}.md") or path.startswith(f"{typed}/")
        ]
        if exact or alike:
            return exact or alike
    changes = markup.some(list(map(markup.spelt, names.values())), 20) or "no page"
    raise AutoError(f"The run {receipt.run} does not change {markup.spelt(name)!r}.", f"It changes {changes}.")


def _names_now(workspace: Workspace, receipt: Receipt, pages: list[PageChange]) -> dict[str, str]:
    """Return the name that each page has now, unless such a name is protected."""
    edited = [page.path for page in pages if None not in (page.base, page.new)]
    gone = [path for path in edited if not os.path.lexists(workspace.root / path)]
    names = commits.names_now(workspace.repo, str(receipt.commit), gone) if gone else {}
    plain = {old: new for old, new in names.items() if Targets(["."]).allows(new) and not _is_runners(workspace, new)}
    return {page.path: plain.get(page.path, page.path) for page in pages}


def require_undecided(receipt: Receipt) -> None:
    is_in_the_wiki = (receipt.decision or receipt.status) in ("promoted", "accepted")
    fix = f"`auto undo {receipt.run}` takes its changes back." if is_in_the_wiki else ""
    if receipt.status != Status.HELD:
        raise AutoError(f"The run {receipt.run} is not held: it is {queries.standing(receipt)}.", fix)
    if receipt.decision:
        raise AutoError(f"The run {receipt.run} has been {receipt.decision} already.", fix)


def _require_targets(workspace: Workspace, contract: Contract, pages: Sequence[PageChange]) -> None:
    targets = programs.targets_of(workspace, contract)
    if outside := [page.path for page in pages if not targets.allows(page.path) or _is_runners(workspace, page.path)]:
        fix = f"Add them to `wiki_targets` in {contract.path}, or reject the run."
        raise AutoError(f"{contract.slug} may no longer change {markup.some(outside)}, as its patch does.", fix)


def _require_plain_pages(workspace: Workspace, receipt: Receipt, pages: Sequence[PageChange]) -> None:
    """Raise AutoError unless these are pages that any contract could name, since the run's own is gone."""
    anywhere = Contract(path="", digest="", body="", slug=receipt.slug, title="", retries=0, wiki_targets=(".",))
    targets = programs.targets_of(workspace, anywhere)
    if outside := [page.path for page in pages if not targets.allows(page.path) or _is_runners(workspace, page.path)]:
        message = (
            f"The contract of {receipt.slug} is gone, and only a contract can allow a change to {markup.some(outside)}."
        )
        raise AutoError(message, f"Restore automations/{receipt.slug}.md, or reject the run.")


def is_details(workspace: Workspace, page: PageChange) -> bool:
    """Return whether a change is what the run adds to the log."""
    return page.path == workspace.log_path and page.base == b""


def _is_runners(workspace: Workspace, path: str) -> bool:
    return fold(path) in (fold(state.PATH), fold(workspace.log_path))


def is_new_script(path: str) -> bool:
    """Return whether a build or a repair may add a file of this name."""
    is_plain = re.fullmatch(r"scripts(/[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}){1,4}", path) is not None
    return is_plain and fold(path).rpartition("/")[2] not in INSTRUCTION_FILES


def repairable(workspace: Workspace, contract: Contract) -> set[str]:
    """Return the files that a repair may change: the contract, and the scripts that nothing else runs."""
    others = [command for each in workspace.catalog.valid() if each.slug != contract.slug for command in each.commands]
    shared = programs.executed_by(workspace.root, [*others, *programs.settings_commands(workspace)])
    own = programs.executed_by(workspace.root, contract.commands).keys() - shared.keys()
    return {contract.path, *(path for path in own if Targets([path]).allows(path))}


def _require_own_files(workspace: Workspace, contract: Contract, pages: Sequence[PageChange]) -> None:
    own = repairable(workspace, contract) | {
        page.path for page in pages if page.base is None and is_new_script(page.path)
    }
    if outside := [page.path for page in pages if page.path not in own]:
        message = f"A repair may change only {contract.slug}'s own contract and scripts, not {markup.some(outside)}."
        raise AutoError(message, f"Reject it, and run `auto repair {contract.slug}` again.")


def _with_index_block(workspace: Workspace, page: PageChange) -> PageChange:
    """Return a held change to the index with the index's block on both sides.

    The held run's own commit may have added the block, right beside the lines that its patch changes.
    """
    if page.path != workspace.index_path or text.block_of(page.base or b"", index.BLOCK) is not None:
        return page
    block = text.block_of(files.read(workspace.root / page.path) or b"", index.BLOCK)
    if block is None or page.new is None:
        return page
    base = index.HEADING if page.base is None else page.base
    return page._replace(
        base=text.with_block(base, index.BLOCK, block), new=text.with_block(page.new, index.BLOCK, block)
    )
