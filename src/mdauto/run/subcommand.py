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
    clock_runs_on = {"AUTO_NOW": clock.now().isoformat()} if os.environ.get("AUTO_NOW") else {}
    # -P: a file in the workspace must never be imported in place of ours.
    argv = [sys.executable, "-P", "-m", "mdauto", "-C", str(root), *args]
    return subprocess.Popen(argv, env={**(env or os.environ), **clock_runs_on}, stdin=subprocess.DEVNULL, **options)
