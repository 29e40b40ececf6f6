"""Starting `auto` itself in another process."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mdauto import clock


def start(
    root: Path, args: Sequence[str], env: Mapping[str, str] | None = None, **options: Any
) -> "subprocess.Popen[bytes]":
    """Start `auto ARGS` in a workspace, with this interpreter and this clock. `options` go to Popen."""
    environment = {**(env or os.environ), **clock.for_child()}
    return subprocess.Popen(command(root, args), env=environment, stdin=subprocess.DEVNULL, **options)


def command(root: Path, args: Sequence[str]) -> list[str]:
    # -P: a file in the workspace must never be imported in place of ours.
    return [sys.executable, "-P", "-m", "mdauto", "-C", str(root), *args]
