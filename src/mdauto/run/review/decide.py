"""`accept` and `reject`, and landing any decision: one commit, with a log entry and a file beside the output."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from mdauto import clock, files, locks, markup, text
from mdauto.contract.model import Contract
from mdauto.contract.targets import INSTRUCTION_FILES, Targets, fold, on_date
from mdauto.errors import AutoError
from mdauto.run import held, report
from mdauto.run.follow_up import hooks, publications
from mdauto.run.land import commit, recover
from mdauto.run.land.generate import NotGenerated
from mdauto.run.request import Observer
from mdauto.run.review import queries
from mdauto.run.session import Session
from mdauto.vocabulary import Decision, Status
from mdauto.wiki import index
from mdauto.workspace import programs
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git import commits
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing import lander, ledgers, own_edits
from mdauto.workspace.landing.edits import Edit, LogEntry, Merge, Proposal
from mdauto.workspace.landing.rebase import rebase
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, state, trailers
from mdauto.workspace.record.outcome import Outcome, PageChange
from mdauto.workspace.record.receipt import VERSION, DecisionRecord, Receipt, without_names
from mdauto.workspace.workspace import Workspace


class Decided(NamedTuple):
    run: str
    slug: str
    decision: Decision
    changed: list[str]
    commit: str


def refuse_inside_a_run(verb: str) -> None:
    if os.environ.get("AUTO_RUN"):
        raise AutoError(f"`auto {verb}` is a person's decision, so it does not work from inside a run.")


def accept(workspace: Workspace, prefix: str, observer: Observer) -> Decided:
    """Land a held run's changes."""
    refuse_inside_a_run("accept")
    with deciding(workspace, prefix, observer) as receipt:
        _require_undecided(receipt)
        contract = workspace.catalog.contract(receipt.slug) if receipt.slug in workspace.catalog.slugs() else None
        pages = [_with_index_block(workspace, page) for page in held.changes(workspace, receipt)]
        details = next((page.new for page in pages if _is_details(workspace, page)), None)
        pages = [page for page in pages if not _is_details(workspace, page)]
        if contract is None:
            _require_plain_pages(workspace, receipt, pages)
        else:
            require = _require_own_files if receipt.repair else _require_targets
            require(workspace, on_date(contract, receipt.date), pages)
        pages = _following_renames(workspace, receipt, pages)
        decided = land(workspace, receipt, Decision.ACCEPTED, pages, contract, observer, details=details)
        publications.release(workspace, receipt.run)
    return as_it_stands(workspace, decided)


def _following_renames(workspace: Workspace, receipt: Receipt, pages: list[PageChange]) -> list[PageChange]:
    """Return the edits under the names that their pages have now, unless such a name is protected."""
    edited = [page.path for page in pages if None not in (page.base, page.new)]
    gone = [path for path in edited if not os.path.lexists(workspace.root / path)]
    names = commits.names_now(workspace.repo, str(receipt.commit), gone) if gone else {}
    plain = {old: new for old, new in names.items() if Targets(["."]).allows(new) and not _is_runners(workspace, new)}
    return [page._replace(path=plain.get(page.path, page.path)) for page in pages]


def as_it_stands(workspace: Workspace, decided: Decided) -> Decided:
    """Return a decision as it stands after the sync, which may have landed it again.

    Raises AutoError if it was taken back.
    """
    if not workspace.settings.sync:
        return decided
    workspace.history.refresh()
    if commit := workspace.history.decisions(decided.run).get(decided.decision):
        return decided._replace(commit=commit)
    message = f"The run {decided.run} is not {decided.decision}: another machine's change came first."
    raise AutoError(message, f"`auto show {decided.run}` says how it stands.")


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


def _is_details(workspace: Workspace, page: PageChange) -> bool:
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


def reject(workspace: Workspace, prefix: str, observer: Observer) -> Decided:
    with deciding(workspace, prefix, observer) as receipt:
        _require_undecided(receipt)
        decided = land(workspace, receipt, Decision.REJECTED, [], contract_if_valid(workspace, receipt), observer)
        publications.cancel(workspace, receipt.run)
    if receipt.queue and receipt.queue["taken"]:
        back = receipt.queue["reserved"].get(receipt.run, 0)
        if back:
            observer.tell(f"A later run is handed {markup.counted(back, 'item')} of it once more.")
        if dropped := receipt.queue["taken"] - back:
            observer.tell(
                f"Rejected for the second time, and so never handed on again: {markup.counted(dropped, 'item')}."
            )
    return as_it_stands(workspace, decided)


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


@contextmanager
def deciding(workspace: Workspace, prefix: str, observer: Observer) -> Iterator[Receipt]:
    """Open a session for a decision, and give the landed run that it is about."""
    workspace.check_state()
    with Session(workspace, observer), locks.wait_for(workspace.local / "deciding"):
        workspace.history.refresh()
        receipt = queries.find(workspace, prefix)
        if receipt.commit is None:
            if receipt.dry_run:
                raise AutoError(f"{receipt.run} was a dry run, which lands nothing.", f"Use `auto run {receipt.slug}`.")
            raise AutoError(f"The run {receipt.run} has not landed: it is {queries.standing(receipt)}.")
        workspace.journal.folder(receipt.run).mkdir(parents=True, exist_ok=True)
        yield workspace.history.find(receipt.run)  # as it was committed, since the decision is too


def _require_undecided(receipt: Receipt) -> None:
    is_in_the_wiki = (receipt.decision or receipt.status) in ("promoted", "accepted")
    fix = f"`auto undo {receipt.run}` takes its changes back." if is_in_the_wiki else ""
    if receipt.status != Status.HELD:
        raise AutoError(f"The run {receipt.run} is not held: it is {queries.standing(receipt)}.", fix)
    if receipt.decision:
        raise AutoError(f"The run {receipt.run} has been {receipt.decision} already.", fix)


def contract_if_valid(workspace: Workspace, receipt: Receipt) -> Contract | None:
    with suppress(AutoError):
        return workspace.catalog.contract(receipt.slug)
    return None


def land(
    workspace: Workspace,
    receipt: Receipt,
    decision: Decision,
    pages: Sequence[PageChange],
    contract: Contract | None,
    observer: Observer,
    draft_lines: Sequence[bytes] = (),
    details: bytes | None = None,
) -> Decided:
    """Land a decision with these changes to pages, as one commit."""
    has_newer_memory = workspace.history.landed(
        Kind.TAKEN_IN, Kind.HAS_MEMORY, slug=receipt.slug, landed_after=receipt.run, limit=1
    )
    generated, turn = _generated(workspace, receipt, pages, contract, observer) if contract and pages else ([], None)
    now = clock.local_now((contract and contract.timezone) or workspace.settings.timezone)
    title, path = contract.title if contract else receipt.slug, outputs.decision_path(receipt.output or "", decision)

    released = _released(workspace, receipt) if decision == Decision.ACCEPTED else {}
    remembering = replace(receipt, memory=released["memory"]) if released else receipt

    def compose(versions: Versions) -> tuple[Proposal, list[str]]:
        builder = ledgers.IndexBuilder(workspace, versions.commit)
        versions.load([*workspace.ledgers, path, *(page.path for page in pages)])
        try:
            rebased = rebase(versions, pages, generated, draft_lines)
        except Conflict as conflict:
            raise AutoError(f"{conflict}.", _way_out_of_conflict(receipt, decision)) from None
        page_edits, changed = rebased.edits, rebased.changed
        if decision == Decision.UNDONE:
            if not {page.path for page in pages}.intersection(changed):
                message = f"There is nothing to undo: the pages no longer hold what the run {receipt.run} wrote."
                raise AutoError(message, f"If that has moved, edit it by hand: see `auto show {receipt.run}`.")
        else:
            own_edits.keep(workspace.journal.folder(receipt.run), rebased)
        facts: dict[str, object] = {
            "run": receipt.run,
            "slug": receipt.slug,
            "decision": decision,
            "at": clock.stamp(now),
        }
        drafts = [page.path for page in rebased.uncommitted]
        unnamed = commit.uncommitted_pages(versions, drafts) if receipt.bare else ()
        facts |= {"uncommitted": without_names(drafts, unnamed), "edits": own_edits.digest_of(rebased.committed)}
        facts |= {"released": released} if released else {}
        named = without_names(changed, unnamed)
        record = json.dumps({"version": VERSION, **facts, "changed": named}, indent=2, ensure_ascii=False) + "\n"
        entry = log.decision_entry(receipt, title, decision, now.date().isoformat(), named, workspace.log_path, details)
        edits: list[Edit] = [Merge(path, None, record.encode()), *page_edits]
        edits += [*ledgers.restoring(workspace, versions), LogEntry(workspace.log_path, entry)]
        if decision == Decision.ACCEPTED and remembering.memory is not None and not (receipt.test or has_newer_memory):
            edits.append(ledgers.state_edit(versions, remembering, state.after_accept))
        edits.append(builder.edit(versions[workspace.index_path].committed.content, page_edits))
        return Proposal(
            f"{receipt.slug}: {decision} {receipt.run}\n\n{trailers.DECISION}: {receipt.run}\n", edits
        ), changed

    result = lander.land(workspace.repo, compose, turn=turn)
    assert result.commit
    workspace.history.add_landed(DecisionRecord(receipt.run, decision, result.commit), result.parent, result.commit)
    if result.value:
        hooks.enqueue(workspace, hooks.planned(workspace))
    return Decided(receipt.run, receipt.slug, decision, result.value, result.commit)


def _released(workspace: Workspace, receipt: Receipt) -> dict[str, Any]:
    """Return what accepting publishes of a run that is private only because a message set it off."""
    kept = report.kept(workspace, receipt.run) if receipt.bare else None
    if not (kept and kept.withheld["only_message"]):
        return {}
    return {"summary": kept.receipt.summary, "report": report.split(kept.body)[1], "memory": kept.receipt.memory}


def _way_out_of_conflict(receipt: Receipt, decision: Decision) -> str:
    if decision == Decision.UNDONE:
        return f"Nothing was changed. Undo later runs first, or edit the page by hand: see `auto show {receipt.run}`."
    return f"Nothing was changed. `auto run {receipt.slug}` starts afresh from the pages as they are."


def _generated(
    workspace: Workspace, receipt: Receipt, pages: Sequence[PageChange], contract: Contract, observer: Observer
) -> tuple[list[PageChange], locks.Lock | None]:
    head = workspace.repo.head()
    outcome = Outcome(receipt=receipt, contract=contract.to_data(), branch=head.branch, base_commit=head.commit)
    try:
        return commit.generated_and_turn(recover.revived(workspace, outcome, observer), pages, lander.Place())
    except NotGenerated as cause:
        fix = f"Nothing was changed. Mend `generates` in {contract.path}."
        raise AutoError("\n".join(markup.plain_lines(str(cause))), fix) from None
