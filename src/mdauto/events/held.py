"""Outward actions that wait for `auto accept` or `auto reject`."""

from mdauto.errors import AutoError
from mdauto.events.obstacles import why_it_cannot_act
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.workspace.db import firings
from mdauto.workspace.db.firings import Firing, FiringState
from mdauto.workspace.workspace import Workspace


def find_held_actions(workspace: Workspace, prefix: str) -> Firing | None:
    """Return the held firing whose id starts so. A prefix that also fits a run means the run."""
    prefix = prefix.strip().lower()
    if not (prefix.isascii() and prefix.isalnum()) or workspace.history.anywhere(run_prefix=prefix, limit=1):
        return None
    return firings.find(workspace.database, prefix, FiringState.HELD)


def decide_held_actions(workspace: Workspace, firing: Firing, *, accepted: bool) -> None:
    """Let a firing's held actions go, or drop them. They stay held while their rule may not act."""
    if accepted:
        refuse_inside_a_run("accept")
        if why := why_it_cannot_act(workspace, firing.slug):
            raise AutoError(f"Nothing was sent, and the actions of {firing.slug} stay held. {why}")
    firing.state, firing.released = FiringState.READY if accepted else FiringState.DONE, accepted
    firings.save(workspace.database, firing)
