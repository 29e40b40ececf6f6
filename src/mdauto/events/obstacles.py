"""What keeps a rule, or an automation that it starts, from acting on this machine now."""

from typing import NamedTuple

from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.scheduling import approval, pauses
from mdauto.workspace.db.verdicts import Verdict
from mdauto.workspace.workspace import Workspace


class Obstacle(NamedTuple):
    verdict: Verdict  # also the name of a `Reason` for a skip
    why: str


def obstacle_to(workspace: Workspace, contract: Contract) -> Obstacle | None:
    """Return why the contract may not act now, or None if it may."""
    if not workspace.may_run(contract):
        return Obstacle(Verdict.ELSEWHERE, f"It is left to the machines of the runtime {contract.runtime}.")
    status = approval.status_of(workspace, contract)
    if not status.allows:
        return Obstacle(Verdict.UNAPPROVED, f"{approval.why_not(status)} Run `auto approve {contract.slug}`.")
    pause = pauses.pause_of(workspace, contract)
    return Obstacle(Verdict.PAUSED, pause.why) if pause else None


def why_it_cannot_act(workspace: Workspace, slug: str) -> str | None:
    """Return why a rule may not act now, also if it is gone or invalid, or None if it may."""
    if slug not in workspace.catalog.slugs():
        return "Its rule no longer exists."
    try:
        obstacle = obstacle_to(workspace, workspace.catalog.contract(slug))
    except AutoError as error:
        return error.message
    return obstacle.why if obstacle else None
