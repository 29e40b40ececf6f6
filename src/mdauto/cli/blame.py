"""`auto blame`, which says who wrote each line of a page."""

import os

import click

from mdauto import markup
from mdauto.cli import options, output
from mdauto.cli.options import json_option


@click.command("blame")
@click.argument("page", type=click.Path())
@json_option
def blame_command(page: str, as_json: bool) -> None:
    """Show which run wrote each line of a page, and from what.

    A line with no run is a person's.

    Example: auto blame wiki/releases.md
    """
    from mdauto.run.review.blame import blame  # it needs GitPython, which `auto --help` does without

    workspace = options.workspace()
    lines = blame(workspace, os.path.abspath(page) if os.path.isfile(page) else page)
    if workspace.repo.is_shallow():
        output.warn_of_shallow_clone("an older line with no run may be a run's all the same")
    if as_json:
        output.print_json([line._asdict() for line in lines])
        return
    runs = {line.run: line for line in lines if line.run}
    width, digits = max(map(len, runs), default=0), len(str(len(lines)))
    for line in lines:
        output.say(f"{line.run or '':{width}} {line.line:{digits}} | {line.text}".rstrip(), None if line.run else "dim")
        for claim in line.unsourced:
            output.say(f"{'':{width + digits + 1}} ? no source: {claim}", "yellow")
    output.say("" if runs else "\nNo run wrote any of these lines.")
    for run, line in runs.items():
        started = [output.when(each.started) for each in workspace.history.anywhere(run=run, limit=1)]
        read = [f"from {markup.some(line.sources)}"] if line.sources else []
        output.say("  ".join([run, *started, line.slug or "", *read]).rstrip())
    if runs:
        output.say("`auto show RUN` has a run's report and evidence.")
