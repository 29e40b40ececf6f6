"""`auto show`, `accept` and `reject` for the id of a rule's held actions. Any other id is left to the caller."""

import sys

from mdauto.cli import options, output
from mdauto.errors import AutoError
from mdauto.vocabulary import Decision
from mdauto.workspace.db import events
from mdauto.workspace.workspace import Workspace


def _any_are_held(workspace: Workspace) -> bool:
    return events.any_actions_held(workspace.database)


def show(workspace: Workspace, prefix: str, as_json: bool) -> bool:
    if not _any_are_held(workspace):
        return False
    from mdauto.cli.dead_letters import show_firing
    from mdauto.events import dead_letters
    from mdauto.events.held import find_held_actions

    if firing := find_held_actions(workspace, prefix):
        show_firing(dead_letters.describe(workspace, firing, with_events=True), as_json)
    return firing is not None


def decide(prefix: str, decision: Decision, as_json: bool, *, reason: str | None, in_part: bool = False) -> None:
    """Decide on held actions and exit, if the id is theirs."""
    workspace = options.workspace()
    if not _any_are_held(workspace):
        return
    from mdauto.cli.dead_letters import show_left
    from mdauto.events import dead_letters, drain
    from mdauto.events.held import decide_held_actions, find_held_actions

    firing = find_held_actions(workspace, prefix)
    if firing is None:
        return
    if in_part:
        raise AutoError(f"{firing.id} is a rule's actions, which are sent as they are, or not at all.")
    if reason:
        output.say("The reason is not kept: only a decision on a run has one.", "yellow", to_stderr=True)
    decide_held_actions(workspace, firing, accepted=decision == Decision.ACCEPTED)
    with options.working() as observer:
        left = [dead_letters.describe(workspace, each) for each in drain.see_through(workspace, [firing], observer)]
    if as_json:
        output.print_json({"id": firing.id, "slug": firing.slug, "decision": decision, "not_through": left})
    else:
        output.say(f"{firing.slug}: {decision} the actions {firing.id}", "green")
        show_left(left)
    sys.exit(int(bool(left)))
