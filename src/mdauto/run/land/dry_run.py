"""Ending a dry run: all that landing would decide, and no commit."""

from mdauto import files
from mdauto.run import held, report
from mdauto.run.land import commit
from mdauto.run.land.generate import NotGenerated, generate
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.git import patch
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt


def conclude(run: Run) -> Receipt:
    """Record a dry run's diff and report on this machine, and return its receipt."""
    workspace, head = run.workspace, run.workspace.repo.head().commit
    generated: list[PageChange] = []
    if run.receipt.status == Status.PROMOTED and run.contract.generates:
        try:
            generated = generate(run, run.outcome.pages, Versions(workspace.repo, head))
        except NotGenerated as cause:
            run.outcome.hold(Reason.CHECK, str(cause))
    commit.screen(run)
    workspace.journal.drop_exposure(run.id)
    outcome, _ = commit.decided(run.outcome, generated, Versions(workspace.repo, head))
    files.replace(held.local_file(workspace, run.id), patch.make(workspace.repo, [*run.outcome.proposed, *generated]))
    files.replace(run.folder / "output.md", report.body(outcome).encode())
    run.receipt = outcome.receipt
    run.record_locally()
    return outcome.receipt
