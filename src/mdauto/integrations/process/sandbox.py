"""Confining a command's writes to one folder: with bubblewrap on Linux, with sandbox-exec on macOS."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from mdauto import markup
from mdauto.errors import AutoError

_TRIAL_SECONDS = 10
_SOCKET_FOLDERS = ("/run", "/var/run", "/tmp", "/var/tmp")
_INSTALL = "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`), or remove `sandbox: true`."
_ALLOW = (
    "bubblewrap needs user namespaces, which containers and Ubuntu's AppArmor rules may forbid, "
    "and sandbox-exec cannot start inside another sandbox. Lift that, or remove `sandbox: true`."
)
# The folder is a parameter, so that no character in its name can become part of the profile.
_MACOS_PROFILE = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath (param "WRITABLE")))
(allow file-write-data
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom")
  (literal "/dev/stdout") (literal "/dev/stderr") (literal "/dev/tty") (literal "/dev/dtracehelper")
  (subpath "/dev/fd"))
"""


def confined(argv: Sequence[str], writable: Path) -> list[str]:
    """Return the command wrapped so that it can read everything and use the network, but write only in `writable`."""
    folder = str(writable.resolve())  # both programs go by real paths
    if bubblewrap := shutil.which("bwrap"):
        return [
            bubblewrap,
            *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", folder, folder),
            *("--unshare-pid", "--die-with-parent"),  # when the command or the runner ends, all inside ends
            *("--cap-drop", "ALL"),  # or root could mount everything writable again
            "--",
            *argv,
        ]
    if sandbox_exec := shutil.which("sandbox-exec"):
        return [sandbox_exec, "-D", f"WRITABLE={folder}", "-p", _MACOS_PROFILE, "--", *argv]
    raise AutoError("A sandbox needs bubblewrap (bwrap) or sandbox-exec, and neither is on PATH.", _INSTALL)


def sealed(
    argv: Sequence[str], writable: Path, *, network: bool, hidden: Sequence[Path] = (), shown: Sequence[Path] = ()
) -> list[str]:
    """Return the command confined, and also kept from the network, the home folder, `hidden` and services' sockets.

    This is for code that nobody has read. Of the hidden folders it can still read `shown`, this Python, and the folders
    on PATH.
    """
    program, *usual = confined([], writable)
    unseen = [folder for folder in _real([Path.home(), *hidden, *_SOCKET_FOLDERS]) if folder != Path("/")]
    needed: list[Path | str] = [*shown, sys.prefix, sys.base_prefix, "/etc/resolv.conf", *os.get_exec_path()]
    seen = [path for path in _real(needed) if path not in unseen and any(map(path.is_relative_to, unseen))]
    folder = writable.resolve()
    if os.path.basename(program) != "bwrap":
        return [program, *_sealed_profile(folder, unseen, seen, network=network), "--", *argv]
    mounts = []
    for path in sorted([*unseen, *seen]):  # outer ones first, so that the innermost decides
        mounts += ["--tmpfs", str(path)] if path in unseen else ["--ro-bind", str(path), str(path)]
    mounts += ["--bind", str(folder), str(folder)]
    mounts += [word for path in unseen if path != Path("/tmp") for word in ("--remount-ro", str(path))]
    return [program, *usual[:-1], *mounts, "--unshare-ipc", *([] if network else ["--unshare-net"]), "--", *argv]


def _real(paths: Sequence[Path | str]) -> list[Path]:
    return sorted({Path(path).resolve() for path in paths if os.path.isabs(path) and os.path.exists(path)})


def _sealed_profile(writable: Path, unseen: list[Path], seen: list[Path], *, network: bool) -> list[str]:
    """Return sandbox-exec's options for a sealed command. The last rule that matches decides."""
    profile, parameters = _MACOS_PROFILE + ("" if network else "(deny network*)\n"), ["-D", f"WRITABLE={writable}"]
    for number, path in enumerate([*sorted([*unseen, *seen]), writable]):
        profile += f'({"deny" if path in unseen else "allow"} file-read-data (subpath (param "P{number}")))\n'
        parameters += ["-D", f"P{number}={path}"]
    return [*parameters, "-p", profile]


def problem(*, when_sealed: bool = False) -> str | None:
    """Return why no sandbox works here, with the fix, or None.

    A sandbox is tried, because one may be installed and yet forbidden.
    """
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="auto-sandbox-") as folder:
        try:
            command = ["/bin/sh", "-c", ": > trial"]
            argv = sealed(command, Path(folder), network=False) if when_sealed else confined(command, Path(folder))
        except AutoError as error:
            return str(error)
        try:
            trial = subprocess.run(argv, cwd=folder, input=b"", capture_output=True, timeout=_TRIAL_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = error.strerror if isinstance(error, OSError) else "it hangs"
        else:
            if trial.returncode == 0:
                return None
            cause = markup.one_line(markup.decode(trial.stderr)) or f"exit {trial.returncode}"
    return str(AutoError(f"{argv[0]} is installed, but does not work here: {cause}", _ALLOW))
