"""Starting runs, and beginning and finishing those that the caller's own agent does."""

from dataclasses import replace
from typing import Any

from mdauto import limits, locks
from mdauto.run import admit, earlier_runs
from mdauto.run.lease import Begun
from mdauto.run.receipts import new_receipt
from mdauto.run.request import RunRequest
from mdauto.run.review import queries
from mdauto.server.service import jobs, runs, tickets
from mdauto.server.service.approval_gate import require_approved
from mdauto.server.service.caller import Caller, require_automation, require_change
from mdauto.server.service.errors import TooLarge
from mdauto.vocabulary import Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def start_run(
    workspace: Workspace,
    caller: Caller,
    slug: str,
    *,
    agent: str | None = None,
    dry_run: bool = False,
    test: bool = False,
    key: str | None = None,
) -> Receipt:
    """Start a run, and return at once a receipt with the status `running`.

    A key that was used before gives that run.
    """
    require_change(caller)
    require_automation(workspace, caller, slug)
    because = f"Because {caller.name} started it {'in the dashboard' if caller.is_person else 'from a program'}."
    request = RunRequest(slug, agent, dry_run, test, key, because=because, run_id=jobs.new_id())
    contract = admit.checked_contract(workspace, request)
    with locks.wait_for(workspace.local / "starting"):
        if key and (earlier := _with_key(workspace, request)):
            return earlier
        require_approved(workspace, caller, contract, agent)
        ticket = replace(new_receipt(workspace, contract, request, Status.RUNNING, None), finished=None)
        jobs.launch(workspace, caller, ticket.run, jobs.Task.RUN, ticket=ticket.to_json(), agent=agent)
    return ticket


def _with_key(workspace: Workspace, request: RunRequest) -> Receipt | None:
    """Return the earlier run that has the request's key, preferring one that was not skipped."""
    # Read in the order in which a run moves, so that it cannot slip between two of them.
    found = tickets.outstanding(workspace) + queries.running(workspace) + queries.pending(workspace)
    found += earlier_runs.with_key(workspace, request.slug, request.key or "")
    found += [run for run in workspace.history.anywhere(slug=request.slug, key=request.key) if not run.commit]
    same = [run for run in found if (run.slug, run.key, run.dry_run) == (request.slug, request.key, request.dry_run)]
    return min(same, key=lambda run: run.status == Status.SKIPPED, default=None)


def begin_run(
    workspace: Workspace, caller: Caller, slug: str, agent: str, *, key: str | None = None
) -> Begun | Receipt:
    """Do what `auto begin` does.

    Return a checkout and a prompt, or the receipt of a skip or of the key's earlier run.
    """
    require_change(caller)
    require_automation(workspace, caller, slug)
    require_approved(workspace, caller, workspace.catalog.contract(slug))
    begun: dict[str, Any] = jobs.call(workspace, caller, jobs.Task.BEGIN, slug=slug, agent=agent, key=key)
    return Begun(**begun) if "dir" in begun else Receipt.from_json(begun)


def finish_run(
    workspace: Workspace,
    caller: Caller,
    run: str,
    report: str = "",
    failed: str | None = None,
    *,
    timeout: float | None = None,
) -> Receipt:
    """Do what `auto finish` does, and return the receipt, which after `timeout` is still `running`.

    `failed` says why the task could not be done.
    """
    require_change(caller)
    receipt = runs.get_run(workspace, caller, run)
    if len(report.encode(errors="replace")) > limits.REPORT_BYTES:
        raise TooLarge(f"A report is at most {limits.REPORT_BYTES // limits.MB} MB.")
    ended = jobs.call(
        workspace, caller, jobs.Task.FINISH, timeout=timeout, run=receipt.run, report=report, failed=failed
    )
    return Receipt.from_json(ended) if ended else receipt
