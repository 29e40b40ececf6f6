"""What a tick asks about rules."""

from collections.abc import Sequence

from mdauto.contract.model import Contract
from mdauto.idle import inputs
from mdauto.workspace.db import events
from mdauto.workspace.workspace import Workspace


def rules_among(contracts: Sequence[Contract]) -> list[Contract]:
    """Return the contracts that have triggers, in the order in which they are tried."""
    return sorted((each for each in contracts if each.triggers), key=lambda rule: (rule.rule_order, rule.slug))


def listens(contracts: Sequence[Contract]) -> bool:
    """Return whether a trigger names a channel. Polling one is slow, so it is left to a drain."""
    settings = (keys for each in contracts for trigger in each.triggers for keys in trigger.values())
    return any(isinstance(keys, dict) and "channel" in keys for keys in settings)


def has_work(workspace: Workspace) -> bool:
    """Return whether an event waits to be routed, or a firing is ready."""
    with inputs.foreseen():
        inputs.wake_at(*events.waits(workspace.database))
        return events.has_work(workspace.database)
