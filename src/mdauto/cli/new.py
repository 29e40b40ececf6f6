"""`auto new` and `auto templates`, for writing an automation, bare or from a template."""

import sys
from typing import TYPE_CHECKING, Any

import click

from mdauto.cli import completion, options, output
from mdauto.cli.options import json_option

if TYPE_CHECKING:
    from mdauto.authoring.templates.catalogue import Question


@click.command("new")
@click.argument("slug", required=False)
@click.option(
    "--template",
    metavar="NAME",
    help="Start from one of `auto templates`; SLUG is then optional.",
    shell_complete=completion.templates,
)
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Answer a template's question; repeatable.")
@click.option("--title", help="Its name in lists and in the log.")
@click.option("--schedule", help='When it runs, such as "weekdays 8am".')
@click.option("--agent", "agents", multiple=True, help="An agent that may run it; repeat in order of preference.")
@click.option("--target", "targets", multiple=True, help="A page, folder or glob that it may change; repeatable.")
@click.option("--run", help="A shell command to run in place of an agent.")
@json_option
def new_command(
    slug: str | None,
    template: str | None,
    settings: tuple[str, ...],
    title: str | None,
    schedule: str | None,
    agents: tuple[str, ...],
    targets: tuple[str, ...],
    run: str | None,
    as_json: bool,
) -> None:
    """Write a new automation, bare or from a template.

    Example: auto new release-watch --schedule daily
    """
    if template is not None:
        if run:
            raise click.UsageError("A template brings its own task, so --run cannot go with it.")
        keys = {"title": title, "schedule": schedule, "agents": list(agents), "wiki_targets": list(targets)}
        _from_template(template, slug, settings, {key: value for key, value in keys.items() if value}, as_json)
        return
    if slug is None or settings:
        raise click.UsageError("--set needs --template." if settings else "Give a SLUG, or --template NAME.")
    from mdauto.authoring.new import create

    when = "on-demand" if schedule is None else schedule
    path = create(options.workspace(), slug, title=title, schedule=when, agents=agents, targets=targets, run=run)
    slug = slug.removesuffix(".md")
    if as_json:
        output.print_json({"slug": slug, "path": path})
    else:
        output.say(f"Wrote {path}.", "green")
        output.say(f"Next: {'' if run else 'describe the task in it, then '}try `auto run {slug} --dry-run`.")


def _from_template(name: str, slug: str | None, settings: tuple[str, ...], keys: dict[str, Any], as_json: bool) -> None:
    from mdauto.authoring.new import free_slug
    from mdauto.authoring.templates import answers, catalogue, filling

    workspace, template = options.workspace(), catalogue.load(name)
    slug = free_slug(workspace, slug or name)  # before anyone has typed answers in vain
    given = answers.gather(template, settings, _ask if sys.stdin.isatty() and not as_json else None)
    path = filling.create(workspace, template, slug, given, keys)
    if as_json:
        output.print_json({"slug": slug, "path": path, "written": [path]})
        return
    output.say(f"Wrote {path}.", "green")
    trial = f"auto backtest {slug}" if template.kind == catalogue.TemplateKind.RULE else f"auto run {slug} --dry-run"
    output.say(f"Next: try `{trial}`, then `auto approve {slug}` lets it run by itself.")


def _ask(question: "Question") -> list[str]:
    from mdauto.authoring.templates.answers import objection

    hint = question.default or f"{'such as' if question.default is None else 'optional, such as'} {question.example}"
    given: list[str] = []
    while question.many or not given:
        words = "Another, or Enter to go on" if given else f"{question.ask} [{hint}]"
        answer = click.prompt(words, default="", show_default=False, err=True).strip()
        if not answer:
            if given or question.default is not None:
                break
        elif fault := objection(question, answer):
            output.say(fault, "red", to_stderr=True)
        else:
            given.append(answer)
    return given


@click.command("templates")
@click.argument("name", required=False, shell_complete=completion.templates)
@json_option
def templates_command(name: str | None, as_json: bool) -> None:
    """List the ready-made automations, or show what one asks.

    Example: auto templates page-watch
    """
    from mdauto.authoring.templates import catalogue

    found = [catalogue.load(each) for each in ([name] if name else catalogue.names())]
    found.sort(key=lambda template: list(catalogue.TemplateKind).index(template.kind))
    if as_json:
        output.print_json(found[0].to_json() if name else [template.to_json() for template in found])
        return
    output.table(("Template", "Kind", "What it does"), [(each.name, each.kind, each.summary) for each in found])
    if name and found[0].questions:
        rows = [
            (each.name, "(required)" if each.default is None else each.default, f"{each.ask} Such as {each.example}")
            for each in found[0].questions
        ]
        output.say("")
        output.table(("--set", "Default", "Question"), rows)
    output.say(f"\n`auto new --template {name or 'NAME'}` writes {'it' if name else 'one'}.")
