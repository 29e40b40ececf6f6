"""What cron, launchd and systemd share: each starts a small script every minute, and that script starts the tick.

So the environment and the command are quoted once, for sh, and no scheduler's limits on them apply.
"""

import shlex
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from mdauto import clock, files, markup
from mdauto.errors import AutoError
from mdauto.findings import SlugFinding, error
from mdauto.scheduling.backends import environment, liveness
from mdauto.scheduling.backends.scheduler import Scheduler

SHELL = "/bin/sh"
_STOPPED_AFTER = 15 * 60
_JUST_NOW = 2 * 60


class Ticker(Scheduler):
    """The base of the backends that start the tick's script every minute."""

    silence_fix: ClassVar[str]  # what to check when the entry is in place and yet nothing ticks

    @abstractmethod
    def definition(self) -> dict[str, str]:
        """Return the entry in the scheduler's own format, by place."""

    @abstractmethod
    def register(self) -> None:
        """Give the entry to the scheduler."""

    @abstractmethod
    def unregister(self) -> bool:
        """Take the entry from the scheduler, and return whether it had one."""

    @abstractmethod
    def fault(self) -> str | None:
        """Return what is wrong with the entry, if anything. Raises AutoError if the scheduler cannot be asked."""

    @property
    def script(self) -> Path:
        return Path(self.entry.local, "schedulers", f"tick-{self.entry.name}.sh")

    @property
    def output_file(self) -> Path:
        """The file with what the newest start printed outside the tick's own log. Each start overwrites it."""
        return self.script.with_suffix(".out")

    def script_text(self) -> str:
        entry = self.entry
        tick = ["tick", "--detach", "--via", entry.name, "--log", f"{entry.local}/tick.log"]
        lines = [
            f"#!{SHELL}",
            f"# Written by `auto schedule install {entry.name}`. Run that again to change it.",
            f"exec </dev/null >{shlex.quote(str(self.output_file))} 2>&1",
            *(f"export {name}={shlex.quote(value)}" for name, value in entry.env.items()),
            f"exec {shlex.join([entry.python, '-P', '-m', 'mdauto', '-C', entry.root, *tick])}",
        ]
        return "\n".join(lines) + "\n"

    def preview(self) -> dict[str, str]:
        return self.definition() | {str(self.script): self.script_text()}

    def install(self) -> None:
        files.replace(self.script, self.script_text().encode())
        self.register()

    def uninstall(self) -> bool:
        removed = self.unregister()
        files.remove(self.script)
        files.remove(self.output_file)
        return removed

    def installed_message(self) -> str:
        return f"Installed in {self.where}: {self.entry.name} now starts `auto tick` every minute."

    def advice(self) -> list[str]:
        if names := environment.proxies_with_a_login():
            return [f"Ticks do not get {', '.join(names)}: a login is never written down. Name it in `secrets`."]
        return []

    def findings(self) -> list[SlugFinding]:
        script = files.read(self.script)
        if script is None or script != self.script_text().encode():
            return [self.broken(f"its script, {self.script}, {'is gone' if script is None else 'was changed'}.")]
        ticked = liveness.last_tick(self.workspace, self.entry.name)
        try:
            fault = self.fault()
        except AutoError as cause:
            # From a sandbox or over SSH the scheduler may be out of reach. A tick just now shows that it works.
            fault = None if ticked and ticked.silence() < _JUST_NOW else f"it cannot be checked. {cause.message}"
        if fault:
            return [self.broken(fault)]
        pulses = filter(None, (ticked, liveness.of_install(self.workspace, self.entry)))
        newest = max(pulses, key=lambda pulse: (not clock.is_ahead(pulse.at), pulse.at, pulse.written))
        return [self._stopped(newest, ever_ticked=ticked is newest)] if newest.silence() > _STOPPED_AFTER else []

    def _stopped(self, newest: liveness.Pulse, *, ever_ticked: bool) -> SlugFinding:
        ago = clock.span(max((clock.now() - newest.at).total_seconds(), newest.silence()))
        since = f"for {ago}" if ever_ticked else f"since it was installed, {ago} ago"
        message = f"{self.entry.name} has not ticked {since}."
        if said := markup.decode(files.read(self.output_file) or b"").strip():
            message += f" Its last start said: {markup.one_line(said.splitlines()[-1])}"
        fix = f"{self.silence_fix} Read {self.entry.local}/tick.log. {self.reinstall_fix}"
        return None, error("scheduler-stopped", message, fix)
