"""One line in the person's crontab. The other lines are handled as bytes, and stay as they are."""

import re
import shlex

from mdauto import files, locks
from mdauto.errors import AutoError
from mdauto.scheduling.backends.tickers import macos, programs
from mdauto.scheduling.backends.tickers.ticker import SHELL, Ticker

_EVERY_MINUTE = "* * * * *"
_MAX_COMMAND_BYTES = 998  # bytes; Debian's crontab refuses more
_HAS_NONE = re.compile(rb"no crontab for|can't open '.*': No such file")  # the second is BusyBox's


class Cron(Ticker):
    silence_fix = "Check that the cron daemon is running."

    @property
    def where(self) -> str:
        return "your crontab"

    def definition(self) -> dict[str, str]:
        return {self.where: self._line().decode()}

    def register(self) -> None:
        self._put(self._line())

    def unregister(self) -> bool:
        return programs.is_present("crontab") and self._put(b"")

    def fault(self) -> str | None:
        ours = [line.split() for line in _read() if self._is_ours(line)]
        if self._line().split() in ours:
            return None
        return f"its line in your crontab was {'changed or commented out' if ours else 'removed'}."

    def advice(self) -> list[str]:
        if not macos.is_macos():
            return super().advice()
        logins = "On a Mac, cron often cannot reach an agent's login. `auto schedule install launchd` can."
        return [*super().advice(), logins, *macos.protected_folder_advice(self.entry, "/usr/sbin/cron")]

    def _line(self) -> bytes:
        command = f"{SHELL} {_quoted(str(self.script))} >/dev/null 2>&1 # {self.entry.label}"
        if len(command.encode()) > _MAX_COMMAND_BYTES:
            fix = "Move the workspace to a shorter path, or use another scheduler."
            raise AutoError(f"The path is too long for cron, which takes commands of {_MAX_COMMAND_BYTES} bytes.", fix)
        return f"{_EVERY_MINUTE} {command}\n".encode()

    def _is_ours(self, line: bytes) -> bool:
        labelled = line.rstrip().endswith(f"# {self.entry.label}".encode())
        return labelled or f"{SHELL} {_quoted(str(self.script))} ".encode() in line

    def _put(self, ours: bytes) -> bool:
        """Put this line in place of ours, and return whether that changed anything."""
        # Installs for two workspaces at once would each drop the other's line.
        with locks.wait_for(files.cache_folder() / "crontab.lock"):
            before = _read()
            place = next((number for number, line in enumerate(before) if self._is_ours(line)), len(before))
            after = [line for line in before if not self._is_ours(line)]
            if ours:
                after.insert(place, ours)
            if after != before:
                programs.run_checked("crontab", "-", stdin=b"".join(after))
        return after != before


def _read() -> list[bytes]:
    """Return the crontab's lines, each with the newline that cron insists on."""
    answer = programs.run("crontab", "-l")
    if answer.returncode and not _HAS_NONE.search(answer.stderr):
        raise programs.failure(answer, "Your crontab is left as it is. Make `crontab -l` work, and try again.")
    return [line + b"\n" for line in answer.stdout.removesuffix(b"\n").split(b"\n")] if answer.stdout else []


def _quoted(path: str) -> str:
    """Quote a path for cron, then for sh.

    Crons differ on `\\%` and `\\\\`; spelt this way, both come out the same from all.
    """
    special = {"%": r"\%", "\\": r"'\'"}
    return "".join(special.get(part) or shlex.quote(part) for part in re.split(r"([%\\])", path) if part)
