"""The tutorial, followed to the letter."""

import re
import shutil
import subprocess
from pathlib import Path

from integrations.agents.streams import STREAMS
from run.agents.fakes import SESSION, printing
from scheduling.backends.conftest import CRONTAB
from support import AUTO

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"(?ms)(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```$", TUTORIAL)


def test_each_command_prints_what_the_tutorial_shows(make_desk):
    desk = make_desk(commit=False)
    shutil.rmtree(desk.root)
    desk.root.mkdir()
    (desk.home / ".gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.invalid\n")
    (desk.bin / "auto").symlink_to(AUTO)
    desk.install("crontab", CRONTAB)
    stream = STREAMS["claude-code"]
    events = [*stream.start(SESSION), *stream.write("wiki/plan.md"), *stream.finish("Done.")]
    desk.install("claude", f"cat > /dev/null; echo '# Plan' > wiki/plan.md; {printing(events)}")
    run, typed = None, 0

    for file, language, content in BLOCKS:
        if language != "console":
            desk.put(file, content)
            continue
        for command, *shown in (step.splitlines() for step in re.split(r"(?m)^\$ ", content)[1:]):
            line = command.replace("RUN", str(run))
            done = subprocess.run(["sh", "-c", line], cwd=desk.root, env=desk.env, capture_output=True, text=True)
            assert [each for each in shown if f"\n{each}" not in f"\n{done.stdout}"] == [], done
            assert done.returncode == 0 or re.search(r"held|failed|\(error\)", "".join(shown)), done
            run = next(iter(re.findall(r"\(run (\w{4})", done.stdout)), run)
            typed += 1

    assert typed == TUTORIAL.count("\n$ ")
    assert desk.text("wiki/tasks.md") == "# Open tasks\n\nNone.\n"
    assert (desk.text("wiki/plan.md"), (desk.outside / "crontab").read_text().strip()) == ("# Plan\n", "")
