"""An automation that counts in its memory and on a page, so that a run on old inputs shows."""

SCRIPT = """
import json, os
context = json.load(open(os.environ["AUTO_CONTEXT"]))
count = context["memory"].get("count", 0) + 1
open("wiki/counts.md", "a").write(f"{count} since {(context['since'] or 'ever')[:10]}\\n")
json.dump({"memory": {"count": count}}, open(os.environ["AUTO_RESULT"], "w"))
"""


def counter(desk, **keys):
    desk.put("scripts/count.py", SCRIPT)
    desk.automation(run='"$AUTO_PYTHON" -IS scripts/count.py', wiki_targets=["wiki/counts.md"], **keys)


def day(number, time="09:01"):
    return f"2026-03-{number:02}T{time}"


def counts(desk):
    return desk.text("wiki/counts.md").replace("2026-03-0", "day ").splitlines()
