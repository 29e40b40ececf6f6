"""`auto undo`: taking back what a run itself wrote, wherever its pages are now."""

from mdauto import markup, text
from mdauto.contract.targets import Targets
from mdauto.errors import AutoError
from mdauto.run.request import Observer
from mdauto.run.review import decide
from mdauto.run.review.decide import Decided
from mdauto.run.review.landed import landed_changes
from mdauto.vocabulary import Decision, Status
from mdauto.wiki import index
from mdauto.workspace.git import commits, diff
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def undo(workspace: Workspace, prefix: str, observer: Observer) -> Decided:
    """Take back the changes of a promoted or accepted run. Raises AutoError if that would change nothing."""
    with decide.deciding(workspace, prefix, observer) as receipt:
        _require_in_the_wiki(receipt)
        contract, landed = decide.contract_if_valid(workspace, receipt), landed_changes(workspace, receipt)
        if landed.elsewhere:
            message = f"Its change to {markup.some(landed.elsewhere)} was never committed, and is not on this machine."
            raise AutoError(message, "Undo it on the machine that landed it.")
        generated = Targets([path for step in (contract.generates if contract else ()) for path in step.paths])
        done = [page for page in landed.pages if not generated.allows(page.path)]
        names = commits.names_now(workspace.repo, landed.commit, [page.path for page in done if page.new is not None])
        pages = [_reversed(workspace, page)._replace(path=names.get(page.path, page.path)) for page in done]
        pages = _sparing_later_lines(workspace, receipt, pages)
        decided = decide.land(workspace, receipt, Decision.UNDONE, pages, contract, observer, landed.draft_lines)
    if untouched := sorted({page.path for page in pages} - {*decided.changed}):
        observer.warn(f"The run's change was no longer in {markup.some(untouched)}.")
    return decide.as_it_stands(workspace, decided)


def _require_in_the_wiki(receipt: Receipt) -> None:
    if receipt.decision == Decision.UNDONE:
        raise AutoError(f"The run {receipt.run} has been undone already.")
    if receipt.status != Status.PROMOTED and receipt.decision != Decision.ACCEPTED:
        fix = f"Use `auto reject {receipt.run}`." if receipt.status == Status.HELD and not receipt.decision else ""
        raise AutoError(f"The run {receipt.run} changed no page: it is {receipt.decision or receipt.status}.", fix)


def _reversed(workspace: Workspace, page: PageChange) -> PageChange:
    block = text.block_of(page.new or b"", index.BLOCK) if page.path == workspace.index_path else None
    earlier = page.base if block is None else text.with_block(page.base or index.HEADING, index.BLOCK, block)
    return PageChange(page.path, page.new, earlier)


def _sparing_later_lines(workspace: Workspace, receipt: Receipt, pages: list[PageChange]) -> list[PageChange]:
    """Return the changes with each page that the run created only emptied of its lines, if others have added to it."""
    versions = Versions(workspace.repo, workspace.repo.head().commit)
    versions.load(page.path for page in pages)
    is_a_move = any(page.base is None for page in pages)
    spared = []
    for page in pages:
        file = versions[page.path]
        if file.working is None and file.committed.content is not None and page.base is not None:
            fix = f"Commit that, and run `auto undo {receipt.run}` again."
            raise AutoError(f"{page.path} has been moved or deleted, and that is not committed.", fix)
        has_more = file.working is not None and diff.bare_lines(file.working) != diff.bare_lines(page.base)
        spared.append(page._replace(new=b"") if page.new is None and has_more and not is_a_move else page)
    return spared
