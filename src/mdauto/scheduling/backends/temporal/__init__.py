"""What a workspace keeps on a Temporal server, and how that is reached: one schedule, and its task queues."""

from mdauto import extras


def require_extra() -> None:
    extras.require("temporal", "temporalio")
