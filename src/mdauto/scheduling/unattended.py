"""What a tick does for one automation."""

from contextlib import suppress

from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import held, pipeline
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review import decide, queries
from mdauto.run.skips import Skip
from mdauto.scheduling import approval, due, pauses
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def run_if_due(
    workspace: Workspace, slug: str, observer: Observer, claimant: str | None = None, *, notify: bool = True
) -> Receipt:
    noted: list[Receipt] = []

    def gate(contract: Contract) -> RunRequest:
        request, skip, recorded = due.decide_and_record(workspace, contract, claimant)
        noted.extend(recorded[-1:] if skip and skip.recorded else ())
        if request is None:
            assert skip
            raise Skip(skip.reason, skip.summary, recorded=False)
        return request

    asked = RunRequest(slug, trigger=RunTrigger.SCHEDULE, because="Because a scheduler asked whether it was due.")
    try:
        receipt = pipeline.run(workspace, asked, observer, gate, notify=notify)
    except AutoError as refusal:
        with suppress(AutoError):  # an invalid contract has no slots
            due.record_refusal(workspace, workspace.catalog.contract(slug), refusal.message)
        raise
    if receipt.status not in (Status.SKIPPED, Status.PENDING):
        with suppress(AutoError):  # its contract may have been broken meanwhile
            due.decide_and_record(workspace, workspace.catalog.contract(slug))  # so that the next tick finds it settled
    return noted[0] if noted and noted[0].summary == receipt.summary else receipt  # the one that the history has


def accept_what_merges_now(workspace: Workspace, observer: Observer) -> None:
    """A run that was held only by a conflict had passed every criterion."""
    for receipt in reversed(queries.awaiting_decision(workspace)):
        if receipt.reason != Reason.CONFLICT:
            continue
        with suppress(AutoError, Conflict):  # it stays in the inbox
            contract = workspace.catalog.contract(receipt.slug)
            runs_commands = contract.generates or workspace.settings.after_wiki_change
            if runs_commands and not approval.status_of(workspace, contract).allows:
                continue
            if workspace.asks_for_review(contract) or pauses.pause_of(workspace, contract):
                continue
            Versions(workspace.repo, workspace.repo.head().commit).rebased(held.changes(workspace, receipt))
            decide.accept(workspace, receipt.run, observer)
            observer.tell(f"{receipt.slug}: accepted {receipt.run}, which merges now.")
