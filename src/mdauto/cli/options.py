"""What the commands share: options, argument types, and the workspace that they act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mdauto.contract.model import parse_duration
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mdauto.run.request import Observer

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
_MAX_DURATION = 100 * 365 * 86400  # seconds; more would overflow a date


class Duration(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # generic only in newer click
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        try:
            return timedelta(seconds=min(parse_duration(value), _MAX_DURATION))
        except ValueError as error:
            self.fail(str(error), param, ctx)


def folder() -> Path:
    """Return the folder that `-C` names, or the current one."""
    return Path(click.get_current_context().find_root().obj)


def workspace() -> Workspace:
    """Return the workspace that the command acts on."""
    return Workspace.find(folder())


@contextmanager
def working() -> Iterator["Observer"]:
    """Show progress during the block, then wait until git's index is unlocked for whatever the person does next."""
    from mdauto.cli.progress import showing_progress
    from mdauto.workspace.landing import lander

    try:
        with showing_progress() as observer:
            yield observer
    finally:
        lander.wait_until_unlocked()
