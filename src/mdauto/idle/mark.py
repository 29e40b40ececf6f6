"""The mark that a scheduler leaves with every tick, idle or not."""

import json
import os
import time

from mdauto import clock


def write(file: str) -> None:
    """Record the present moment, by the wall clock and by the monotonic one."""
    folder, name = os.path.split(file)
    os.makedirs(folder, exist_ok=True)
    draft = f"{folder}/.{name}-{os.getpid()}"
    with open(draft, "w") as stream:
        stream.write(json.dumps({"at": clock.stamp(clock.now()), "awake": time.monotonic()}))
    os.replace(draft, file)
