"""`auto tick`, `due` and `watch`, which start or list what is due."""

from pathlib import Path

import click

from mdauto.cli import options, output
from mdauto.cli.options import json_option


@click.command("tick")
@click.option("--detach", is_flag=True, help="Start what is due in the background, and return.")
@click.option("--log", type=click.Path(dir_okay=False, path_type=Path), help="Append the output to this bounded log.")
@click.option("--via", metavar="NAME", help="The scheduler that calls, so that the audit can see it is alive.")
@click.option("--in-background", is_flag=True, hidden=True)
@json_option
def tick_command(detach: bool, log: Path | None, via: str | None, in_background: bool, as_json: bool) -> None:
    """Run, side by side, every approved automation that is due.

    A scheduler calls this every minute. It exits 0 unless the tick itself failed.

    Example: AUTO_NOW=2026-03-02T09:00 auto tick
    """
    from mdauto.cli.ticking import run_tick

    run_tick(detach=detach, log=log, via=via, in_background=in_background, as_json=as_json)


@click.command("due")
@json_option
def due_command(as_json: bool) -> None:
    """List what a tick would start on this machine now.

    Example: auto due --json
    """
    from mdauto.tick import due

    with options.working() as observer:
        requests = due(options.workspace(), observer)
    if as_json:
        output.print_json([{"slug": request.slug, "slot": request.slot} for request in requests])
    else:
        output.say("\n".join(f"{request.slug}: {request.because}" for request in requests) or "Nothing is due.")


@click.command("watch")
def watch_command() -> None:
    """Tick every minute, in the foreground.

    It acts on events at once, and checks contracts as they are saved.

    Example: auto watch
    """
    from mdauto.cli.progress import Logged
    from mdauto.watch import watch

    watch(options.workspace().root, Logged())
