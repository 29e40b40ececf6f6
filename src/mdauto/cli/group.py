"""The group of commands, and the one place where errors become messages and exit codes."""

import os
import sys
from pathlib import Path

import click

from mdauto.cli.commands import Commands
from mdauto.errors import AutoError


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "folder", type=click.Path(path_type=Path), default=".", metavar="DIR", help="Work in this folder.")
@click.version_option(package_name="mdauto")
@click.pass_context
def auto(context: click.Context, folder: Path) -> None:
    """Markdown automations that land in your git-backed wiki as one commit, or not at all.

    `auto COMMAND --help` says more of each.

    Example: auto init && auto run wiki-health
    """
    context.obj = folder


def dispatch() -> int:
    """Run the command line, print any error, and return the exit code."""
    try:
        return int(auto(prog_name="auto", standalone_mode=False) or 0)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except click.Abort:
        return _report(AutoError("Stopped."), 1)
    except click.ClickException as error:
        error.show()
        _print_as_json(AutoError(error.format_message()))
        return error.exit_code
    except AutoError as error:
        return _report(error, error.exit_code)
    except OSError as error:
        return _report(AutoError(f"{error.filename}: {error.strerror}." if error.filename else f"{error}."), 1)
    except Exception as error:
        if os.environ.get("AUTO_DEBUG"):
            raise
        fix = "Set AUTO_DEBUG=1 to see where, and report it."
        return _report(AutoError(f"mdauto met a fault of its own: {error!r}", fix), 1)


def _report(error: AutoError, exit_code: int) -> int:
    from mdauto.cli import output

    output.say(str(error), "red", to_stderr=True)
    _print_as_json(error)
    return exit_code


def _print_as_json(error: AutoError) -> None:
    from mdauto.cli import output

    if "--json" in sys.argv:
        output.print_json(error.to_json())
