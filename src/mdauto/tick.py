"""All that a scheduler's minute brings: the runs that are due, the notices, and the signs of life."""

import subprocess

from mdauto import health
from mdauto.events import pending
from mdauto.run import subcommand
from mdauto.run.request import Observer, RunRequest
from mdauto.scheduling import heartbeat
from mdauto.scheduling.tick import Tick
from mdauto.vocabulary import RunTrigger
from mdauto.workspace.db import runs
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def tick(
    workspace: Workspace,
    observer: Observer,
    *,
    via: str | None = None,
    is_logged: bool = False,
    detach: bool = False,
    in_background: bool = False,
) -> list[Receipt]:
    if via:
        heartbeat.mark(workspace, via)
    syncs = workspace.settings.sync is not None
    if syncs and not detach:
        _sync(workspace, observer)
    work = Tick(workspace, observer)
    rules = pending.rules_among(work.contracts)
    pending.collect(workspace, rules)
    has_events = pending.listens(rules) or pending.has_work(workspace)
    if detach and (syncs or has_events or not work.is_idle or _repairs_due(workspace, work)):
        from mdauto.scheduling import children

        # A caller that reads our output would wait for the runs, so only a wrapper's log is handed on.
        streams = None if via or is_logged else subprocess.DEVNULL
        subcommand.start(
            workspace.root, ["tick", "--in-background"], start_new_session=True, stdout=streams, stderr=streams
        )
        return []
    for invalid in work.invalid if not (via or in_background) else ():
        observer.warn(str(invalid))
    if workspace.settings.ping:
        workspace.state()  # no ping from a workspace in which nothing can run
        heartbeat.ping(workspace.settings.ping, observer)
    receipts = None
    try:
        if has_events or (rules and not work.is_idle):
            receipts = _with_events(workspace, work, observer, in_background)
        else:
            receipts = work.execute(in_background=in_background)
        if repairs := _repairs_due(workspace, work):
            from mdauto.scheduling import children

            commands = [["repair", slug, "--auto"] for slug in repairs]
            receipts += children.side_by_side(workspace, commands, in_background=in_background)
    finally:  # a tick that fails is the most important thing to hear of
        if work.notifies:
            health.send_notifications(workspace, observer, only_if_due=receipts == [])
    return receipts


def due(workspace: Workspace, observer: Observer) -> list[RunRequest]:
    """What a tick would start on this machine, for an engine that starts each run itself."""
    _sync(workspace, observer)
    return Tick(workspace, observer).due()[0]


def _sync(workspace: Workspace, observer: Observer) -> None:
    if workspace.settings.sync:
        from mdauto.run import syncing

        syncing.attempt(workspace, observer)


def _repairs_due(workspace: Workspace, work: Tick) -> list[str]:
    if all(contract.repair != "auto" for contract in work.contracts):
        return []
    from mdauto.builder import repair
    from mdauto.integrations.process.signals import Interruption

    return [] if Interruption.signalled else repair.due(workspace, work.contracts)


def _with_events(workspace: Workspace, work: Tick, observer: Observer, in_background: bool) -> list[Receipt]:
    from mdauto.events.drain import drain
    from mdauto.integrations.process.signals import Interruption

    workspace.state()
    workspace.history.refresh()
    newest = runs.newest_position(workspace.database)
    receipts = []
    if not work.is_idle:  # events do not wait for the scheduled runs, nor those for them
        command = ["drain", *(["--in-background"] if in_background else [])]
        has_events = pending.listens(work.contracts) or pending.has_work(workspace)
        beside = subcommand.start(workspace.root, command) if has_events else None
        receipts = work.execute(in_background=in_background)
        if beside and Interruption.signalled:
            beside.terminate()
        if beside:
            beside.wait()
    drain(workspace, observer, in_background=in_background)
    workspace.history.refresh()
    by_events = workspace.history.landed(after_position=newest, trigger=RunTrigger.EVENT)
    return list({receipt.run: receipt for receipt in (*receipts, *reversed(by_events))}.values())
