"""The scheduled runs of a busy tick: it starts `auto run --due` for each due slot, and that process checks again."""

from contextlib import suppress

from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import held, pipeline
from mdauto.run.private import release
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review import decide, editing
from mdauto.run.session import Session
from mdauto.run.skips import Skip
from mdauto.scheduling import approval, children, due, pauses
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.db import runs
from mdauto.workspace.db.runs import Filter, Kind
from mdauto.workspace.db.scheduling import has_passing_hold
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing.rebase import rebase
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def run_all_due(
    workspace: Workspace, contracts: list[Contract], observer: Observer, *, in_background: bool
) -> list[Receipt]:
    """Run those of these automations that are due, in parallel. Return what was recovered, newly skipped or run."""
    workspace.check_state()
    with Session(workspace, observer, notify=False, has_synced=True) as session:  # the tick notifies, once
        requests, skips = decide_and_record_all(workspace, contracts, observer)
        commands = [["run", request.slug, "--due"] for request in requests]
        reported = runs.ids(workspace.database, [], Filter(status=Status.SKIPPED, reason=Reason.BUDGET))
        ran = children.run_in_parallel(workspace, commands, in_background=in_background)
        workspace.history.refresh()
        if has_passing_hold(workspace.database):
            _accept_cleared_holds(workspace, observer)
    news = [run for run in ran if run.status != Status.SKIPPED or (run.slot and run.run not in reported)]
    return [*session.recovered, *skips, *news]


def decide_and_record_all(
    workspace: Workspace, contracts: list[Contract], observer: Observer
) -> tuple[list[RunRequest], list[Receipt]]:
    """Return the requests of the automations that are due, and the skips that were newly recorded."""
    requests, skips = [], []
    statuses = approval.statuses_of(workspace, contracts)
    for contract in contracts:
        try:
            request, _, recorded = due.decide_and_record(workspace, contract, status=statuses.get(contract.slug))
        except (AutoError, OSError) as error:  # such as a script that cannot be read
            observer.warn(f"{contract.slug} was left out of this tick: {error}")
            continue
        skips += recorded
        requests += [request] if request else []
    return requests, skips


def run_if_due(
    workspace: Workspace, slug: str, observer: Observer, claimant: str | None = None, *, notify: bool = True
) -> Receipt:
    """Run an automation if it is due once its lock is taken, and otherwise return a skip that says why not."""
    recorded_skips: list[Receipt] = []

    def gate(contract: Contract) -> RunRequest:
        request, skip, recorded = due.decide_and_record(workspace, contract, claimant)
        recorded_skips.extend(recorded[-1:] if skip and skip.recorded else ())
        if request is None:
            assert skip
            raise Skip(skip.reason, skip.summary, recorded=False)
        return request

    ungated = RunRequest(slug, trigger=RunTrigger.SCHEDULE, because="Because a scheduler asked whether it was due.")
    try:
        receipt = pipeline.run(workspace, ungated, observer, gate, notify=notify)
    except AutoError as refusal:
        with suppress(AutoError):  # an invalid contract has no slots
            due.record_refusal(workspace, workspace.catalog.contract(slug), refusal.message)
        raise
    if receipt.status not in (Status.SKIPPED, Status.PENDING):
        with suppress(AutoError):  # its contract may have been broken meanwhile
            due.decide_and_record(workspace, workspace.catalog.contract(slug))  # so that the next tick finds it settled
    is_recorded = recorded_skips and recorded_skips[0].summary == receipt.summary
    return recorded_skips[0] if is_recorded else receipt  # so that its id is the one in the history


def _accept_cleared_holds(workspace: Workspace, observer: Observer) -> None:
    """Accept each run that is held only by a conflict or by private text, once that has cleared.

    Such a run has passed every criterion. One whose work a later run may have done again is left to a person, since
    accepting it could double that work.
    """
    for receipt in reversed(workspace.history.landed(Kind.AWAITS_DECISION, Kind.HELD_FOR_NOW, Kind.NOT_REDONE)):
        with suppress(AutoError, Conflict):  # it stays in the inbox
            contract = workspace.catalog.contract(receipt.slug)
            runs_commands = contract.generates or workspace.settings.after_wiki_change
            if runs_commands and not approval.status_of(workspace, contract).allows:
                continue
            if workspace.asks_for_review(contract) or pauses.pause_of(workspace, contract):
                continue
            if editing.folder(workspace, receipt.run).exists():  # a person has begun to edit it
                continue
            is_private = receipt.reason == Reason.PRIVATE
            if is_private and not release.is_public_now(workspace, contract, receipt):
                continue
            rebase(Versions(workspace.repo, workspace.repo.head().commit), held.changes(workspace, receipt))
            decide.accept(workspace, receipt.run, observer)
            why = "whose text is no longer private" if is_private else "which merges now"
            observer.tell(f"{receipt.slug}: accepted {receipt.run}, {why}.")
