"""The process of a built-in task. It speaks with the runner as any script does."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

from mdauto.errors import AutoError
from mdauto.tasks import TASKS
from mdauto.tasks.protocol import Context, Outage, Result


def main(name: str) -> int:
    """Run a task in the current folder, and return the exit status."""
    context: Context = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
    try:
        result: Result = import_module(TASKS[name]).run(context)
    except AutoError as error:
        print(f"{error.message} {error.fix}".strip(), file=sys.stderr)
        return os.EX_TEMPFAIL if isinstance(error, Outage) else 1
    stated = {key: value for key, value in result._asdict().items() if key != "report" and value is not None}
    Path(os.environ["AUTO_RESULT"]).write_text(json.dumps(stated))
    sys.stdout.buffer.write(f"{result.report}\n".encode(errors="replace"))  # UTF-8 whatever a scheduler's locale is
    return 0


if __name__ == "__main__":
    status = main(sys.argv[1])
    sys.stdout.flush()
    os._exit(status)  # freeing a large wiki's graph would take a tenth of the task
