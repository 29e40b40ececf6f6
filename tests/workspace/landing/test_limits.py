"""Each limit holds with 400 MB of address space."""

import resource
import subprocess
import sys

import pytest
from support import AUTO, PAGE, TOPIC

MB = 1024 * 1024
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def capped(desk, *args):
    if sys.platform != "linux":
        pytest.skip("only Linux can cap a process's memory at this size")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * MB, 400 * MB))

    done = subprocess.run([AUTO, *args], cwd=desk.root, env=desk.env, preexec_fn=cap, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def hollow(file, size):
    with file.open("ab") as stream:
        stream.truncate(size)


@pytest.mark.parametrize("words", ["1 MB", "alias"])
def test_a_huge_or_exploding_contract_is_refused(desk, words):
    desk.put("automations/task.md", f"---\nrun: 'true'\n{ALIASES if words == 'alias' else ''}---\n")
    if words == "1 MB":
        hollow(desk.root / "automations/task.md", 2000 * MB)

    done = capped(desk, "run", "task")

    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_huge_page_fails_the_run_and_a_huge_draft_is_left_out(desk):
    desk.automation(run=f"test ! -e wiki/film.md && dd if=/dev/null of={PAGE} bs=1048576 seek=2000")
    hollow(desk.root / "wiki/film.md", 2000 * MB)

    assert capped(desk, "run", "task").returncode == 1
    assert "20 MB" in desk.json("history")[0]["summary"]
    assert desk.text(PAGE) == TOPIC


def test_a_page_that_a_person_made_huge_holds_the_run(desk):
    desk.automation(run=f"echo new >> {PAGE}")
    hollow(desk.root / PAGE, 2000 * MB)

    assert capped(desk, "run", "task").returncode == 3
    assert (desk.root / PAGE).stat().st_size == 2000 * MB


def test_pages_just_under_the_limit_land(desk):
    script = "for n in 1 2; do yes $n | head -c 19000000 > wiki/$n.txt; done"
    desk.automation(run=script, wiki_targets=["wiki/"])

    done = capped(desk, "run", "task")

    assert done.returncode == 0, done.stderr
    assert (desk.root / "wiki/2.txt").stat().st_size == 19_000_000


def test_a_long_report_is_cut_and_stays_whole_in_the_transcript(desk):
    desk.automation(run="yes é | head -c 30000000")

    assert capped(desk, "run", "task").returncode == 0

    output = desk.text(desk.json("history")[0]["output"])
    assert 4.9 * MB < len(output.encode()) < 5.1 * MB
    assert "5 MB" in output
    assert [file.stat().st_size for file in desk.root.glob(".git/auto/runs/*/*.out")] == [30_000_000]


def test_a_child_that_prints_without_end_is_ended(desk):
    desk.automation(run="yes >&2 & cat /dev/zero", timeout="1s")

    assert capped(desk, "run", "task").returncode == 1

    assert desk.state()["last_status"] == "failed"
    for transcript in desk.root.glob(".git/auto/runs/*/01-*"):
        transcript.unlink()
