"""Commands that make a scheduler call `auto`."""

import click

from mdauto.cli import options, output, schedule_github
from mdauto.cli.options import json_option
from mdauto.findings import Level
from mdauto.scheduling.backends import installing, status
from mdauto.scheduling.backends.entry import SHARED
from mdauto.scheduling.backends.registry import BACKENDS

name_argument = click.argument("name", type=click.Choice(list(BACKENDS), case_sensitive=False), required=False)


@click.group("schedule")
def schedule_command() -> None:
    """Have a scheduler start what is due.

    That is cron, launchd, systemd, the app of Codex or Claude, GitHub Actions or Temporal.

    Example: auto schedule install
    """


schedule_command.add_command(schedule_github.list_due)
schedule_command.add_command(schedule_github.run_due)


@schedule_command.command("install")
@name_argument
@click.option("--print", "--dry-run", "only_print", is_flag=True, help="Show what would be written, and write nothing.")
@click.option("--from", "source", help="For github: the git URL, wheel or folder that runners install mdauto from.")
@json_option
def install_scheduler(name: str | None, only_print: bool, source: str | None, as_json: bool) -> None:
    """Install this workspace's entry, or bring it up to date.

    With no name: the one that is installed, else launchd on a Mac, else systemd if it answers, else cron.

    Example: auto schedule install cron --print
    """
    if source is not None and name != SHARED:
        raise click.UsageError(f"--from is only for {SHARED}.")
    scheduler = installing.plan(options.workspace(), name, source)
    name, written = scheduler.entry.name, scheduler.preview()
    notes = scheduler.advice() if only_print else installing.install(scheduler)
    if as_json:
        done = {"name": name, "where": scheduler.where, "installed": not only_print}
        output.print_json(done | {"files": written, "notes": notes})
        return
    if only_print:
        for place, text in written.items():
            output.say(f"# {place}\n{text}")
    else:
        output.say(scheduler.installed_message())
    for note in notes:
        output.say(note, "yellow", to_stderr=only_print)
    if not only_print:
        output.say(scheduler.approval_message())


@schedule_command.command("uninstall")
@name_argument
@json_option
def uninstall_scheduler(name: str | None, as_json: bool) -> None:
    """Remove this workspace's entry.

    With no name, it removes all of them but the GitHub workflow.

    Example: auto schedule uninstall cron
    """
    workspace = options.workspace()
    names = [name] if name else [each.entry.name for each in status.recorded(workspace)]
    stays = [each for each in names if each == SHARED and not name]
    removed = [
        scheduler for each in names if each not in stays and (scheduler := installing.uninstall(workspace, each))
    ]
    if as_json:
        output.print_json({"removed": [scheduler.entry.name for scheduler in removed]})
        return
    for scheduler in removed:
        output.say(scheduler.removed_message())
    if stays:
        output.say(f"The workflow is every clone's, so it stays. To remove it: auto schedule uninstall {SHARED}")
    elif not removed:
        output.say("There was nothing to remove.")


@schedule_command.command("status")
@name_argument
@json_option
def scheduler_status(name: str | None, as_json: bool) -> None:
    """Show what is installed and whether it works. Exits 1 if it does not.

    Example: auto schedule status
    """
    workspace = options.workspace()
    found = [status.status_of(each) for each in status.recorded(workspace) if name in (None, each.entry.name)]
    if as_json:
        output.print_json([each.to_json() for each in found])
    elif not found:
        output.say(f"Nothing is installed for this workspace. Next: auto schedule install {name or ''}".rstrip())
    else:
        for each in found:
            _show(each)
    if any(finding.level == Level.ERROR for each in found for _, finding in each.findings):
        raise SystemExit(1)


def _show(shown: status.SchedulerStatus) -> None:
    ticked = f", last tick {output.when(shown.last_tick)}" if shown.last_tick else ", no tick yet"
    output.say(f"{shown.name}: {shown.where}{ticked if shown.ticks else ''}")
    for _, finding in shown.findings:
        output.say(f"  {finding.message}\n    Fix: {finding.fix}", output.COLOURS[finding.level])
