"""Calling the git program. Every call that mdauto makes goes through here."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from mdauto import markup
from mdauto.errors import AutoError

# A caller such as a git hook has these set for another repository or index.
_MISLEADING = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE", "GIT_DIFF_OPTS"),
    *("GIT_OBJECT_DIRECTORY", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_CONFIG = ("core.safecrlf=false", "submodule.recurse=false", "log.showSignature=false", "trailer.separators=:")
# Hooks that are named in git's settings do not heed `core.hooksPath`. These are the events that our commands raise.
_EVENTS = ("reference-transaction", "post-index-change", "pre-auto-gc", "pre-push")
_NO_HOOKS = ("core.hooksPath=/dev/null", *(f"hook.{event}.enabled=false" for event in _EVENTS))
NO_FSMONITOR = "core.fsmonitor="  # before 2.36, git would take `false` for a program to run


class GitError(AutoError):
    """Git refused, in its own words."""


class Call:
    """A git process under way, so that several can work at once."""

    def __init__(self, name: str, process: subprocess.Popen[bytes]) -> None:
        self.name = name
        self.process = process

    def send(self, stdin: bytes, *, more: bool = False) -> None:
        """Give git its input without waiting. Only for commands that print little."""
        assert self.process.stdin
        with suppress(BrokenPipeError):  # `output` reports why
            self.process.stdin.write(stdin)
            self.process.stdin.flush()
        if not more:
            with suppress(BrokenPipeError):
                self.process.stdin.close()
            self.process.stdin = None

    def says(self, line: bytes) -> bool:
        """Read until git prints this line, or ends."""
        assert self.process.stdout
        return line in iter(self.process.stdout.readline, b"")

    def output(self, stdin: bytes = b"", *, ok: Sequence[int] = (0,)) -> bytes:
        out, err = self.process.communicate(stdin)
        if self.process.returncode not in ok:
            cause = markup.decode(err).strip()[-2000:] or f"exit {self.process.returncode}"
            raise GitError(f"git {self.name} failed: {cause}")
        return out

    def records(self, stdin: bytes = b"", *, ok: Sequence[int] = (0,)) -> list[str]:
        """Return the output of a command that was given `-z`."""
        return os.fsdecode(self.output(stdin, ok=ok)).split("\0")[:-1]


class Git:
    """Runs git in one folder, unswayed by the caller's environment and the person's hooks."""

    def __init__(
        self, folder: Path, env: dict[str, str] | None = None, config: Sequence[str] = (*_CONFIG, *_NO_HOOKS)
    ) -> None:
        self.folder = folder
        self.config = config
        self.env = env or {name: value for name, value in os.environ.items() if name not in _MISLEADING} | _ENVIRONMENT

    @classmethod
    def with_hooks(cls, folder: Path) -> "Git":
        """Return a git that runs the person's hooks.

        They inherit our environment, so `git diff -- '*.md'` must still find files.
        """
        return cls(folder, config=()).using(GIT_LITERAL_PATHSPECS="0")

    def using(self, *config: str, folder: Path | None = None, **env: str | Path) -> "Git":
        added = {name: str(value) for name, value in env.items()}
        return Git(folder or self.folder, {**self.env, **added}, (*self.config, *config))

    def command(self, *args: str) -> list[str]:
        return ["git", *(word for setting in self.config for word in ("-c", setting)), *args]

    def start(self, *args: str, own_session: bool = False, streams: int = subprocess.PIPE) -> Call:
        return self._start(args[0], self.command(*args), own_session, streams)

    def start_in_turn(self, *commands: Sequence[str]) -> Call:
        """Start commands that follow each other until one fails, with no help from this process."""
        script = " && ".join(f'"$@" {shlex.join(command)}' for command in commands)
        return self._start(commands[-1][0], ["/bin/sh", "-c", script, "sh", *self.command()], False, subprocess.PIPE)

    def _start(self, name: str, command: list[str], own_session: bool, streams: int) -> Call:
        try:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.env,
                stdin=streams,
                stdout=streams,
                stderr=streams,
                start_new_session=own_session,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise AutoError("git is not on PATH.", "Install git 2.34 or newer.") from None
        return Call(name, process)

    def leave_running(self, *args: str) -> None:
        self.start(*args, own_session=True, streams=subprocess.DEVNULL)

    def run(self, *args: str, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        return self.start(*args).output(stdin, ok=ok)

    def line(self, *args: str, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def records(self, *args: str, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> list[str]:
        return self.start(*args).records(stdin, ok=ok)

    def succeeds(self, *args: str) -> bool:
        call = self.start(*args)
        call.process.communicate()
        return call.process.returncode == 0


def nul_separated(records: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(record) + b"\0" for record in records)
