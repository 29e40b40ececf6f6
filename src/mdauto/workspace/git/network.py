"""Git when it talks to a remote with nobody watching: it never asks, and never hangs."""

import os
import re
import signal
import subprocess
from contextlib import suppress

from mdauto import markup
from mdauto.vocabulary import Reason
from mdauto.workspace.git.command import Git

_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_NO_COLOUR = tuple(f"color.{part}=never" for part in ("remote", "push", "transport", "advice"))
PUSH = ("--no-follow-tags", "--no-signed")  # a signature may need a passphrase

# The first match wins: git follows its cause with vaguer words, such as "the remote end hung up".
_SIGNS: dict[Reason, str] = {
    Reason.AUTH: r"authentication failed|could not read (username|password)|permission denied \("
    r"|permission to \S+ denied|host key verification failed|returned error: 40[13]|access denied|repository not found",
    Reason.CONFIG: r"certificate (problem|verif|subject)|does not appear to be a git repo|\[(remote )?rejected\]",
    Reason.NETWORK: r"could not resolve|(failed to|couldn't|could not) connect|connection (refused|reset|closed)"
    r"|timed out|unreachable|no route to host|returned error: (408|429|5\d\d)|early eof|hung up|rpc failed"
    r"|empty reply|too slow|(recv|send) failure|gnutls|ssl_(read|connect)|unexpected disconnect",
}


def reason_for(complaint: str) -> Reason:
    """Return the kind of failure that git's complaint describes. Git exits with 128 whatever went wrong."""
    return next((reason for reason, sign in _SIGNS.items() if re.search(sign, complaint, re.IGNORECASE)), Reason.CONFIG)


def unprompted(git: Git) -> Git:
    """Return a git that never asks or hangs.

    The person's own settings stay, since these hold their proxies, keys and credential helpers.
    """
    # A transfer that outlives a killed runner must still end by itself.
    git = git.using("http.lowSpeedLimit=1", "http.lowSpeedTime=300", *_NO_COLOUR, folder=git.folder, **_NO_PROMPTS)
    if "GIT_SSH_COMMAND" in git.env or "GIT_SSH" in git.env or git.succeeds("config", "core.sshCommand"):
        return git
    return git.using(GIT_SSH_COMMAND="ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=60")


def within(seconds: float, git: Git, *args: str, stdin: bytes = b"") -> tuple[str, str | None]:
    """Return what git printed, and its complaint if it failed. Raises TimeoutError."""
    # In a session of its own, ssh has no terminal to ask on, and can be ended together with git.
    with git.start(*args, own_session=True).process as process:
        try:
            out, err = process.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        finally:
            if process.returncode is None:
                _end(process)
    complaint = re.sub(r"(?<=://)[^/\s]*@", "", markup.decode(err)).strip() or f"exit {process.returncode}"
    return os.fsdecode(out).removesuffix("\n"), complaint if process.returncode else None


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End git and its children, with SIGTERM first, on which git removes its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(1)
