"""Secrets by name, from the runner's environment or the system's keyring.

The keyring is asked in a child process. A locked one can block for ever, and its libraries leave threads and
connections that must not be there when the runner forks.
"""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from mdauto import files, locks, markup
from mdauto.errors import AutoError
from mdauto.integrations.masking import Mask

_SERVICE = "mdauto"
_MIN_LENGTH = 4
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SECONDS_TO_READ = 10
_SECONDS_TO_WRITE = 60  # a person is there, and may be typing the keyring's password

_Action = Literal["get", "put", "remove"]


def resolve(names: Iterable[str]) -> dict[str, str]:
    """Return each secret's value, from the environment or else the keyring. Raise AutoError for one that is unset."""
    values = {name: os.environ.get(name, "") for name in names}
    if unset := [name for name, value in values.items() if not value]:
        values |= _call_keyring("get", unset)
    for name, value in values.items():
        if not value:
            fix = f"Run `auto secret set {name}`, or set the variable {name} where `auto` runs."
            raise AutoError(f"The secret {name} is not set.", fix)
        _require_maskable(name, value)
    return values


def mask_of(names: Iterable[str]) -> Mask:
    """Return a mask that knows those of these secrets which are set."""
    mask = Mask()
    for name in names:
        with suppress(AutoError):
            mask.add(resolve([name]))
    return mask


def source_of(name: str) -> Literal["environment", "keyring"] | None:
    """Return where a secret is set, or None. Raise AutoError if that depends on a keyring which cannot be reached."""
    if os.environ.get(name):
        return "environment"
    return "keyring" if _call_keyring("get", [name])[name] else None


def put(name: str, value: str) -> None:
    """Store a secret in the keyring."""
    if not _NAME.fullmatch(name):  # not quoted, as it may be NAME=value
        raise AutoError("That is not a secret's name.", "Use letters, digits and underscores, as in GITHUB_TOKEN.")
    if "\0" in value:
        raise AutoError(f"The secret {name} has a NUL character, which no variable can hold.", "Store it as base64.")
    _require_maskable(name, value)
    _call_keyring("put", [name], value)
    _record_name(name, stored=True)


def remove(name: str) -> None:
    """Delete a secret from the keyring."""
    was_stored = _call_keyring("remove", [name])[name]
    if not was_stored and name not in stored_names():
        raise AutoError(f"The keyring has no secret {name}.", "`auto secret list` shows those that it has.")
    _record_name(name, stored=False)


def stored_names() -> list[str]:
    """Return the names that `put` has stored. Keyrings cannot list their entries, so a file keeps them."""
    return sorted(set(markup.decode(files.read(_names_file()) or b"").split()))


def _require_maskable(name: str, value: str) -> None:
    if len(value.strip()) < _MIN_LENGTH:
        fix = "If it is no secret, move it to `env`."
        raise AutoError(f"The secret {name} has under {_MIN_LENGTH} characters, too few to mask.", fix)


def _names_file() -> Path:
    from platformdirs import user_config_path

    return user_config_path("mdauto") / "secret-names"


def _record_name(name: str, *, stored: bool) -> None:
    with locks.wait_for(_names_file().with_suffix(".lock")):
        names = {*stored_names(), name} if stored else {*stored_names()} - {name}
        files.replace(_names_file(), "".join(f"{each}\n" for each in sorted(names)).encode())


def _call_keyring(action: _Action, names: list[str], value: str = "") -> dict[str, str]:
    """Run an action on the keyring in a child process, and return each name's value, or "".

    Values travel through pipes only.
    """
    seconds = _SECONDS_TO_READ if action == "get" else _SECONDS_TO_WRITE
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],  # -P: nothing is imported from the current folder
            input=json.dumps([action, names, value, seconds]).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so it has no terminal to ask on
            timeout=seconds,
        )
        answer: dict[str, str] | str = json.loads(child.stdout.rpartition(b"\n")[2])
    except subprocess.TimeoutExpired:
        answer = f"no answer within {seconds} s; it may be locked"
    except ValueError:
        answer = "its backend crashed"
    if isinstance(answer, dict):
        return answer
    cause = markup.one_line(answer.replace(value, "***") if value else answer)
    raise AutoError(
        f"The keyring could not be reached for {markup.some(names)} ({cause}). Cron often has none.",
        f"Set the variable {names[0]} where `auto` runs (for cron, in the crontab). "
        f"Or unlock the keyring, and use `auto secret set {names[0]}` and `auto` from your login session.",
    )


def _use_keyring(action: _Action, names: list[str], value: str) -> dict[str, str] | str:
    """Run an action on the keyring in this process. Return the values, or a text that says what went wrong."""
    import keyring
    from keyring.errors import NoKeyringError

    try:
        if action == "put":
            keyring.set_password(_SERVICE, names[0], value)
        stored = {name: keyring.get_password(_SERVICE, name) or "" for name in names}
        if action == "put" and stored[names[0]] != value:
            return "it does not keep what it is given"
        if action == "remove" and stored[names[0]]:
            keyring.delete_password(_SERVICE, names[0])
    except NoKeyringError:
        return "none is running"
    except Exception as error:  # each backend has errors of its own
        return f"{type(error).__name__}: {error}"
    return stored


def _child_main() -> None:
    action, names, value, seconds = json.load(sys.stdin)
    signal.alarm(seconds + 5)  # in case the parent is killed while we hang
    print("\n" + json.dumps(_use_keyring(action, names, value)), end="")  # below whatever a backend printed


if __name__ == "__main__":
    _child_main()
