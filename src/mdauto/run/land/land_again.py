"""A run that has landed here, composed anew for the remote's tip."""

from mdauto import clock, text
from mdauto.run.land import commit, recover
from mdauto.run.land.generate import NotGenerated, generate
from mdauto.run.request import Observer
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace import programs
from mdauto.workspace.landing.edits import Proposal
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import Outcome, PageChange
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def composed(
    workspace: Workspace, observer: Observer, outcome: Outcome, at_tip: Versions, theirs: list[Receipt]
) -> tuple[Proposal, Receipt]:
    run, generated = recover.revived(workspace, outcome, observer), []
    if run.receipt.status == Status.PROMOTED and run.contract.generates:
        try:
            generated = _generated(run, at_tip)
        except NotGenerated as cause:
            outcome.hold(Reason.CHECK, str(cause))
    return commit.compose(workspace, outcome, generated, at_tip, _later(outcome.receipt, theirs))


def _later(receipt: Receipt, theirs: list[Receipt]) -> list[Receipt]:
    """Return the automation's runs that started after this one, oldest first. One dated after now proves nothing."""
    latest = clock.now() + clock.SLACK
    alike = (run for run in theirs if run.slug == receipt.slug and not run.test)
    later = (run for run in alike if receipt.started_at < run.started_at <= latest)
    return sorted(later, key=lambda run: run.started_at)


def _generated(run: Run, at_tip: Versions) -> list[PageChange]:
    """Rebuild the derived files on the remote's tip, unless its scripts differ: nobody here has approved those."""
    scripts = programs.executed_by(run.workspace.root, [step.command for step in run.contract.generates])
    if any(text.to_lf(at_tip[path].committed.content or b"") != content for path, content in scripts.items()):
        raise NotGenerated("The scripts that `generates` runs are not the same on the remote.")
    return generate(run, run.outcome.pages, at_tip)
