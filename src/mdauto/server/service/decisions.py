"""Accepting, rejecting, undoing and approving. Each waits until it is done."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mdauto.builder import proof as proofs
from mdauto.errors import AutoError
from mdauto.events import dead_letters
from mdauto.events.held import find_held_actions
from mdauto.run.review import decide, proposed
from mdauto.run.review.decide import Decided
from mdauto.run.review.editing import Offer
from mdauto.run.review.undo import changed_pages
from mdauto.scheduling import approval_request
from mdauto.server.service import jobs, runs
from mdauto.server.service.caller import Caller, require_automation, require_change, require_decider, sees
from mdauto.server.service.errors import NotFound
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt, digest
from mdauto.workspace.workspace import Workspace


class Approved(NamedTuple):
    """The result of an approval, with a script's proving run."""

    armed: bool  # false if a script's proving run did not complete
    proof: Receipt | None


def accept(
    workspace: Workspace,
    caller: Caller,
    run: str,
    *,
    only: Sequence[str] | None = None,
    edits: Sequence[PageChange] | None = None,
    reason: str | None = None,
) -> Decided:
    """Land a held run's changes: all, or `only` those to some pages, and with `edits` in place of its own."""
    require_decider(caller, "accept changes")
    return _decide(workspace, caller, jobs.Task.ACCEPT, run, only=only, edits=edits, reason=reason)


def pages_to_choose(workspace: Workspace, caller: Caller, run: Receipt) -> list[str]:
    """Return the pages of a held run that the caller may accept, which are none if its patch is on another machine."""
    with suppress(AutoError):
        if caller.may_decide and run.awaits_decision:
            return [page.path for page in proposed.pages_of(workspace, run) if not proposed.is_details(workspace, page)]
    return []


def pages_to_edit(
    workspace: Workspace, caller: Caller, run: str, only: Sequence[str] | None, edits: Sequence[PageChange] = ()
) -> list[Offer]:
    """Return a held run's pages as accepting would leave them, with the edits made so far."""
    require_decider(caller, "edit a proposal")
    return decide.to_edit(workspace, runs.get_run(workspace, caller, run).run, only, edits)[1]


def reject(workspace: Workspace, caller: Caller, run: str, *, reason: str | None = None) -> Decided:
    """Turn down a held run's changes."""
    return _decide(workspace, caller, jobs.Task.REJECT, run, reason=reason)


def undo(workspace: Workspace, caller: Caller, run: str, *, reason: str | None = None) -> Decided:
    """Take back a run's changes to pages."""
    return _decide(workspace, caller, jobs.Task.UNDO, run, reason=reason)


def pages_to_undo(workspace: Workspace, caller: Caller, run: str) -> list[str]:
    """Return the pages that a run changed. Raises AutoError if it cannot be undone."""
    require_change(caller)
    return changed_pages(workspace, runs.get_run(workspace, caller, run))


def _decide(workspace: Workspace, caller: Caller, task: jobs.Task, run: str, **choices: object) -> Decided:
    require_change(caller)
    found = runs.get_run(workspace, caller, run).run
    return Decided(*jobs.call(workspace, caller, task, timeout=None, run=found, **choices))


def request_approval(workspace: Workspace, caller: Caller, slug: str) -> approval_request.Request:
    """Return what an admin is shown before they approve. Hand `digest_of` it back to `approve`."""
    require_decider(caller, "approve an automation")
    require_automation(workspace, caller, slug)
    return approval_request.request(workspace, slug)


def proof_of(workspace: Workspace, caller: Caller, slug: str) -> proofs.Proof | None:
    """Return the record of how the build or repair that wrote an automation was tested, if one did."""
    require_automation(workspace, caller, slug)
    return proofs.of(workspace, slug)


def digest_of(request: approval_request.Request) -> str:
    """Return one digest of all the files that a request for approval covers."""
    return digest(json.dumps({path: covered[0] for path, covered in request.subject.items()}, sort_keys=True).encode())


def approve(workspace: Workspace, caller: Caller, slug: str, digest: str) -> Approved:
    """Approve exactly what was shown; anything else is a Conflict. A script gets its proving run first."""
    require_decider(caller, "approve an automation")
    require_automation(workspace, caller, slug)
    armed, proof = jobs.call(workspace, caller, jobs.Task.APPROVE, slug=slug, shown=digest)
    return Approved(armed, proof and Receipt.from_json(proof))


def get_held_actions(workspace: Workspace, caller: Caller, held: str) -> dict[str, Any]:
    """Return a rule's held actions as they would be sent, with their events."""
    firing = find_held_actions(workspace, held)
    if firing is None or not sees(workspace, caller, firing.slug):
        raise NotFound(f"There are no held actions {held[:64]!r}.")
    return dead_letters.describe(workspace, firing, with_events=True)


def decide_held_actions(workspace: Workspace, caller: Caller, held: str, *, accepted: bool) -> list[dict[str, Any]]:
    """Run or drop a rule's held actions, and return those that did not get through."""
    require_change(caller)
    if accepted:
        require_decider(caller, "accept actions")
    held = get_held_actions(workspace, caller, held)["id"]
    return list(jobs.call(workspace, caller, jobs.Task.DECIDE_ACTIONS, held=held, accepted=accepted))
