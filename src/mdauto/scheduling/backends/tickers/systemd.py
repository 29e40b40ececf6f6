"""A timer and its service, in the person's own systemd manager."""

import os
from contextlib import suppress
from pathlib import Path

from mdauto import files, markup
from mdauto.errors import AutoError
from mdauto.scheduling.backends.tickers import programs
from mdauto.scheduling.backends.tickers.ticker import SHELL, Ticker

_SYSTEMCTL = ("systemctl", "--user")
_OR_CRON = "Run this in a login session of your own, or use `auto schedule install cron`."
_SERVICE = """\
[Unit]
Description=mdauto tick ({label})

[Service]
Type=oneshot
ExecStart={shell} {script}
# The runs that a tick starts outlive it.
KillMode=process
# A tick that hangs must not hold up all later ones.
TimeoutStartSec=30min
# Keeps each minute's start and finish out of the journal.
LogLevelMax=notice
"""
_TIMER = """\
[Unit]
Description=mdauto tick, every minute ({label})

[Timer]
OnCalendar=minutely
AccuracySec=1s

[Install]
WantedBy=timers.target
"""


class Systemd(Ticker):
    silence_fix = "See `systemctl --user list-timers`; to tick while you are logged out, run `loginctl enable-linger`."

    @property
    def where(self) -> str:
        return str(self._timer)

    def definition(self) -> dict[str, str]:
        service = _SERVICE.format(label=self.entry.label, shell=SHELL, script=_quoted(str(self.script)))
        return {str(self._service): service, str(self._timer): _TIMER.format(label=self.entry.label)}

    def register(self) -> None:
        for file, text in self.definition().items():
            files.replace(Path(file), text.encode())
        programs.run_checked(*_SYSTEMCTL, "daemon-reload", fix=_OR_CRON)
        programs.run_checked(*_SYSTEMCTL, "enable", "--now", self._timer.name, fix=_OR_CRON)

    def unregister(self) -> bool:
        existed, answers = self._timer.exists() or self._service.exists(), manager_answers()
        if answers:
            # Apart, because a timer whose file is gone can be stopped but not disabled.
            programs.run(*_SYSTEMCTL, "stop", self._timer.name)
            programs.run(*_SYSTEMCTL, "disable", self._timer.name)
        for file in (self._timer, self._service, self._timer.parent / "timers.target.wants" / self._timer.name):
            files.remove(file)
        if answers:
            programs.run(*_SYSTEMCTL, "daemon-reload")
        return existed

    def fault(self) -> str | None:
        for file, text in self.definition().items():
            content = files.read(Path(file))
            if content is None or not _settings(text) <= _settings(markup.decode(content)):
                return f"{file} {'is gone' if content is None else 'was changed'}."
        for state in ("active", "enabled"):
            answer = programs.run(*_SYSTEMCTL, f"is-{state}", self._timer.name)
            if answer.returncode and not manager_answers():
                raise programs.failure(answer)
            if answer.returncode:
                return f"{self._timer.name} is not {state}."
        return None

    def advice(self) -> list[str]:
        lingering = "Ticks stop when you log out. To keep them going, run `loginctl enable-linger`."
        return super().advice() + ([] if _lingers() else [lingering])

    @property
    def _timer(self) -> Path:
        return self.entry.folder("XDG_CONFIG_HOME", ".config") / "systemd/user" / f"{self.entry.label}.timer"

    @property
    def _service(self) -> Path:
        return self._timer.with_suffix(".service")


def manager_answers() -> bool:
    """Return whether the person's own systemd manager can be reached."""
    with suppress(AutoError):
        return programs.run(*_SYSTEMCTL, "show", "--property=Version").returncode == 0
    return False


def _lingers() -> bool:
    """Return whether that manager keeps running after the person logs out."""
    with suppress(AutoError):
        return b"Linger=yes" in programs.run("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout
    return False


def _settings(unit: str) -> set[str]:
    """Return a unit file's lines, without comments and blanks."""
    return {line.strip() for line in unit.split("\n") if line.strip() and not line.startswith("#")}


def _quoted(argument: str) -> str:
    """Quote an argument of ExecStart. Specifiers (%) and variables ($) are expanded even between quotes."""
    return '"' + argument.translate({ord("\\"): r"\\", ord('"'): r"\"", ord("%"): "%%", ord("$"): "$$"}) + '"'
