"""Turning a run's outcome into its one commit."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import replace
from functools import partial

from mdauto import files, locks, markup
from mdauto.errors import AutoError
from mdauto.run import held, report
from mdauto.run.land import duplicates
from mdauto.run.land.generate import NotGenerated, generate
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.git import patch
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing import lander, ledgers
from mdauto.workspace.landing.edits import Edit, LogEntry, Merge, Proposal
from mdauto.workspace.landing.transaction import ready_head
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, state, trailers
from mdauto.workspace.record.outcome import Outcome, PageChange
from mdauto.workspace.record.receipt import Receipt, digest, render_output
from mdauto.workspace.sync import outbox
from mdauto.workspace.workspace import Workspace


def land(run: Run) -> Receipt:
    """Return the landed run's receipt, or a pending one. A pending run stays in the journal."""
    workspace, journal = run.workspace, run.workspace.journal
    run.observer.stage("Landing")
    try:
        try:
            return _land(run)
        except lander.Killed:
            return _land(run)
    except (AutoError, OSError, MemoryError) as error:
        if not journal.file(run.id).exists():  # recovery has finished what the failed attempt began
            with suppress(AutoError, OSError):
                workspace.history.refresh()
                return workspace.history.find(run.id)
        run.outcome.waiting = str(error) or "There was not enough memory."
        run.observer.warn(f"The run {run.id} of {run.receipt.slug} is waiting to land. {run.outcome.waiting}")
        return run.outcome.as_pending()


def _land(run: Run) -> Receipt:
    workspace, outcome = run.workspace, run.outcome
    place = lander.Place(outcome.branch, outcome.base_commit)
    generated: list[PageChange] = []
    turn = None
    if run.receipt.status == Status.PROMOTED and outcome.pages:
        try:
            generated, turn = generated_and_turn(run, outcome.pages, place)
        except NotGenerated as cause:
            outcome.hold(Reason.CHECK, str(cause))
    result = lander.land(
        workspace.repo,
        lambda versions: compose(workspace, outcome, generated, versions),
        place=place,
        turn=turn,
        journal_file=workspace.journal.file(run.id),
    )
    assert result.commit
    receipt = result.value
    receipt.commit = result.commit
    with suppress(AutoError, OSError):  # the next command reads the commit instead
        workspace.history.add_landed(receipt, result.parent, result.commit)
    return receipt


def generated_and_turn(
    run: Run, pages: Sequence[PageChange], place: lander.Place
) -> tuple[list[PageChange], locks.Lock | None]:
    """Return derived files that fit the HEAD which the caller, holding the turn, will land on."""
    if not run.contract.generates:
        return [], None
    repo = run.workspace.repo
    commit = ready_head(repo, *place).commit
    generated = generate(run, pages, Versions(repo, commit))  # usually without keeping other landings waiting
    with ExitStack() as unless_returned:
        turn = unless_returned.enter_context(lander.take_turn(repo))
        if (moved := repo.head().commit) != commit:
            generated = generate(run, pages, Versions(repo, moved))
        unless_returned.pop_all()
    return generated, turn


def decided(outcome: Outcome, generated: Sequence[PageChange], versions: Versions) -> tuple[Outcome, list[Edit]]:
    """Return the outcome as it stands against the repository now, and its edits to pages."""
    outcome = copy(outcome)
    outcome.receipt, outcome.notes = replace(outcome.receipt), list(outcome.notes)
    if outcome.receipt.status != Status.PROMOTED:
        return outcome, []
    try:
        edits = versions.rebased([*outcome.pages, *generated])
    except Conflict as conflict:
        outcome.hold(Reason.CONFLICT, f"{markup.inline(str(conflict), 500)}.")
        return outcome, []
    outcome.receipt.changed = sorted(edit.path for edit in edits)
    outcome.receipt.status = Status.PROMOTED if edits else Status.NO_OP
    return outcome, edits


def _decided_among_machines(
    workspace: Workspace, outcome: Outcome, generated: Sequence[PageChange], versions: Versions
) -> tuple[Outcome, list[Edit]]:
    outcome, edits = decided(duplicates.marked(workspace, outcome), generated, versions)
    if versions.on_disk:
        outbox.keep(workspace, outcome)
    return outcome, edits


def compose(
    workspace: Workspace, outcome: Outcome, generated: Sequence[PageChange], versions: Versions
) -> tuple[Proposal, Receipt]:
    """Return a run's commit, with its output, pages and ledgers, and its receipt as it then stands."""
    index = ledgers.IndexBuilder(workspace, versions.commit)
    folder = outputs.folder_of(outcome.receipt)
    taken = versions.names_in(folder)
    stem = outputs.free_stem(outcome.receipt.agent or "agent", taken)
    output = f"{folder}/{stem}.md"
    versions.load([*workspace.ledgers, output, *(page.path for page in outcome.pages)])
    decide = partial(_decided_among_machines, workspace) if workspace.settings.sync else decided
    outcome, page_edits = decide(outcome, generated, versions)
    receipt = outcome.receipt
    receipt.output = output

    written = _attachments(outcome, folder, taken | {stem + suffix for suffix in (".md", ".json", ".diff")})
    if outcome.json_report is not None:
        written[outputs.beside(output, ".json")] = outcome.json_report.encode()
    if receipt.status == Status.HELD and outcome.pages:
        written |= _patch(workspace, outcome)
    edits: list[Edit] = [Merge(output, None, render_output(receipt, report.body(outcome))), *page_edits]
    edits += [Merge(path, None, content) for path, content in written.items()]
    if not receipt.test:
        edits.append(ledgers.state_edit(versions, receipt.slug, lambda keys: state.after_run(keys, receipt)))
    edits.append(LogEntry(workspace.log_path, log.entry(receipt, outcome.contract["title"], workspace.log_path)))
    edits.append(index.edit(versions[workspace.index_path].committed.content, page_edits))
    summary = f"Summary: {markup.one_line(receipt.summary)}\n\n" if receipt.summary else ""
    return Proposal(f"{receipt.slug}: {receipt.label}\n\n{summary}{trailers.RUN}: {receipt.run}\n", edits), receipt


def _attachments(outcome: Outcome, folder: str, taken: set[str]) -> dict[str, bytes]:
    """Return the attachments by path, under names that no earlier file has."""
    tops: dict[str, str] = {}
    written = {}
    for name, content in sorted(outcome.attachments.items()):
        top, slash, rest = name.partition("/")
        if top not in tops:
            tops[top] = outputs.free_name(top, taken | set(tops.values()))
        written[f"{folder}/{tops[top]}{slash}{rest}"] = content
    if written:
        output = outcome.receipt.output or ""
        links = [markup.link(path.removeprefix(f"{folder}/"), path, on_page=output) for path in written]
        outcome.notes.append(f"Attached: {markup.some(links, 20)}")
    return written


def _patch(workspace: Workspace, outcome: Outcome) -> dict[str, bytes]:
    receipt, local = outcome.receipt, held.local_file(workspace, outcome.receipt.run)
    private = any(page.private for page in outcome.pages)
    content = patch.make(workspace.repo, outcome.pages, keep_bases_in=local.parent if private else None)
    receipt.patch = digest(content)
    outcome.notes.append(f"It would change: {markup.some([markup.inline(page.path) for page in outcome.pages], 20)}")
    if private:
        files.replace(local, content)
        outcome.notes.append(
            "The patch touches an uncommitted, unpushed or filtered page, so it stays on the machine that ran it."
        )
        return {}
    return {outputs.beside(receipt.output or "", ".diff"): content}
