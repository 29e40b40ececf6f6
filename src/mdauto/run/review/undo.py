"""`auto undo`: taking back what a run itself wrote, wherever its pages are now."""

from mdauto import markup, text
from mdauto.contract.targets import Targets
from mdauto.errors import AutoError
from mdauto.run import report
from mdauto.run.request import Observer
from mdauto.run.review import decide
from mdauto.run.review.decide import Decided
from mdauto.run.review.landed import landed_changes
from mdauto.vocabulary import Decision, Status
from mdauto.wiki import index
from mdauto.workspace.git import commits, diff
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt, Remarks
from mdauto.workspace.workspace import Workspace


def undo(workspace: Workspace, prefix: str, observer: Observer, *, reason: str | None = None) -> Decided:
    """Take back the changes of a promoted or accepted run. Raises AutoError if that would change nothing."""
    said = Remarks(reason=decide.reason_of(workspace, "undo", reason))
    with decide.deciding(workspace, prefix, observer) as receipt:
        _require_in_the_wiki(receipt)
        contract, landed = decide.contract_if_valid(workspace, receipt), landed_changes(workspace, receipt)
        if landed.elsewhere:
            message = f"Its change to {markup.some(landed.elsewhere)} was never committed, and is not on this machine."
            raise AutoError(message, "Undo it on the machine that landed it.")
        generated = Targets([path for step in (contract.generates if contract else ()) for path in step.paths])
        accepted = report.remarks_on(workspace, receipt.run, Decision.ACCEPTED)
        done = [_runs_part(page, accepted) for page in landed.pages if not generated.allows(page.path)]
        done = [page for page in done if page.base != page.new]
        names = commits.names_now(workspace.repo, landed.commit, [page.path for page in done if page.new is not None])
        pages = [_reversed(workspace, page)._replace(path=names.get(page.path, page.path)) for page in done]
        pages = _sparing_later_lines(workspace, receipt, pages)
        decided = decide.land(workspace, receipt, Decision.UNDONE, pages, contract, observer, said, landed.draft_lines)
    if theirs := sorted({*accepted.typed, *accepted.cut}):
        observer.tell(f"Your own edits to its proposal stay: {markup.some(theirs)}")
    if untouched := sorted({page.path for page in pages} - {*decided.changed}):
        observer.warn(f"The run's change was no longer in {markup.some(untouched)}.")
    return decide.as_it_stands(workspace, decided)


def changed_pages(workspace: Workspace, receipt: Receipt) -> list[str]:
    """Return the pages that an undo is about, or raise AutoError if the run's changes are not in them."""
    _require_in_the_wiki(receipt)
    return [*(report.remarks_on(workspace, receipt.run, Decision.ACCEPTED) if receipt.decision else receipt).changed]


def _require_in_the_wiki(receipt: Receipt) -> None:
    if receipt.decision == Decision.UNDONE:
        raise AutoError(f"The run {receipt.run} has been undone already.")
    if receipt.status != Status.PROMOTED and receipt.decision != Decision.ACCEPTED:
        fix = f"Use `auto reject {receipt.run}`." if receipt.status == Status.HELD and not receipt.decision else ""
        raise AutoError(f"The run {receipt.run} changed no page: it is {receipt.decision or receipt.status}.", fix)


def _runs_part(page: PageChange, accepted: Remarks) -> PageChange:
    """Return an accepted change as if the person had made their edits to the proposal first, and the run the rest."""
    if page.path not in (*accepted.typed, *accepted.cut):
        return page
    is_typed, is_cut = accepted.has_typed(page.path), accepted.has_cut(page.path)
    before, theirs = diff.bare_lines(page.base), []
    for start, end, lines in diff.hunks(before, diff.bare_lines(page.new)):
        restored = [line for line in before[start:end] if not is_cut(line)]
        has_runs_lines = any(line.strip() and not is_typed(line) for line in lines)
        typed = [
            line
            for line, below in zip(lines, [*lines[1:], b""], strict=False)
            if is_typed(line) or (not line.strip() and is_typed(below))
        ]
        theirs.append(diff.Hunk(start, end, _instead_of(restored, typed) if has_runs_lines or not typed else typed))
    content = b"".join(line + b"\n" for line in diff.applied(before, theirs))
    return page._replace(base=text.with_line_ends_of(page.new or b"", content))


def _instead_of(old: list[bytes], typed: list[bytes]) -> list[bytes]:
    """Return both sets of lines. A typed one takes the place of an old one with the same `key:`."""
    places = {line.split()[0]: at for at, line in enumerate(old) if line.split() and line.split()[0].endswith(b":")}
    result = list(old)
    for line in typed:
        if (at := places.pop(b"".join(line.split()[:1]), None)) is None:
            result.append(line)
        else:
            result[at] = line
    return result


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
