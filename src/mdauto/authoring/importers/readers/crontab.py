"""A crontab: a user's, or one of the system's, whose lines also name a user."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from mdauto.authoring.importers import secrets
from mdauto.authoring.importers.job import Entry, Job, Omitted
from mdauto.workspace.record.receipt import digest

_VARIABLE = re.compile(r"([A-Za-z_]\w*)\s*=\s*(.*)")
_JOB = re.compile(r"(?P<when>@\w+|[\d*][\d*,/~-]*(?:\s+[\d*,/~-]+){2}(?:\s+[\w*,/~#-]+){2})\s+(?P<command>\S.*)")
_COLUMN_HEADINGS = re.compile(r"m\s+h\s+dom\b|min(ute)?\s+hour\b|[\W_]*$|\||\*", re.I)
_FOR_CRON_ITSELF = ("CRON_TZ", "SHELL", "MAILTO", "MAILFROM", "RANDOM_DELAY", "CONTENT_TYPE")
_NOT_A_NAME = re.compile(r"\w+=.*|-.*|\d+|(ba|z)?sh|python[\d.]*|node|env|nice|sudo|timeout")


def recognises(file: Path, text: str) -> bool:
    return file.suffix.lower() != ".md" and any(_JOB.fullmatch(line.strip()) for line in text.split("\n"))


def read(file: Path, text: str) -> Iterator[Entry]:
    variables: dict[str, str] = {}
    comments: list[str] = []
    seen: Counter[str] = Counter()
    has_users = file.parent.name == "cron.d" or file.match("etc/crontab")
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("#"):
            comment = " ".join(line.split()).strip("#=- ")
            is_prose = not (_COLUMN_HEADINGS.match(comment) or _JOB.fullmatch(comment) or _VARIABLE.match(comment))
            # Below the headings of `crontab -e`, or a disabled job, what came before is about something else.
            comments = [*comments, comment] if is_prose else comments if not comment else []
            continue
        if assignment := _VARIABLE.fullmatch(line):
            variables[assignment[1]] = re.sub(r"""^(["'])(.*)\1$""", r"\2", assignment[2])
        elif found := _JOB.fullmatch(line):
            job = _job(" ".join(found["when"].split()), found["command"], variables, comments, has_users)
            # The same line may come again under other variables.
            seen[job.id] += 1
            job.id += f"-{seen[job.id]}" if seen[job.id] > 1 else ""
            yield job
        elif line:
            yield Omitted(f"line {number} of {file}", "It is neither a variable nor a schedule with a command.", True)
        comments = []


def _job(when: str, line: str, variables: dict[str, str], comments: list[str], has_users: bool) -> Job:
    user, line = re.split(r"\s+|$", line, maxsplit=1) if has_users else (None, line)
    # An unescaped % ends the command. The rest is its input, in which each further % is a line end.
    command, *input_lines = (part.replace(r"\%", "%") for part in re.split(r"(?<!\\)%", line))
    job = Job(
        tool="cron",
        id=digest(f"{when} {secrets.masked(line)}".encode())[:12],
        title=comments[0] if comments else _program(command),
        prompt="\n".join(comments),
        schedule=[] if when == "@reboot" else [when],
        timezone=variables.get("CRON_TZ"),
        variables={name: value for name, value in variables.items() if name not in _FOR_CRON_ITSELF},
    )
    if (shell := variables.get("SHELL", "/bin/sh")) != "/bin/sh":
        command = shlex.join([shell, "-c", command])
    if input_lines:
        command = f"printf '%s\\n' {shlex.join(input_lines)} | (\n{command}\n)"
        job.notes.append("As in cron, what follows an unescaped % is the command's input.")
    job.run = command
    job.notes.append("Cron started it in your home folder: check its relative paths.")
    if when == "@reboot":
        job.notes.append("@reboot is not carried over, so it runs on demand.")
    else:
        job.notes.append("Unlike in cron, a time missed while asleep or off is made up for. `catch_up: none` skips it.")
    if "TZ" in variables and "CRON_TZ" not in variables:
        job.notes.append("TZ is passed to its command, and does not move its times. `timezone` would.")
    if "CRON_TZ" in variables:
        job.notes.append("CRON_TZ is now its `timezone`. Debian's cron ignores it, so there the times may move.")
    if user:
        job.notes.append(f"It ran as {user}, and now runs as you.")
    if variables.get("MAILTO"):
        job.notes.append("MAILTO is not carried over. Its output is now the run's report; see `notify`.")
    job.take_other_keys({"RANDOM_DELAY": variables.get("RANDOM_DELAY")}, ())
    return job


def _program(command: str) -> str:
    """Return the name of the command's program, as the title of a line that has no comment."""
    words = re.sub(r"^cd\s.*?(&&|;)", "", secrets.masked(command)).split()
    names = (PurePosixPath(word.strip("'\"")).stem for word in words if not _NOT_A_NAME.fullmatch(word))
    return next((name for name in names if name and not _NOT_A_NAME.fullmatch(name)), "Cron job")
