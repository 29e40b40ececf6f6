"""A launchd agent, which runs in the person's login session and so can reach their keychain."""

import os
import plistlib
import time
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from mdauto import files
from mdauto.scheduling.backends.tickers import macos, programs
from mdauto.scheduling.backends.tickers.ticker import SHELL, Ticker

_NO_SUCH_SERVICE = 113
_LOG_IN = "Log in at the Mac's own screen, and allow the item in System Settings, General, Login Items."


class Launchd(Ticker):
    silence_fix = f"{_LOG_IN} Keep the workspace out of Desktop, Documents, Downloads and cloud folders."

    @property
    def where(self) -> str:
        return str(self._file)

    def definition(self) -> dict[str, str]:
        return {self.where: plistlib.dumps(self._job(), sort_keys=False).decode()}

    def register(self) -> None:
        if self._is_intact() and self._is_loaded():
            return
        self._unload()
        files.replace(self._file, self.definition()[self.where].encode())
        self._file.chmod(0o644)  # launchd refuses a file that others may write
        programs.run("launchctl", "enable", self._service)
        programs.run_checked("launchctl", "bootstrap", _domain(), self.where, fix=_LOG_IN)

    def unregister(self) -> bool:
        was_loaded = programs.is_present("launchctl") and self._unload()
        existed = self._file.exists()
        files.remove(self._file)
        return was_loaded or existed

    def fault(self) -> str | None:
        if not self._is_intact():
            return f"{self._file} {'was changed' if self._file.exists() else 'is gone'}."
        answer = programs.run("launchctl", "print", self._service)
        if answer.returncode not in (0, _NO_SUCH_SERVICE):
            raise programs.failure(answer)
        return "launchd has not loaded it." if answer.returncode else None

    def advice(self) -> list[str]:
        return super().advice() + macos.protected_folder_advice(self.entry, SHELL)

    @property
    def _file(self) -> Path:
        return Path(self.entry.env["HOME"], "Library/LaunchAgents", f"{self.entry.label}.plist")

    @property
    def _service(self) -> str:
        return f"{_domain()}/{self.entry.label}"

    def _job(self) -> dict[str, Any]:
        return {
            "Label": self.entry.label,
            "ProgramArguments": [SHELL, str(self.script)],
            "StartInterval": 60,
            "RunAtLoad": True,
            "AbandonProcessGroup": True,  # or the runs that a tick started would end with it
            "MaterializeDatalessFiles": True,  # or reading a file that iCloud has evicted fails
        }

    def _is_intact(self) -> bool:
        """Return whether the plist has all our keys as they were written. Keys that a person added do no harm."""
        try:
            job = plistlib.loads(files.read(self._file) or b"")
        except (ValueError, ExpatError):
            return False
        return isinstance(job, dict) and job | self._job() == job

    def _is_loaded(self) -> bool:
        return programs.run("launchctl", "print", self._service).returncode == 0

    def _unload(self) -> bool:
        """Unload the job, wait until it is gone, and return whether it was loaded."""
        if not self._is_loaded():
            return False
        answer = programs.run("launchctl", "bootout", self._service)
        # A job takes a moment to go, and cannot be loaded again before it has.
        deadline = time.monotonic() + 5
        while self._is_loaded():
            if time.monotonic() > deadline:
                raise programs.failure(answer, "Try again in a moment.")
            time.sleep(0.1)
        return True


def _domain() -> str:
    return f"gui/{os.getuid()}"
