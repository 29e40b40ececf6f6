"""`auto begin` and `auto finish`, between which an agent does a run's work itself."""

from pathlib import Path
from typing import BinaryIO

import click

from mdauto import limits, markup
from mdauto.cli import completion, options, output, summary
from mdauto.cli.options import json_option
from mdauto.run.request import RunRequest
from mdauto.vocabulary import Reason
from mdauto.workspace.record.receipt import Receipt


@click.command("begin")
@click.argument("slug", shell_complete=completion.slugs)
@click.option("--agent", required=True, help="Your own name, which the output is named after.")
@click.option("--dir", "folder", type=click.Path(file_okay=False, path_type=Path), help="Put the checkout in here.")
@click.option("--key", help="Run at most once for this key, and otherwise return the earlier run.")
@json_option
def begin_command(slug: str, agent: str, folder: Path | None, key: str | None, as_json: bool) -> None:
    """Open a run for an agent that does the work itself.

    It gives the agent a checkout and a prompt. `auto finish` ends the run.

    Example: auto begin release-watch --agent codex --json
    """
    from mdauto.run import lease

    workspace = options.workspace()
    with options.working() as observer:
        begun = lease.begin(workspace, RunRequest(slug, agent, key=key), folder, observer)
    if isinstance(begun, Receipt):
        summary.show_and_exit(workspace, begun, as_json)
    if as_json:
        output.print_json(begun._asdict())
    else:
        output.say(begun.prompt)


@click.command("finish")
@click.argument("run", shell_complete=completion.runs)
@click.option("--report", type=click.File("rb"), help="The file that holds the report, or - for stdin.")
@click.option("--failed", metavar="WHY", help="Record that the task could not be done.")
@json_option
def finish_command(run: str, report: BinaryIO | None, failed: str | None, as_json: bool) -> None:
    """Judge and land a run that `auto begin` opened.

    Example: auto finish 3f2a --report .auto/report.md
    """
    from mdauto.integrations.agents.answer import Answer, Failure
    from mdauto.run import lease

    workspace = options.workspace().real()
    text = markup.decode(report.read(limits.REPORT_BYTES + 4)) if report else ""
    with options.working() as observer:
        receipt = lease.finish(
            workspace, run, Answer(text, Failure(Reason.LOGIC, failed) if failed else None), observer
        )
    summary.show_and_exit(workspace, receipt, as_json)
