"""List the wiki's unticked tasks on one page. This is the example to copy for a script of your own.

Its contract needs these two keys:

    run: '"$AUTO_PYTHON" scripts/open_tasks.py'
    wiki_targets: [wiki/open-tasks.md]
"""

import json
import os
import re
import sys
from pathlib import Path

HEADER = "---\ngenerated_by: open-tasks\n---\n# Open tasks\n\n"

# The script starts in a scratch checkout, so it may write freely: only changes inside its targets land.
context = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
target = Path(context["wiki_targets"][0])
if target.exists() and not target.read_text(encoding="utf-8").startswith(HEADER):
    sys.exit(f"{target} is not this script's page. Name another in `wiki_targets`.")  # fails the run, with this cause

tasks = [
    f"- {task} (in [[{page.with_suffix('').as_posix()}]])\n"
    for page in sorted(Path(context["wiki"]).rglob("*.md"))
    if page.is_file() and page.parts[0] not in ("outputs", ".auto")
    for task in re.findall(r"(?m)^\s*[-*] \[ \] (.+)", page.read_text(encoding="utf-8-sig", errors="replace"))
]

# The page holds no date, so a day on which no task changed is a no-op.
target.parent.mkdir(parents=True, exist_ok=True)
target.write_text(HEADER + "".join(tasks), encoding="utf-8")
Path(os.environ["AUTO_RESULT"]).write_text(json.dumps({"metrics": {"open": len(tasks)}}))
print(f"Open tasks on {context['date']}: {len(tasks)}.")  # stdout is the report
