"""What a run's command has printed so far."""

from typing import NamedTuple

from mdauto import files, limits, markup
from mdauto.workspace.journal import STEPS
from mdauto.workspace.workspace import Workspace

_COMMANDS = ("when", "script", "check", "generate")  # any other transcript is an agent's
_LINES, _BYTES = 30, 16 * limits.KB


class Printed(NamedTuple):
    """The last lines of each stream. Secrets are masked before they reach the disk."""

    stdout: str = ""
    stderr: str = ""


def so_far(workspace: Workspace, run: str) -> Printed:
    """Return the end of the output of the command that a run started last, unless its steps tell that."""
    folder = workspace.journal.folder(run)
    newest = max(folder.glob("[0-9]*-*.out"), key=lambda file: int(file.name.partition("-")[0]), default=None)
    if newest is None or (newest.stem.partition("-")[2] not in _COMMANDS and (folder / STEPS).exists()):
        return Printed()
    return Printed(*(_last_lines(files.read_end(newest.with_suffix(end), _BYTES)) for end in (".out", ".err")))


def _last_lines(content: bytes) -> str:
    lines = markup.decode(content).rstrip().split("\n")[-_LINES:]
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)  # a progress bar redraws its line
