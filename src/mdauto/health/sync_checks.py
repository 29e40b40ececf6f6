"""The audit of a workspace's sync. It reads how the last sync went, and does not ask the remote."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from mdauto import clock, markup
from mdauto.contract.triggers import triggers_of
from mdauto.findings import Finding, error, warning
from mdauto.health.codes import Code
from mdauto.run import syncing
from mdauto.workspace.sync import outbox
from mdauto.workspace.sync.remote import CLAIMS
from mdauto.workspace.workspace import Workspace

_TRANSIENT_FOR = timedelta(days=1)


def findings(workspace: Workspace) -> Iterator[Finding]:
    """Yield the findings about a sync that failed or is behind, and about a missing time zone."""
    last = syncing.last(workspace)
    if last.get("error"):
        cause, _, fix = last["error"].partition("\n  Fix: ")
        waiting = len(outbox.runs(workspace))
        cause += f" Not pushed: {markup.counted(waiting, 'run')}." if waiting else ""
        is_transient = last["passing"] and abs(clock.now() - datetime.fromisoformat(last["since"])) < _TRANSIENT_FOR
        yield (warning if is_transient else error)(
            Code.SYNC_FAILING, cause, fix or "Mend the cause, and run `auto sync`."
        )
    elif refused := syncing.refused_claim(workspace):
        fix = f"Let this machine push refs under {CLAIMS}."
        yield error(Code.SYNC_FAILING, f"No slot can be claimed. {refused}", fix)
    if behind := last.get("behind"):
        cause, _, fix = behind.partition("\n  Fix: ")
        yield warning(
            Code.SYNC_BEHIND, f"This clone lacks the remote's newest commits. {cause}", fix or "Run `git pull`."
        )
    if not workspace.settings.timezone:
        message = "Each machine reads the schedules in its own time zone, so they may disagree on the slots."
        yield warning(Code.SYNC_TIMEZONE, message, "Set `timezone` in auto.yaml.")


def unpinned_rules(workspace: Workspace) -> Iterator[tuple[str, Finding]]:
    """Yield a warning, with its slug, for each rule that needs one machine and has no `runtime`."""
    for rule in workspace.catalog.valid():
        triggers = triggers_of(rule) if rule.enabled and not rule.runtime else []
        if any(trigger.kind in ("files", "message", "board") for trigger in triggers):
            message = "Every machine that has approved it acts on the same event."
        elif any("all" in trigger.keys for trigger in triggers):
            message = "It hears only the runs of its own machine, so it may wait for ever."
        else:
            continue
        yield rule.slug, warning(Code.SYNC_UNPINNED, message, "Give it a `runtime` that has one machine.")
