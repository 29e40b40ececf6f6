"""Calling a scheduler's own program."""

import os
import shutil
import subprocess

from mdauto import markup
from mdauto.errors import AutoError

Completed = subprocess.CompletedProcess[bytes]
_TIMEOUT = 60  # a Mac may ask the person for leave first


def is_present(program: str) -> bool:
    return shutil.which(program) is not None


def run(*command: str, stdin: bytes = b"") -> Completed:
    """Run a program, whatever its exit code. The locale is C, since some answers are told apart by their words."""
    if not is_present(command[0]):
        fix = "Install it, or name another scheduler: `auto schedule install --help` lists them."
        raise AutoError(f"There is no `{command[0]}` on the PATH.", fix)
    try:
        env = os.environ | {"LC_ALL": "C"}
        return subprocess.run(command, input=stdin, capture_output=True, env=env, timeout=_TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AutoError(f"`{' '.join(command)}` gave no answer: {error}.") from None


def run_checked(*command: str, stdin: bytes = b"", fix: str = "") -> None:
    """Run a program, and raise AutoError if it fails."""
    answer = run(*command, stdin=stdin)
    if answer.returncode:
        raise failure(answer, fix)


def failure(answer: Completed, fix: str = "") -> AutoError:
    """Return the error for a program that failed, quoting what it said."""
    said = markup.one_line(markup.decode(answer.stderr or answer.stdout)) or f"exit {answer.returncode}"
    return AutoError(f"`{' '.join(answer.args)}` failed: {said.rstrip('.')}.", fix)
