"""`auto work`: the process that does one job of `jobs`. It checks again what can have changed since the request."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from mdauto import files, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.events import dead_letters, drain
from mdauto.events.held import decide_held_actions, find_held_actions
from mdauto.integrations.agents.answer import Answer, Failure
from mdauto.run import lease, pipeline
from mdauto.run.land import recover
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review import decide, queries
from mdauto.run.review.undo import undo
from mdauto.run.skips import Skip
from mdauto.scheduling import approval_request
from mdauto.server.service import jobs, tickets
from mdauto.server.service.approval_gate import editing_lock, require_approved
from mdauto.server.service.caller import Caller
from mdauto.server.service.decisions import digest_of
from mdauto.server.service.errors import Conflict, Forbidden, NotFound
from mdauto.server.service.jobs import Task
from mdauto.vocabulary import Reason
from mdauto.workspace.db.firings import Firing
from mdauto.workspace.landing import lander
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_SILENT = Observer()
_Decision = Callable[..., decide.Decided]


def work(workspace: Workspace, job: str) -> None:
    """Do the job, and write its result or refusal to its folder. A run's result is its receipt instead."""
    request = jobs.read_request(workspace, job) if re.fullmatch("[0-9a-f]{12}", job) else None
    if request is None:
        raise AutoError(f"There is no job {job!r}.", "Only `auto serve` and `auto mcp` call this command.")
    caller = Caller(*request["caller"])
    if request["task"] == Task.RUN:
        _run(workspace, caller, **request["arguments"])
        return
    try:
        result = {"value": _TASKS[request["task"]](workspace, caller, **request["arguments"])}
    except AutoError as error:
        result = {"refusal": type(error).__name__, "message": error.message, "fix": error.fix}
    except Exception as error:  # nobody reads this process's stderr
        result = {"refusal": "fault", "message": f"It could not be done: {error!r}", "fix": ""}
    lander.wait_until_unlocked()
    files.save_json(jobs.folder(workspace, job) / jobs.RESULT_FILE, result)


def _run(workspace: Workspace, caller: Caller, ticket: dict[str, Any], agent: str | None) -> None:
    """Run the automation of a ticket if it is still approved, and close the ticket however that ends."""
    asked = Receipt.from_json(ticket)
    request = RunRequest(
        asked.slug, agent, asked.dry_run, asked.test, asked.key, because=str(asked.because), run_id=asked.run
    )

    def gate(contract: Contract) -> RunRequest:
        try:
            require_approved(workspace, caller, contract, agent)
        except Forbidden as refusal:
            raise Skip(Reason.UNAPPROVED, refusal.message) from None
        return request

    try:
        receipt = pipeline.run(workspace, request, _SILENT, gate)
    except Exception as error:
        tickets.close(workspace, asked, Reason.REFUSED, markup.one_line(str(error), 500))
        raise
    # Unless a run started elsewhere had the key first, this run is recorded and the reason goes unused.
    tickets.close(workspace, asked, Reason.DUPLICATE, f"Its key belongs to the run {receipt.run}.")


def _begin(workspace: Workspace, caller: Caller, slug: str, agent: str, key: str | None) -> dict[str, Any]:
    with editing_lock(workspace, slug):
        require_approved(workspace, caller, workspace.catalog.contract(slug))
        begun = lease.begin(workspace, RunRequest(slug, agent, key=key), None, _SILENT)
    return begun.to_json() if isinstance(begun, Receipt) else begun._asdict()


def _finish(workspace: Workspace, _: Caller, run: str, report: str, failed: str | None) -> dict[str, Any]:
    receipt = lease.finish(workspace, run, Answer(report, Failure(Reason.LOGIC, failed) if failed else None), _SILENT)
    return receipt.to_json()


def _change_pages(
    decision: _Decision, workspace: Workspace, caller: Caller, run: str, **choices: Any
) -> decide.Decided:
    """Accept or undo a run. If the contract has `generates` commands, require approval first.

    They run as the contract has them now, which may be somebody else's edit.
    """
    receipt = queries.find(workspace, run)
    with editing_lock(workspace, receipt.slug):
        contract = workspace.catalog.all().get(receipt.slug)
        if isinstance(contract, Contract) and contract.generates:
            is_as_it_ran = contract.digest == receipt.contract
            require_approved(workspace, caller if is_as_it_ran else caller._replace(is_person=False), contract)
        return decision(workspace, run, _SILENT, **choices)


def _accept(workspace: Workspace, caller: Caller, edits: list[list[Any]] | None, **choices: Any) -> decide.Decided:
    pages = None if edits is None else [PageChange(*each) for each in edits]
    return _change_pages(decide.accept, workspace, caller, edits=pages, **choices)


def _recover(workspace: Workspace, _: Caller) -> None:
    recover.recover(workspace, _SILENT)


def _approve(workspace: Workspace, _: Caller, slug: str, shown: str) -> tuple[bool, dict[str, Any] | None]:
    with editing_lock(workspace, slug):  # or the proving run could be of an edit that nobody has read
        asked = approval_request.request(workspace, slug)
        if digest_of(asked) != shown:
            raise Conflict(f"{slug} changed while you were reading.", "Read it again.")
        armed, proof = approval_request.grant(workspace, asked, _SILENT)
    return armed, proof.to_json() if proof else None


def _decide_actions(workspace: Workspace, _: Caller, held: str, accepted: bool) -> list[dict[str, Any]]:
    firing = find_held_actions(workspace, held)
    if firing is None:
        raise NotFound(f"The actions {held} are no longer held.")
    decide_held_actions(workspace, firing, accepted=accepted)
    return _run_firings(workspace, [firing])


def _retry(workspace: Workspace, _: Caller, letter: str) -> list[dict[str, Any]]:
    again, kept = dead_letters.retry(workspace, dead_letters.chosen(workspace, letter))
    if kept:
        why = dead_letters.describe(workspace, kept[0])["obstacle"]
        raise Conflict(f"Nothing was sent, and the dead letter is kept. {why}")
    return _run_firings(workspace, again)


def _run_firings(workspace: Workspace, ready: list[Firing]) -> list[dict[str, Any]]:
    """Run these firings now, and describe those that did not get through."""
    return [dead_letters.describe(workspace, each) for each in drain.see_through(workspace, ready, _SILENT)]


_TASKS: dict[str, Callable[..., Any]] = {
    Task.BEGIN: _begin,
    Task.FINISH: _finish,
    Task.RECOVER: _recover,
    Task.ACCEPT: _accept,
    Task.REJECT: lambda workspace, _, run, reason: decide.reject(workspace, run, _SILENT, reason=reason),
    Task.UNDO: partial(_change_pages, undo),
    Task.APPROVE: _approve,
    Task.DECIDE_ACTIONS: _decide_actions,
    Task.RETRY: _retry,
}
