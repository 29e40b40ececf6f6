"""Collecting events, and whether anything waits. With no rules this is one query, since every tick asks."""

from collections.abc import Sequence

from mdauto import clock, locks
from mdauto.contract.model import Contract
from mdauto.workspace.workspace import Workspace

_DECIDED = "json_extract(progress, '$.results.awaits') IN (SELECT run FROM decisions)"
READY = f"state IN ('open', 'ready', 'waiting') AND not_before <= ? AND (state != 'waiting' OR {_DECIDED})"


def rules_among(contracts: Sequence[Contract]) -> list[Contract]:
    """In the order in which they are tried."""
    return sorted((each for each in contracts if each.triggers), key=lambda rule: (rule.rule_order, rule.slug))


def collect(workspace: Workspace, rules: Sequence[Contract]) -> None:
    if not rules:
        return
    from mdauto.contract.triggers import triggers_of

    with locks.wait_for(workspace.local / "events" / "collecting"):
        born = workspace.database.facts("trigger-born/")
        waiting = []
        for rule in rules:
            for trigger in triggers_of(rule):
                if trigger.id not in born:  # a trigger is about what happens after it was written
                    born[trigger.id] = (workspace.root / rule.path).stat().st_mtime
                    workspace.database.set_fact(f"trigger-born/{trigger.id}", born[trigger.id])
                waiting.append((trigger, born[trigger.id]))
        globs = {glob: start for trigger, start in sorted(waiting, key=lambda w: -w[1]) for glob in trigger.globs}
        if globs:
            from mdauto.events.triggers import from_files

            from_files.collect(workspace, globs)
        if about_runs := [each for each in waiting if each[0].kind in ("run", "output", "goal")]:
            from mdauto.events.triggers import from_runs

            pinned = [rule for rule in rules if rule.runtime and workspace.may_run(rule)]
            from_runs.collect(workspace, about_runs, {each.id for rule in pinned for each in triggers_of(rule)})


def listens(contracts: Sequence[Contract]) -> bool:
    """Whether there is a channel to poll. That is slow, so it is left to a drain."""
    return any("message" in trigger or "board" in trigger for each in contracts for trigger in each.triggers)


def has_work(workspace: Workspace) -> bool:
    to_route = "SELECT 1 FROM events WHERE NOT routed AND not_before <= ?"
    query, now = f"{to_route} UNION ALL SELECT 1 FROM firings WHERE {READY} LIMIT 1", clock.now().timestamp()
    return bool(workspace.database.rows(query, now, now))
