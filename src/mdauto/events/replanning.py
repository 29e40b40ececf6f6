"""What a dead letter does when it is tried again: its actions as the rule has them now."""

import json
from difflib import SequenceMatcher
from itertools import product

from mdauto.contract.model import Contract
from mdauto.events import actions
from mdauto.workspace.db import firings
from mdauto.workspace.db.firings import Action, Firing, name_of
from mdauto.workspace.workspace import Workspace


def actions_now(workspace: Workspace, rule: Contract, letter: Firing) -> list[Action]:
    """Return the letter's actions with the rule's edits since, and without those that the rule has lost."""
    plan = actions.plan(workspace, rule, restricted=letter.restricted)
    if (
        letter.remaining[:1] in ([], [{"run": rule.slug}])
        and letter.step == 0
        and (rule.has_task or not letter.actions)
    ):
        return plan  # nothing of it has been done
    before = _distinct(letter.planned or firings.first_actions(workspace.database, letter))
    edits = _edits([each for each in before if each not in plan], [each for each in plan if each not in before])
    found = []
    for action in letter.remaining:
        bare = _bare(action)
        if bare in plan or _is_accepted_text(action):
            found.append(action)
        else:
            found += [action | new for old, new in edits if old == bare]
    return found


def _bare(action: Action) -> Action:
    """Return a step without the event that it is for."""
    return {name_of(action): action[name_of(action)]}


def _distinct(steps: list[Action]) -> list[Action]:
    return list({json.dumps(each): each for each in map(_bare, steps)}.values())


def _is_accepted_text(action: Action) -> bool:
    value = action[name_of(action)]
    return isinstance(value, dict) and "exact" in value


def _edits(gone: list[Action], added: list[Action]) -> list[tuple[Action, Action]]:
    """Pair each step that has gone with the added one of its kind that it became. The most alike pair first."""

    def likeness(pair: tuple[Action, Action]) -> float:
        return SequenceMatcher(None, json.dumps(pair[0]), json.dumps(pair[1])).ratio()

    possible = [(old, new) for old, new in product(gone, added) if name_of(old) == name_of(new)]
    pairs: list[tuple[Action, Action]] = []
    for old, new in sorted(possible, key=likeness, reverse=True):
        if not any(old == taken or new == given for taken, given in pairs):
            pairs.append((old, new))
    return pairs
