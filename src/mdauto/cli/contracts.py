"""Commands for making a workspace and checking its contracts."""

import sys

import click

from mdauto import markup
from mdauto.cli import completion, options, output
from mdauto.cli.options import json_option


@click.command("init")
@click.option("--wiki", metavar="DIR", help="The folder that holds the pages, or . for all of this one.")
@click.option("--merge-driver", is_flag=True, help="Let `git pull` in this clone merge the state, log and index.")
@json_option
def init_command(wiki: str | None, merge_driver: bool, as_json: bool) -> None:
    """Make this folder a workspace, or adopt a wiki or vault.

    It adds what is missing, overwrites nothing, commits nothing, and is safe to repeat.

    Example: auto init --wiki notes
    """
    from mdauto.authoring.init import adopt

    adopted = adopt(options.folder(), wiki, with_merge_driver=merge_driver)
    if as_json:
        output.print_json(adopted._asdict())
        return
    if adopted.new_repository:
        output.say(f"Made a git repository in {adopted.root}.")
    for path in adopted.added:
        output.say(f"  added {path}")
    pages = "all over this folder" if adopted.wiki == "." else f"in {adopted.wiki}/"
    output.say(
        f"{'The workspace is ready' if adopted.added else 'Nothing was missing'}. Its pages are {pages}.", "green"
    )
    if "automations/README.md" in adopted.added:
        output.say("Your AGENTS.md is untouched. Point it at automations/README.md, which tells agents how this works.")
    for warning in adopted.warnings:
        output.say(f"Warning: {warning}", "yellow", to_stderr=True)
    if adopted.merge_driver == "installed":
        output.say("`git pull` in this clone now merges the state, log and index by itself.")
    elif adopted.merge_driver == "offered":
        output.say("Do you pull runs from another machine? `auto init --merge-driver` lets git merge the ledgers.")
    if adopted.added:
        commit = "commit the folder, so that git keeps your pages" if adopted.new_repository else "commit these files"
        output.say(f"Next: {commit}, and try `auto run wiki-health`.")


@click.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the automations, and how each last ran.

    Example: auto list --json
    """
    from mdauto.authoring.listing import automations

    listed = automations(options.workspace())
    if as_json:
        output.print_json(listed)
        return
    rows: list[list[output.Cell]] = []
    for each in listed:
        status = (
            "running"
            if each["running"]
            else (each["last_decision"] or each["last_status"] or "")
            if each["valid"]
            else "invalid"
        )
        schedule = each["in_english"] if each["valid"] else f"See `auto validate {each['slug']}`."
        agents = ", ".join(each["agents"] or ["any"]) if each["valid"] else ""
        rows.append(
            [each["slug"], agents, output.when(each["last_run"]), (status, output.COLOURS.get(status)), schedule]
        )
    if rows:
        output.table(("Automation", "Agent", "Last run", "Status", "Schedule"), rows)
    else:
        output.say(output.NO_AUTOMATIONS)


@click.command("validate")
@click.argument("slugs", nargs=-1, metavar="[SLUG]...", shell_complete=completion.slugs)
@click.option("--quality", is_flag=True, help="Also hold them to the quality bar.")
@json_option
def validate_command(slugs: tuple[str, ...], quality: bool, as_json: bool) -> None:
    """Check auto.yaml and the contracts. Exits 2 if any has a problem.

    Example: auto validate release-watch
    """
    from mdauto.run.validate import validate

    if quality:
        from mdauto.cli.build import validate_quality

        validate_quality(options.workspace(), slugs, as_json)
    found = validate(options.workspace(), slugs)
    if as_json:
        problems = [problem._asdict() for problem in found.problems]
        notes = [{"slug": slug, "message": note} for slug, note in found.notes]
        output.print_json({"ok": not problems, "checked": found.checked, "problems": problems, "notes": notes})
    else:
        for slug, note in found.notes:
            output.say(f"Note on {slug}: {note}")
        for problem in found.problems:
            output.say(str(problem), "red", to_stderr=True)
        verdict = markup.counted(len(found.problems), "problem") if found.problems else "no problem"
        output.say(f"Checked {markup.counted(len(found.checked), 'contract')}: {verdict}.")
    sys.exit(2 if found.problems else 0)


@click.command("prompt")
@click.argument("slug", shell_complete=completion.slugs)
@json_option
def prompt_command(slug: str, as_json: bool) -> None:
    """Print what an automation's agent would be given.

    Example: auto prompt release-watch
    """
    from mdauto.authoring.preview import prompt_for

    prompt = prompt_for(options.workspace(), slug)
    if as_json:
        output.print_json({"slug": slug, "prompt": prompt})
    else:
        output.say(prompt.rstrip("\n"))


@click.command("schema")
@click.option("--settings", is_flag=True, help="That of auto.yaml.")
@json_option
def schema_command(settings: bool, as_json: bool) -> None:
    """Print the JSON Schema of a contract's frontmatter.

    Example: auto schema --settings
    """
    from mdauto.contract.schema import contract_schema, settings_schema

    output.print_json(settings_schema() if settings else contract_schema())
