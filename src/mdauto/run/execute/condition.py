"""`when`: finding out, without an agent, whether an unattended run has anything to do."""

from mdauto.run.execute import commands, invoke
from mdauto.run.prepare import RunInputs, prepare
from mdauto.run.run import Run
from mdauto.run.skips import skipped
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.scratch import pool


def holds(run: Run, inputs: RunInputs) -> bool:
    """Return whether the command of `when` lets the run go on. If not, the run's status is set."""
    when = run.contract.when
    return (
        isinstance(when, str) or run.request.trigger == RunTrigger.MANUAL or _command_says_so(run, inputs, when.command)
    )


def has_news(run: Run, inputs: RunInputs) -> bool:
    """Return whether the sources that the run was handed leave it anything to do. If not, its status is set."""
    batch, events = inputs.batch, run.request.events
    if batch is None or batch.items or run.request.trigger == RunTrigger.MANUAL:
        return True
    if run.contract.when == "sources-changed":
        _nothing_to_do(run, "No source has changed.")
    elif events and not batch.events:
        _nothing_to_do(run, "An earlier run has taken its files.")
    else:
        return True
    return False


def _command_says_so(run: Run, inputs: RunInputs, command: str) -> bool:
    with pool.borrowed(run.workspace.repo, run.id) as checkout:
        prepare(run, inputs, checkout)
        run.observer.stage("Asking whether there is anything to do")
        ending = commands.shell(run, command, checkout, "when")
    if ending.exit_code == 1 and not ending.stderr_tail:  # a crash exits with 1 too, but says why
        _nothing_to_do(run, "The command of `when` found nothing to do.")
    elif ending.exit_code != 0:
        run.outcome.fail(invoke.failure_reason(ending), f"The command of `when` {invoke.how_it_ended(run, ending)}.")
        run.note(invoke.complaint(run, "It", ending))
        if ending.exit_code == 1:
            run.note("Exit 1 means that there is nothing to do only if the command prints nothing to stderr.")
    return ending.exit_code == 0


def _nothing_to_do(run: Run, summary: str) -> None:
    """End a run that has nothing to do.

    The day's first lands, so that any clone can see that the automation is alive.
    """
    receipt = run.receipt
    last = run.workspace.history.last(receipt.slug, Kind.COMPLETED)
    is_first_today = last is None or last.date != receipt.date
    if is_first_today and receipt.slot and run.workspace.settings.sync and not run.contract.runtime:
        # It serves the slot only here, since another machine may have files that this one cannot see.
        run.workspace.history.add_local(skipped(run.workspace, run.contract, run.request, Reason.UNCHANGED, summary))
        receipt.slot = None
    receipt.status, receipt.reason = (Status.NO_OP, None) if is_first_today else (Status.SKIPPED, Reason.UNCHANGED)
    receipt.summary = summary
