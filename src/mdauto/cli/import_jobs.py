"""`auto import` and `auto suggest`, for taking over work that another tool, or a person, does now."""

import sys
from collections import Counter
from pathlib import Path

import click

from mdauto.cli import options, output
from mdauto.cli.options import json_option


@click.command("import")
@click.argument("path")
@click.option("--dry-run", is_flag=True, help="Show the contracts, and write nothing.")
@json_option
def import_command(path: str, dry_run: bool, as_json: bool) -> None:
    """Turn another tool's jobs into unapproved contracts.

    PATH is a file, a folder of them, or - for a crontab on stdin. It reads Codex automation.toml, Claude SKILL.md,
    OpenClaw and Hermes jobs.json, GitHub Agentic Workflows and crontabs. Exits 1 if an entry could not be imported.

    Example: auto import ~/.codex/automations --dry-run
    """
    from mdauto.authoring.importers import discovery, importer
    from mdauto.authoring.importers.importer import ImportStatus

    workspace = options.workspace()
    if path == "-":
        entries = discovery.in_crontab(sys.stdin.buffer.read())
    else:
        entries = discovery.at(options.folder() / Path(path).expanduser())
    results = importer.import_all(workspace, entries, dry_run=dry_run)
    counts = Counter(result.status for result in results)
    if as_json:
        output.print_json([result._asdict() for result in results])
    else:
        verb = "Would import" if dry_run else "Imported"
        for result in results:
            if result.status != ImportStatus.IMPORTED:
                colour = "red" if result.status == ImportStatus.FAILED else None
                output.say(f"{result.status.capitalize()} {result.name}: {result.reason}", colour)
                continue
            output.say(f"{verb} {result.name} as {result.path}", "green")
            if dry_run:
                output.say("".join(f"    {line}\n" for line in result.contract.splitlines()))
            for note in result.notes:
                output.say(f"  - {note}")
        skipped, failed = counts[ImportStatus.SKIPPED], counts[ImportStatus.FAILED]
        output.say(f"{verb} {counts[ImportStatus.IMPORTED]}; {skipped} skipped, {failed} failed.")
        if counts[ImportStatus.IMPORTED] and not dry_run:
            output.say("Next: read each, try `auto run SLUG --dry-run`, commit it, and `auto approve SLUG`.")
    sys.exit(1 if counts[ImportStatus.FAILED] else 0)


@click.command("suggest")
@click.option("--dismiss", metavar="ID", help="Never make this suggestion again.")
@json_option
def suggest_command(dismiss: str | None, as_json: bool) -> None:
    """Find work that is done by hand on a rhythm.

    It reads git's history and the runs, with no model and no network.

    Example: auto suggest --json
    """
    from mdauto.authoring.importers import suggest

    if dismiss is not None:
        suggest.dismiss(options.workspace(), dismiss)
        if as_json:
            output.print_json({"dismissed": dismiss})
        else:
            output.say(f"Dismissed {dismiss}. It will not come back.")
        return
    workspace = options.workspace()
    found = suggest.suggestions(workspace)
    if workspace.repo.is_shallow():
        output.warn_of_shallow_clone("only its newest commits were read")
    if as_json:
        output.print_json([each._asdict() for each in found])
        return
    for each in found:
        output.say(f"{each.id}  {each.evidence}", "bold")
        output.say(f"  {each.command or f'In automations/{each.slug}.md, set  schedule: {each.schedule}'}\n")
    output.say("`auto suggest --dismiss ID` drops one for good." if found else "Nothing is done by hand on a rhythm.")
