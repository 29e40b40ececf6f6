"""Temporal: one schedule on a server, shared by all clones, and the workers that serve it.

`scheduler.py` installs and checks the schedule, and `worker.py` is `auto worker`. This module, `scheduler.py`,
`spec.py`, `child.py` and `questions.py` work without the SDK, which is an optional extra.
"""

from mdauto import extras
from mdauto.errors import AutoError


class NoAddress(AutoError):
    """Neither the environment nor a profile names a Temporal server."""


def require_extra() -> None:
    """Raise AutoError unless Temporal's SDK is installed."""
    extras.require("temporal", "temporalio")
