"""`auto sync` and the hidden `merge-ledger`, for a workspace on several machines."""

import sys
from pathlib import Path

import click

from mdauto import markup
from mdauto.cli import options, output
from mdauto.cli.options import json_option

_TIMEOUT = 1800


@click.command("sync")
@json_option
def sync_command(as_json: bool) -> None:
    """Push this machine's runs, and bring in the others'.

    Runs and ticks do this by themselves once auto.yaml has `sync`. Exits 75 if the remote cannot be reached, and 1 if
    something needs you.

    Example: auto sync
    """
    from mdauto.run import syncing
    from mdauto.run.land import recover

    workspace = options.workspace()
    with options.working() as observer:
        recover.recover(workspace, observer)
        synced = syncing.sync(workspace, observer, _TIMEOUT)
    if as_json:
        output.print_json(vars(synced) | {"landed_again": [run.to_json() for run in synced.landed_again]})
    else:
        for run in synced.landed_again:
            output.say(f"{run.slug}: {run.verdict}  {run.run}", output.COLOURS.get(run.status))
        moved = f"Pushed {markup.counted(synced.pushed, 'commit')} to {synced.remote}, and received {synced.received}."
        output.say(moved if synced.pushed or synced.received or synced.behind else f"In step with {synced.remote}.")
        if synced.kept:
            output.say(f"Not pushed: {markup.counted(synced.kept, 'commit')} of yours. `git push` publishes them.")
        if synced.behind:
            output.say(synced.behind, "red", to_stderr=True)
    sys.exit(1 if synced.behind else 0)


@click.command("merge-ledger", hidden=True)
@click.argument("kind")
@click.argument("versions", nargs=3, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def merge_ledger_command(kind: str, versions: tuple[Path, Path, Path]) -> None:
    """Git's merge driver for a ledger."""
    from mdauto.authoring import merge_driver

    sys.exit(0 if merge_driver.merge(kind, *versions) else 1)
