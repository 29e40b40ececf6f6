"""Running what is due for a caller whose shell does not let it wait long."""

import subprocess
import tempfile

from mdauto.run import subcommand
from mdauto.workspace.workspace import Workspace


def run_if_due_within(workspace: Workspace, slug: str, seconds: float) -> tuple[int | None, str]:
    """Start `auto run --due` in a session of its own. Return its exit code and output, or None if it still runs."""
    with tempfile.TemporaryFile() as log:  # a pipe would break once this process has gone
        process = subcommand.start(
            workspace.root, ["run", "--due", "--", slug], start_new_session=True, stdout=log, stderr=log
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None, ""
        log.seek(0)
        return process.returncode, log.read().decode(errors="replace")
