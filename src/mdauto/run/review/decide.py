"""`accept` and `reject`, and landing any decision: one commit, with a log entry and a file beside the output."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from mdauto import clock, locks, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import report
from mdauto.run.follow_up import hooks, publications
from mdauto.run.land import commit, recover
from mdauto.run.land.generate import NotGenerated
from mdauto.run.request import Observer
from mdauto.run.review import editing, parts, proposed, queries
from mdauto.run.review.remarks import checked_reason, mask_of, public_part
from mdauto.run.session import Session
from mdauto.vocabulary import Decision
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing import index_block, lander, ledgers, own_edits
from mdauto.workspace.landing.edits import Edit, LogEntry, Merge, Proposal
from mdauto.workspace.landing.rebase import rebase
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, state, taken, trailers
from mdauto.workspace.record.outcome import Outcome, PageChange
from mdauto.workspace.record.receipt import VERSION, DecisionRecord, Receipt, Remarks, without_names
from mdauto.workspace.workspace import Workspace


class Decided(NamedTuple):
    run: str
    slug: str
    decision: Decision
    changed: list[str]
    commit: str
    reason: str | None
    turned_down: list[str]
    edited: list[str]


def refuse_inside_a_run(verb: str) -> None:
    if os.environ.get("AUTO_RUN"):
        raise AutoError(f"`auto {verb}` is a person's decision, so it does not work from inside a run.")


def reason_of(workspace: Workspace, verb: str, typed: str | None) -> str | None:
    """Return a reason as it is kept. Later runs take it for a person's words, so no run may give one."""
    if typed:
        refuse_inside_a_run(f"{verb} --reason")
    return checked_reason(workspace, typed)


def to_edit(
    workspace: Workspace, prefix: str, only: Sequence[str] | None = None, edits: Sequence[PageChange] = ()
) -> tuple[str, list[editing.Offer]]:
    """Return a held run's id, and its pages for a person to edit. That may take hours, so it holds no lock."""
    refuse_inside_a_run("accept")
    receipt = _landed(workspace, prefix)
    chosen = proposed.chosen(workspace, receipt, only)
    _require_whole_moves(workspace, chosen.pages, chosen.turned_down)
    if not (offers := editing.offers(workspace, receipt.run, chosen.pages, edits)):
        raise AutoError(f"The run {receipt.run} proposes no text that could be edited.", "Accept it as it is.")
    return receipt.run, offers


def accept(
    workspace: Workspace,
    prefix: str,
    observer: Observer,
    *,
    only: Sequence[str] | None = None,
    edits: Sequence[PageChange] | None = None,
    reason: str | None = None,
) -> Decided:
    """Land a held run's changes: all, or `only` those to some pages. `edits` take the place of the run's own."""
    refuse_inside_a_run("accept")
    reason = reason_of(workspace, "accept", reason)
    with deciding(workspace, prefix, observer) as receipt:
        chosen = proposed.chosen(workspace, receipt, only)
        applied = _as_edited(workspace, receipt, chosen, edits, observer)
        left = sorted([*chosen.turned_down, *applied.turned_down])
        _require_whole_moves(workspace, applied.pages, left)
        details = next((page.new for page in applied.pages if proposed.is_details(workspace, page)), None)
        pages, whole = (
            _without_details(workspace, each) for each in (applied.pages, chosen.pages + chosen.turned_down)
        )
        broken, dead = parts.link_trouble(workspace, receipt.run, pages, whole) if pages != whole else ("", "")
        if broken and not applied.edited:
            fix = "Choose the pages that mend them too, or leave out the page that they lead to."
            raise AutoError(f"Without the other pages, working links would break: {broken}.", fix)
        typed, cut = editing.persons_lines(whole, [page for page in pages if page.path in applied.edited])
        is_partial = only is not None or bool(left)
        said = Remarks("", reason, [], is_partial, [page.path for page in left], applied.edited, typed, cut)
        decided = land(workspace, receipt, Decision.ACCEPTED, pages, chosen.contract, observer, said, details=details)
        if not is_partial:
            publications.release(workspace, receipt.run)
        elif publications.cancel(workspace, receipt.run):
            observer.tell("Its pull requests are turned down with the rest.")
    if broken or dead:
        observer.warn(f"These links lead nowhere now: {', '.join(filter(None, (broken, dead)))}.")
    return as_it_stands(workspace, decided)


def _as_edited(
    workspace: Workspace,
    receipt: Receipt,
    chosen: proposed.Chosen,
    edits: Sequence[PageChange] | None,
    observer: Observer,
) -> editing.Applied:
    if edits is None:
        if editing.has_edits(workspace, receipt.run, chosen.pages):
            observer.warn(
                f"Your earlier edit is not part of this. It stays in {editing.folder(workspace, receipt.run)}"
            )
        return editing.Applied(chosen.pages, [], [])
    editable = {page.path for page in (*chosen.pages, *chosen.turned_down) if page.new is not None}
    if unknown := [markup.spelt(edit.path) for edit in edits if edit.path not in editable]:
        raise AutoError(f"The run {receipt.run} proposes no text for {markup.some(unknown)}.")
    editing.keep(workspace, receipt.run, edits)
    return editing.applied(workspace, chosen.pages, {edit.path: edit for edit in edits}, mask_of(workspace))


def _without_details(workspace: Workspace, pages: Sequence[PageChange]) -> list[PageChange]:
    return [page for page in pages if not proposed.is_details(workspace, page)]


def _require_whole_moves(workspace: Workspace, chosen: Sequence[PageChange], left: Sequence[PageChange]) -> None:
    parts.require_whole_moves(_without_details(workspace, chosen), _without_details(workspace, left))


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


def reject(workspace: Workspace, prefix: str, observer: Observer, *, reason: str | None = None) -> Decided:
    """Turn down all of a held run's changes."""
    said = Remarks(reason=reason_of(workspace, "reject", reason))
    with deciding(workspace, prefix, observer) as receipt:
        proposed.require_undecided(receipt)
        decided = land(workspace, receipt, Decision.REJECTED, [], contract_if_valid(workspace, receipt), observer, said)
        publications.cancel(workspace, receipt.run)
    if receipt.queue and receipt.queue["taken"] and receipt.duplicate_of:
        observer.tell(f"What the run {receipt.duplicate_of} has taken stays so. Any other item is handed on again.")
    elif receipt.queue and receipt.queue["taken"]:
        back = receipt.queue["reserved"].get(receipt.run, 0)
        if back:
            observer.tell(f"A later run is handed {markup.counted(back, 'item')} of it once more.")
        if dropped := receipt.queue["taken"] - back:
            observer.tell(
                f"Rejected for the second time, and so never handed on again: {markup.counted(dropped, 'item')}."
            )
    return as_it_stands(workspace, decided)


@contextmanager
def deciding(workspace: Workspace, prefix: str, observer: Observer) -> Iterator[Receipt]:
    """Open a session for a decision, and give the landed run that it is about."""
    workspace.check_state()
    with Session(workspace, observer), locks.wait_for(workspace.local / "deciding"):
        receipt = _landed(workspace, prefix)
        workspace.journal.folder(receipt.run).mkdir(parents=True, exist_ok=True)
        yield receipt


def _landed(workspace: Workspace, prefix: str) -> Receipt:
    workspace.history.refresh()
    receipt = queries.find(workspace, prefix)
    if receipt.commit is None:
        if receipt.dry_run:
            raise AutoError(f"{receipt.run} was a dry run, which lands nothing.", f"Use `auto run {receipt.slug}`.")
        raise AutoError(f"The run {receipt.run} has not landed: it is {queries.standing(receipt)}.")
    return workspace.history.find(receipt.run)  # as it was committed, since the decision is too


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
    said: Remarks,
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
    items = taken.path_of(receipt.slug, receipt.date, receipt.run)
    remembering = replace(receipt, memory=released["memory"]) if released else receipt

    def compose(versions: Versions) -> tuple[Proposal, tuple[Remarks, Remarks]]:
        builder = index_block.IndexBuilder(workspace, versions.commit, versions.conversions)
        versions.load([*workspace.ledgers, path, items, *(page.path for page in pages)])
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
        drafts = [page.path for page in rebased.uncommitted]
        unnamed = commit.uncommitted_pages(versions, [*drafts, *said.turned_down]) if receipt.bare else ()
        whole = said._replace(at=clock.stamp(now), changed=changed)
        public = public_part(receipt, whole, rebased, unnamed)
        if public.local:
            report.keep_remarks(workspace, receipt.run, decision, whole)
        facts = {"version": VERSION, "run": receipt.run, "slug": receipt.slug, "decision": decision, **public.to_json()}
        facts |= {"changed": public.changed, "uncommitted": without_names(drafts, unnamed)}
        facts |= {"edits": own_edits.digest_of(rebased.committed)} | ({"released": released} if released else {})
        record = json.dumps(facts, indent=2, ensure_ascii=False) + "\n"
        entry = log.decision_entry(receipt, title, decision, public, workspace.log_path, details)
        edits: list[Edit] = [Merge(path, None, record.encode()), *page_edits]
        edits += [*ledgers.restoring(workspace, versions), LogEntry(workspace.log_path, entry)]
        if decision == Decision.ACCEPTED and (reserved := versions[items].committed.content):
            edits.append(Merge(taken.accepted_copy(items), None, reserved))
        if decision == Decision.ACCEPTED and remembering.memory is not None and not (receipt.test or has_newer_memory):
            edits.append(ledgers.state_edit(versions, remembering, state.after_accept))
        edits.append(builder.edit(versions[workspace.index_path].committed.content, page_edits))
        message = f"{receipt.slug}: {decision} {receipt.run}\n\n{trailers.DECISION}: {receipt.run}\n"
        return Proposal(message, edits), (whole, public)

    result = lander.land(workspace.repo, compose, turn=turn)
    assert result.commit
    whole, public = result.value
    record = DecisionRecord(receipt.run, decision, result.commit, public)
    workspace.history.add_landed(record, result.parent, result.commit)
    if whole.changed:
        hooks.enqueue(workspace, hooks.planned(workspace))
    if whole.reason and not public.reason:
        observer.tell("The run has private text, so your reason stays on this machine too.")
    lists = [*whole.turned_down], [*whole.edited]
    return Decided(receipt.run, receipt.slug, decision, [*whole.changed], result.commit, whole.reason, *lists)


def _released(workspace: Workspace, receipt: Receipt) -> dict[str, Any]:
    """Return what accepting publishes of a run that is private only because a message set it off."""
    kept = report.kept(workspace, receipt.run) if receipt.bare else None
    if not (kept and kept.withheld["only_message"]):
        return {}
    return {"summary": kept.receipt.summary, "report": report.split(kept.body)[1], "memory": kept.receipt.memory}


def _way_out_of_conflict(receipt: Receipt, decision: Decision) -> str:
    if decision == Decision.UNDONE:
        return f"Nothing was changed. Undo later runs first, or edit the page by hand: see `auto show {receipt.run}`."
    freeing = (
        f"After `auto reject {receipt.run}`, which frees its items, "
        if receipt.queue and receipt.queue["taken"]
        else ""
    )
    return (
        f"Nothing was changed. `auto accept {receipt.run} --edit` shows both versions, for you to choose. "
        f"{freeing}`auto run {receipt.slug}` starts afresh from the pages as they are."
    )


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
