"""`auto list`, `validate`, `prompt` and `schema`, which read and check contracts."""

import sys

import click

from mdauto import markup
from mdauto.cli import completion, options, output
from mdauto.cli.options import json_option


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
        schedule = (each["in_english"] or "") if each["valid"] else f"See `auto validate {each['slug']}`."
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
