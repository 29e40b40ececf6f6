"""Turning a run's outcome into its one commit."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import replace
from functools import partial

from mdauto import files, locks, markup
from mdauto.errors import AutoError
from mdauto.run import held, report
from mdauto.run.land import duplicates, superseding
from mdauto.run.land.generate import NotGenerated, generate
from mdauto.run.run import Run
from mdauto.run.sources import settling
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.git import objects, patch
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.journal import EXPOSURE
from mdauto.workspace.landing import index_block, lander, ledgers, own_edits
from mdauto.workspace.landing.edits import Busy, DraftMerge, Edit, LogEntry, Merge, Proposal
from mdauto.workspace.landing.rebase import Rebased, rebase
from mdauto.workspace.landing.transaction import ready_head
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import log, outputs, renames, state, trailers
from mdauto.workspace.record.outcome import Outcome, PageChange
from mdauto.workspace.record.receipt import Receipt, digest, render_output
from mdauto.workspace.record.taken import Record
from mdauto.workspace.sync import outbox
from mdauto.workspace.workspace import Workspace

_PRIVATE = "Its changes could publish private text. They wait until you accept them, or that text is no longer private."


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
        run.met_busy = isinstance(error, Busy) and not isinstance(error, lander.Killed)
        run.outcome.waiting = str(error) or "There was not enough memory."
        run.observer.warn(f"The run {run.id} of {run.receipt.slug} is waiting to land. {run.outcome.waiting}")
        return run.outcome.as_pending()


def _land(run: Run) -> Receipt:
    workspace, outcome = run.workspace, run.outcome
    place = lander.Place(outcome.branch, outcome.base_commit)
    generated: list[PageChange] = []
    turn = None
    run.receipt.supersedes = superseding.covered_by(workspace, outcome)
    if run.receipt.status == Status.PROMOTED and outcome.pages:
        try:
            generated, turn = generated_and_turn(run, outcome.pages, place)
        except NotGenerated as cause:
            outcome.hold(Reason.CHECK, str(cause))
    with ExitStack() as unless_screened:
        if turn:
            unless_screened.enter_context(turn)
        screen(run)
        unless_screened.pop_all()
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
        workspace.journal.drop_exposure(run.id)
        workspace.history.add_landed(receipt, result.parent, result.commit)
    return receipt


def screen(run: Run) -> None:
    """Find out what of a run must stay on this machine, if it was shown any private text."""
    if (run.folder / EXPOSURE).exists():
        from mdauto.run.private import screening  # a run that saw none does without it

        screening.screen(run)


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


def decided(outcome: Outcome, generated: Sequence[PageChange], versions: Versions) -> tuple[Outcome, Rebased]:
    """Return the outcome as it stands against the repository now, and its edits to pages."""
    outcome, nothing = copy(outcome), Rebased([], [], [])
    receipt = outcome.receipt = replace(outcome.receipt)
    outcome.notes = list(outcome.notes)
    if receipt.status != Status.PROMOTED:
        return outcome, nothing
    is_private = bool(outcome.withheld and outcome.withheld["holds"])
    try:
        rebased = rebase(versions, outcome.pages, generated)
    except Conflict as conflict:
        outcome.hold(Reason.CONFLICT, f"{markup.inline(str(conflict), 500)}.")
        if is_private:  # a tick accepts a conflict that has cleared
            outcome.hold(Reason.PRIVATE, _PRIVATE)
        return outcome, nothing
    own = {page.path for page in outcome.pages}
    if is_private and (outcome.publications or any(edit.path in own for edit in rebased.committed)):
        outcome.hold(Reason.PRIVATE, _PRIVATE)
        return outcome, nothing
    if rebased.uncommitted:
        receipt.uncommitted = sorted(page.path for page in rebased.uncommitted)
        names = markup.some([markup.inline(path) for path in receipt.uncommitted], 20)
        outcome.notes.append(f"It worked on lines that are not committed, so that change stays uncommitted: {names}")
    if versions.on_disk:  # should it land again elsewhere, only what is committed goes along
        parts = {edit.path: edit for edit in rebased.committed}
        drafts = {edit.path for edit in rebased.edits if isinstance(edit, DraftMerge)}
        outcome.handed = settling.with_drafts_noted(outcome) if drafts else outcome.handed
        outcome.pages = [
            page._replace(base=parts[page.path].base, new=parts[page.path].new) if page.path in drafts else page
            for page in outcome.pages
            if page.path in parts or page.path not in drafts
        ]
    receipt.changed = sorted({*rebased.changed, *receipt.uncommitted})
    receipt.edits = own_edits.digest_of(rebased.committed) if receipt.changed else None
    if not receipt.changed:
        receipt.status, receipt.supersedes = Status.NO_OP, []
    return outcome, rebased


def _decided_among_machines(
    workspace: Workspace, outcome: Outcome, generated: Sequence[PageChange], versions: Versions
) -> tuple[Outcome, Rebased]:
    outcome, rebased = decided(duplicates.marked(workspace, outcome, versions.commit), generated, versions)
    if versions.on_disk:
        outbox.keep(workspace, outcome)
    return outcome, rebased


def compose(
    workspace: Workspace,
    outcome: Outcome,
    generated: Sequence[PageChange],
    versions: Versions,
    later: Sequence[Receipt] = (),
) -> tuple[Proposal, Receipt]:
    """Return a run's commit, with its output, pages and ledgers, and its receipt as it then stands.

    `later` are the automation's runs that started after it, and that it lands on top of.
    """
    index = index_block.IndexBuilder(workspace, versions.commit, versions.conversions)
    outcome = _under_todays_name(outcome, versions)
    folder = outputs.folder_of(outcome.receipt)
    taken = versions.names_in(folder)
    stem = outputs.free_stem(outcome.receipt.agent or "agent", taken)
    output = f"{folder}/{stem}.md"
    versions.load([*workspace.ledgers, output, *(page.path for page in outcome.pages)])
    decide = partial(_decided_among_machines, workspace) if workspace.settings.sync else decided
    outcome, rebased = decide(outcome, generated, versions)
    receipt, page_edits = outcome.receipt, rebased.edits
    if versions.on_disk:
        own_edits.keep(workspace.journal.folder(receipt.run), rebased)
    if receipt.supersedes:
        outcome.notes.append(f"It supersedes held runs, whose changes it covers: {markup.some(receipt.supersedes, 20)}")
    receipt.output = output

    taken |= {stem + suffix for suffix in (".md", ".json", ".diff")}
    written = {} if outcome.is_bare else _attachments(outcome, folder, taken)
    receipt.queue = settling.backlog_after(outcome)
    written |= {path: record.to_bytes() for path, record in _new_records(outcome, versions).items()}
    if outcome.json_report is not None and not outcome.is_bare:
        written[outputs.beside(output, ".json")] = outcome.json_report.encode()
    if receipt.status == Status.HELD and outcome.proposed:
        written |= _patch(workspace, outcome)
    if receipt.memory is not None:
        receipt.local_memory = None
    if outcome.withheld:
        receipt, body = report.keep_local(workspace, outcome, uncommitted_pages(versions, receipt.uncommitted))
    else:
        body = report.body(outcome)
    edits: list[Edit] = [Merge(output, None, render_output(receipt, body)), *page_edits]
    edits += ledgers.restoring(workspace, versions)
    edits += [Merge(path, None, content) for path, content in written.items()]
    if not receipt.test:
        advance = partial(state.after_overtaken_run, later) if later else state.after_run
        edits.append(ledgers.state_edit(versions, receipt, advance, outcome.memory_seen))
    details = outcome.details.new if outcome.details and not (receipt.status == Status.HELD or receipt.bare) else None
    entry = log.entry(receipt, outcome.contract["title"], workspace.log_path, details)
    edits += [*ledgers.rotation(workspace, versions), LogEntry(workspace.log_path, entry)]
    edits.append(index.edit(versions[workspace.index_path].committed.content, page_edits))
    summary = f"Summary: {markup.one_line(receipt.summary)}\n\n" if receipt.summary else ""
    return Proposal(f"{receipt.slug}: {receipt.label}\n\n{summary}{trailers.RUN}: {receipt.run}\n", edits), receipt


def _under_todays_name(outcome: Outcome, versions: Versions) -> Outcome:
    """Return a run under its automation's new name, if another machine has renamed that since the run began."""
    repo = versions.repo
    if outcome.base_commit == versions.commit or (versions.on_disk and not (repo.root / renames.FOLDER).exists()):
        return outcome
    since: list[str] = []
    with suppress(GitError):  # the commit that it began on was rewritten, and collected
        then, now = (
            objects.tree_entries(repo.git, commit, [repo.full(renames.FOLDER)], "-r")
            for commit in (outcome.base_commit, versions.commit)
        )
        since = [repo.relative(path) for path in now.keys() - then.keys()]
    found = renames.parsed(versions[path].committed.content or b"" for path in since)
    return replace(outcome, receipt=replace(outcome.receipt, slug=renames.name_now(found, outcome.receipt.slug)))


def uncommitted_pages(versions: Versions, paths: Sequence[str]) -> set[str]:
    """Return those of these pages that are in no commit, so that even their names are private."""
    versions.load(paths)
    return {path for path in paths if versions[path].committed.content is None}


def _new_records(outcome: Outcome, versions: Versions) -> dict[str, Record]:
    """Return the run's records of taken items, but for a carried one that another run has committed meanwhile."""
    return {path: each for path, each in settling.records_of(outcome).items() if not versions[path].committed.content}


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
    """Return a held run's patch and the pages that it was made from, by path, unless they must stay on this machine."""
    receipt, content = outcome.receipt, patch.make(workspace.repo, outcome.proposed)
    receipt.patch = digest(content)
    outcome.notes.append(f"It would change: {markup.some([markup.inline(page.path) for page in outcome.proposed], 20)}")
    if not (outcome.is_bare or any(page.private for page in outcome.proposed)):
        return held.files_of(receipt.output or "", content, outcome.proposed)
    local = held.local_file(workspace, receipt.run)
    for name, each in held.files_of(local.with_suffix(".md").name, content, outcome.proposed).items():
        files.replace(local.with_name(name), each)
    if not outcome.is_bare:
        outcome.notes.append(
            "The patch touches an uncommitted, unpushed or filtered page, so it stays on the machine that ran it."
        )
    return {}
