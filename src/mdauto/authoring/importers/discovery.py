"""Finding other tools' jobs in a file or folder, with the reader for each format."""

import os
from collections.abc import Iterator
from pathlib import Path

from mdauto import markup
from mdauto.authoring.importers.job import MALFORMED, Entry, Omitted, Reader, unreadable
from mdauto.authoring.importers.readers import claude, claude_list, codex, crontab, github, hermes, openclaw
from mdauto.errors import AutoError

READERS: tuple[Reader, ...] = (codex, claude_list, hermes, openclaw, github, claude, crontab)
_FORMATS = (
    "Name a Codex automation.toml, a Claude scheduled-tasks.json or SKILL.md, "
    "an OpenClaw or Hermes jobs.json, "
    "a GitHub agentic workflow or a crontab, or a folder of them."
)
_IN_A_FOLDER = ("automation.toml", "jobs.json", claude_list.FILE_NAME, "*.md", "*crontab", "crontab.txt", "*.cron")
# A skill has the file name of a scheduled task, and is not one.
_NOT_SEARCHED = (".git", "node_modules", ".venv", "skills", "plugins")


def in_crontab(content: bytes) -> list[Entry]:
    """Return the entries of a crontab that was given on stdin."""
    return list(crontab.read(Path("stdin"), _text(content)))


def at(path: Path) -> list[Entry]:
    """Return the entries in a file, or in the files below a folder. Raises AutoError if there is none."""
    if not path.exists():
        raise AutoError(f"{path} does not exist.", _FORMATS)
    # The list comes first, since a task that it names would else be imported from its SKILL.md, with no schedule.
    found = sorted(_search(path), key=lambda file: file.name != claude_list.FILE_NAME) if path.is_dir() else [path]
    entries = [entry for file in found for entry in _in_file(file, file == path)]
    if not entries:
        raise AutoError(f"There is no job in {path}.", _FORMATS)
    return entries


def _search(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        below[:] = sorted(set(below) - set(_NOT_SEARCHED))
        for file in (Path(folder, name) for name in sorted(names)):
            if file.is_file() and (file.parent.name == "cron.d" or any(map(file.match, _IN_A_FOLDER))):
                yield file


def _in_file(file: Path, is_named: bool) -> list[Entry]:
    try:
        text = _text(file.read_bytes())
        reader = next((reader for reader in READERS if reader.recognises(file, text)), None)
        if reader is claude and not is_named and file.name != claude.FILE_NAME:
            return []
        return list(reader.read(file.absolute(), text)) if reader else []
    except OSError as error:
        return [Omitted(str(file), f"It cannot be read: {error.strerror}.", failed=True)]
    except MALFORMED as error:
        return [unreadable(str(file), error)]


def _text(content: bytes) -> str:
    return markup.decode(content).replace("\r\n", "\n").replace("\r", "\n")
