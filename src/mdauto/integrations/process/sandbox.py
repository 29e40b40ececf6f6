"""Choosing the system's means of confining a command, and wrapping the command in it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from mdauto import markup
from mdauto.errors import RunFailure
from mdauto.integrations.process import bubblewrap
from mdauto.integrations.process.policy import Access, Gateway, Mechanism, Policy
from mdauto.vocabulary import Reason

PYTHON = (Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable), Path(__file__).parents[2])  # with mdauto
COMPLAINTS = ("bwrap: ", "landlock: ", "sandbox-exec: ")  # how each begins, when it cannot start
_LAUNCHER = (sys.executable, "-IS", str(Path(__file__).with_name("launcher.py")))
_SEATBELT_BIN = Path(__file__).with_name("seatbelt_bin")
_PROBE_SECONDS = 30
_ON_LINUX = (
    "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`). It needs user namespaces: on Ubuntu, "
    "`sysctl kernel.apparmor_restrict_unprivileged_userns=0` allows them. In a container, use Linux 6.7 or later with "
    "Landlock."
)
_ON_MACOS = "Start mdauto outside any other sandbox, with /usr/bin on PATH."
# Paths are parameters, so that no character in a name can become part of the profile. The last rule that fits decides.
_SEATBELT = {
    Access.NONE: "(deny file-read-data file-write* {0})",
    Access.READ: "(allow file-read-data {0})\n(deny file-write* {0})",
    Access.WRITE: "(allow file-read-data file-write* {0})",
}
_SEATBELT_ALWAYS = """(allow file-read-data (literal "/") (subpath "/dev") (subpath "/private/var/db")
  (subpath "/private/var/select") (subpath "/System/Volumes/Preboot") (subpath "/Applications"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/stdout") (literal "/dev/stderr")
  (literal "/dev/tty") (literal "/dev/dtracehelper") (subpath "/dev/fd"))"""


def candidates() -> list[Mechanism]:
    """Return the mechanisms that may work here, the best first. None of them is tried."""
    if sys.platform == "linux":
        return [Mechanism.BUBBLEWRAP] * bool(shutil.which("bwrap")) + [Mechanism.LANDLOCK]
    return [Mechanism.SEATBELT] * bool(shutil.which("sandbox-exec"))


def working(*, narrows: bool) -> Mechanism:
    """Return the best mechanism that starts here, and can narrow the network if it must. Raises RunFailure."""
    causes = []
    for mechanism in candidates():
        if not (cause := _fault(mechanism, narrows, shutil.which("bwrap"))):
            return mechanism
        causes.append(cause)
    message = f"No sandbox works here: {'; '.join(causes) or 'sandbox-exec is not on PATH'}."
    raise RunFailure(Reason.CONFIG, message, _ON_LINUX if sys.platform == "linux" else _ON_MACOS)


def can_nest(mechanism: Mechanism) -> bool:
    """Return whether a program's own sandbox can start: inside this one, or on macOS in its place."""
    if mechanism == Mechanism.BUBBLEWRAP:
        return not _fault(mechanism, True, shutil.which("bwrap"), nested=True)
    return mechanism != Mechanism.LANDLOCK


@cache
def _fault(mechanism: Mechanism, narrows: bool, bwrap: str | None, *, nested: bool = False) -> str | None:
    """Try a mechanism, since one may be installed and yet forbidden. Return why it does not start, or None."""
    from tempfile import TemporaryDirectory

    command = ["/bin/sh", "-c", ":"]
    if nested and bwrap:
        command = [os.path.realpath(bwrap), "--unshare-all", "--ro-bind", "/", "/", "--", *command]
    with TemporaryDirectory(prefix="auto-sandbox-") as name:
        folder, shown = Path(name).resolve(), [*PYTHON, *([Path(bwrap)] if bwrap else [])]
        policy = Policy(folder, folder, reads_all=True, read=shown, gateway=Gateway() if narrows else None)
        try:
            with confined(mechanism, policy, command, folder) as argv:
                done = subprocess.run(argv, cwd=folder, input=b"", capture_output=True, timeout=_PROBE_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{mechanism}: {error.strerror if isinstance(error, OSError) else 'it hangs'}"
    said = markup.one_line(markup.decode(done.stderr)).rstrip(".")
    return (said or f"{mechanism}: exit {done.returncode}") if done.returncode else None


@contextmanager
def confined(mechanism: Mechanism, policy: Policy, argv: Sequence[str], folder: Path) -> Iterator[list[str]]:
    """Yield the command line that runs a command under a policy. `folder` is where it starts, as it sees that."""
    gateway = policy.gateway
    ports = [str(port) for port in gateway.ports] if gateway else []
    if mechanism == Mechanism.BUBBLEWRAP:
        if gateway and gateway.proxy:
            argv = [*_LAUNCHER, "relay", str(bubblewrap.PROXY), str(bubblewrap.PROXY_PORT), *ports, "--", *argv]
        with bubblewrap.options(policy, folder) as options:
            yield [shutil.which("bwrap") or "bwrap", *options, "--", *argv]
        return
    layers = policy.layers() | {policy.checkout: Access.WRITE}
    ports += [gateway.proxy] if gateway and gateway.proxy else []
    if mechanism == Mechanism.LANDLOCK:
        rules = [f"{access.value}{path}" for path, access in layers.items()]
        reach = "all" if policy.reads_all else "some"
        yield [*_LAUNCHER, "landlock", reach, ",".join(ports) if gateway else "open", *rules, "--", *argv]
    else:
        yield ["/usr/bin/sandbox-exec", *_seatbelt(layers, ports if gateway else None), "--", *argv]


def with_working_mktemp(env: Mapping[str, str]) -> dict[str, str]:
    """Return an environment for Seatbelt, in which the system's `mktemp` heeds TMPDIR. Any other is left alone."""
    found = shutil.which("mktemp", path=env.get("PATH", ""))
    if found is None or os.path.realpath(found) != "/usr/bin/mktemp":
        return dict(env)
    return {**env, "PATH": f"{_SEATBELT_BIN}{os.pathsep}{env['PATH']}"}


def _seatbelt(layers: dict[Path, Access], ports: list[str] | None) -> list[str]:
    rules, parameters = ["(version 1)", "(allow default)"], []
    for number, (path, access) in enumerate(sorted(layers.items())):
        rules += [_SEATBELT[access].format(f'(subpath (param "P{number}"))'), *[_SEATBELT_ALWAYS] * (number == 0)]
        parameters += ["-D", f"P{number}={path}"]
    if ports is not None:
        rules += ["(deny network*)", *(f'(allow network-outbound (remote ip "localhost:{port}"))' for port in ports)]
    return [*parameters, "-p", "\n".join(rules)]
