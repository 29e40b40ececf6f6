"""The command that makes this clone a Temporal worker."""

import os
from datetime import timedelta

import click

from mdauto.cli import options
from mdauto.cli.options import Duration
from mdauto.scheduling.backends.temporal import require_extra

_MIN_DEAD_AFTER, _MAX_DEAD_AFTER = timedelta(seconds=2), timedelta(days=1)


@click.command("worker")
@click.option(
    "--runtime", "runtimes", multiple=True, metavar="NAME", help="Serve this runtime, in place of the clone's own."
)
@click.option(
    "--dead-after",
    type=Duration(),
    default="1m",
    show_default=True,
    help="How long a worker may be silent before its run moves to another.",
)
def worker_command(runtimes: tuple[str, ...], dead_after: timedelta) -> None:
    """Run, in this clone, what a Temporal server hands out.

    It runs only what is due and approved here. TEMPORAL_ADDRESS, or a profile in temporal.toml, names the server.

    Example: auto worker --runtime server
    """
    from mdauto.cli.progress import Logged

    if not _MIN_DEAD_AFTER <= dead_after <= _MAX_DEAD_AFTER:
        raise click.BadParameter("It must be from 2s to 1d.", param_hint="--dead-after")
    if not all(name.strip(", ") for name in runtimes):
        raise click.BadParameter("It needs a name, such as server.", param_hint="--runtime")
    if runtimes:
        os.environ["AUTO_RUNTIME"] = ",".join(runtimes)  # the runs are processes of their own
    require_extra()
    from mdauto.scheduling.backends.temporal.worker import work

    work(options.workspace(), dead_after, Logged())
