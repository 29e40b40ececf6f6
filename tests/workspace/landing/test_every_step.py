"""A fault at each side effect of a landing that edits, creates and deletes a page, beside a person's work."""

import json
import os
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from support import ADD_FACT, PAGE, TALLY, TOPIC

REPLACE_PAGE = 'rm -rf wiki/made; mkdir -p "wiki/made/$AUTO_RUN"; echo "# Made" > "wiki/made/$AUTO_RUN/page.md"'
STAGED = TOPIC.replace("fact 3\n", "staged\n")
UNSTAGED = STAGED.replace("fact 20\n", "unstaged\n")
STRIDES = {"kill": 2, "error": 5, "kill the lander": 9, "full disk": 9}  # MDAUTO_EVERY_STEP=1 leaves none out


@pytest.fixture
def faulty(desk):
    with (
        (desk.outside / "said").open("w") as said,
        subprocess.Popen(
            [sys.executable, Path(__file__).with_name("faulty_auto.py")],
            cwd=desk.root,
            env=desk.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=said,
            text=True,
        ) as server,
    ):

        def call(*args, fault=None, step=0):
            print(json.dumps([fault, step, args]), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield call


@pytest.mark.parametrize(
    ("fault", "exits"),
    [("kill", {-9, 0}), ("kill the lander", {0}), ("error", {0, 75}), ("full disk", {0, 75})],
)
def test_the_run_lands_whole_and_once(desk, faulty, fault, exits):
    desk.settings(after_wiki_change=[f'git rev-parse HEAD > "{desk.outside}/hooked"'])
    desk.automation(run=f"{TALLY}; {ADD_FACT}; {REPLACE_PAGE}", wiki_targets=["wiki/"], promote={"max_shrink": "100%"})
    faulty("run", "task")
    faulty("index")
    added = desk.text(PAGE).removeprefix(TOPIC)
    desk.put(PAGE, STAGED + added)
    desk.git("add", PAGE)
    desk.put(PAGE, UNSTAGED + added)
    desk.put("wiki/draft.md", "mine\n")

    for step in count(1, 1 if os.environ.get("MDAUTO_EVERY_STEP") else STRIDES[fault]):
        exit_code, struck = faulty("run", "task", fault=fault, step=step)
        if not struck:
            break
        where = f"step {step}: {struck}\n{(desk.outside / 'said').read_text()[-1500:]}"
        assert exit_code in exits, where
        assert faulty("index")[0] == 0, where

        runs = (desk.outside / "tally").read_text().split()
        added = "".join(f"new {run}\n" for run in runs)
        assert desk.git("show", f"HEAD:{PAGE}", f":{PAGE}") == TOPIC + added + STAGED + added, where
        assert desk.text(PAGE) == UNSTAGED + added, where
        assert desk.uncommitted() == [f"MM {PAGE}", "?? wiki/draft.md"], where
        assert [file.parent.name for file in desk.root.glob("wiki/made/*/*")] == runs[-1:], where
        assert re.findall(r"run `(\w+)`", desk.text("wiki/log.md")) == runs, where
        assert desk.state()["last_run_id"] == runs[-1], where
        assert (desk.outside / "hooked").read_text().strip() == desk.head(), where
        assert not [*desk.root.glob(".git/**/*.lock"), *desk.root.glob(".git/auto/journal/*.*")], where

    assert step > 30
    runs = (desk.outside / "tally").read_text().split()
    assert desk.git("log", "--reverse", "--format=%(trailers:key=Auto-Run,valueonly)").split() == runs
    assert [run["run"] for run in desk.json("history", "--limit", "500")] == runs[::-1]
    desk.git("fsck", "--no-dangling")
