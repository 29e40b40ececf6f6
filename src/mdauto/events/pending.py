"""What a tick asks about rules. With no rules that is one query, and nothing more is imported."""

from collections.abc import Sequence

from mdauto.contract.model import Contract
from mdauto.workspace.db import events
from mdauto.workspace.workspace import Workspace


def rules_among(contracts: Sequence[Contract]) -> list[Contract]:
    """Return the contracts that have triggers, in the order in which they are tried."""
    return sorted((each for each in contracts if each.triggers), key=lambda rule: (rule.rule_order, rule.slug))


def collect(workspace: Workspace, rules: Sequence[Contract]) -> None:
    """Queue the new events from files and runs."""
    if rules:
        from mdauto.events import triggers

        triggers.collect(workspace, rules)


def listens(contracts: Sequence[Contract]) -> bool:
    """Return whether a trigger names a channel. Polling one is slow, so it is left to a drain."""
    settings = (keys for each in contracts for trigger in each.triggers for keys in trigger.values())
    return any(isinstance(keys, dict) and "channel" in keys for keys in settings)


def has_work(workspace: Workspace) -> bool:
    """Return whether an event waits to be routed, or a firing is ready."""
    return events.has_work(workspace.database)
