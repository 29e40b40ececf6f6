import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from support import TALLY, until

THEIRS = b"MAILTO=me\r\n\n# caf\xe9 \x0c mdauto\n5 4 * * * backup --all  \n"


def command_in(crontab):
    """What Debian's cron hands to sh: a backslash escapes % and itself, and a bare % ends the command."""
    command = crontab.read_text().removeprefix("* * * * * ")
    assert "%" not in re.sub(r"\\.", "", command)
    return re.sub(r"\\(.)", lambda found: found[1] if found[1] in "%\\" else found[0], command)


def test_other_lines_keep_their_bytes_and_ours_its_place(desk):
    crontab = desk.outside / "crontab"
    crontab.write_bytes(THEIRS)
    desk.auto("schedule", "install", "cron")
    both = crontab.read_bytes() + b"@daily later\n"
    assert both.startswith(THEIRS + b"* * * * * ")
    crontab.write_bytes(both)
    desk.auto("schedule", "install", "cron")
    assert crontab.read_bytes() == both
    assert desk.json("schedule", "uninstall") == {"removed": ["cron"]}
    assert crontab.read_bytes() == THEIRS + b"@daily later\n"
    assert desk.json("schedule", "uninstall", "cron") == {"removed": []}


def test_a_last_line_without_a_newline_is_not_joined_to_ours(desk):
    (desk.outside / "crontab").write_text("@daily backup")
    desk.auto("schedule", "install", "cron")
    assert (desk.outside / "crontab").read_text().startswith("@daily backup\n* * * * * ")


def test_a_crontab_that_cannot_be_read_is_not_written(desk):
    desk.install("crontab", '[ "$1" = -l ] || touch "$OUTSIDE/written"; echo "Permission denied" >&2; exit 1')
    assert "Permission denied" in desk.auto("schedule", "install", "cron", exits=2).stderr
    assert not (desk.outside / "written").exists()
    assert desk.json("schedule", "status") == []


@pytest.mark.parametrize("unescapes", [True, False], ids=["debian", "busybox"])
def test_the_line_lands_a_run_from_an_awkward_path(awkward, unescapes):
    awkward.automation(run=TALLY, schedule="every 1m")
    awkward.auto("approve", "task", "--yes", at=(datetime.now(UTC) - timedelta(minutes=5)).isoformat())
    awkward.auto("schedule", "install", "cron")
    crontab = awkward.outside / "crontab"
    command = command_in(crontab) if unescapes else crontab.read_text().removeprefix("* * * * * ")
    fired = subprocess.run(["/bin/sh", "-c", command], env={}, capture_output=True)
    assert (fired.returncode, fired.stdout, fired.stderr) == (0, b"", b"")
    until(lambda: awkward.git("log", "--format=%B").count("Auto-Run:") == 2)
    assert awkward.json("history")[0]["trigger"] == "schedule"
    assert awkward.json("schedule", "status")[0]["last_tick"]


def test_a_line_too_long_for_cron_is_refused(desk):
    deep = desk.top.parent.joinpath(*["d" * 200] * 5)
    deep.parent.mkdir(parents=True)
    desk.top = desk.root = desk.top.rename(deep)
    assert "too long for cron" in desk.auto("schedule", "install", "cron", exits=2).stderr
    assert not (desk.outside / "crontab").exists()


def test_a_commented_or_removed_line_is_broken_until_installed_again(desk, findings):
    crontab = desk.outside / "crontab"
    desk.auto("schedule", "install", "cron")
    line = crontab.read_text()
    for content, words in ((f"# {line}", "commented out"), ("", "removed")):
        crontab.write_text(content)
        [(code, message)] = findings()
        assert code == "scheduler-broken" and words in message
        desk.auto("schedule", "install", "cron")
        assert crontab.read_text() == line


def test_a_moved_workspace_takes_its_line_along(desk, findings):
    desk.auto("schedule", "install", "cron")
    desk.top = desk.root = desk.top.rename(desk.top.with_name("elsewhere"))
    assert "moved" in findings()[0][1]
    desk.auto("schedule", "install")
    [line] = (desk.outside / "crontab").read_text().splitlines()
    assert "elsewhere" in line and findings() == []


def test_a_copy_leaves_the_original_its_line(desk):
    crontab = desk.outside / "crontab"
    desk.auto("schedule", "install", "cron")
    original = crontab.read_text()
    copy = shutil.copytree(desk.top, desk.home / desk.top.name)
    desk.auto("schedule", "install", "cron", cwd=copy)
    assert crontab.read_text().startswith(original) and crontab.read_text().count("\n") == 2
    desk.auto("schedule", "uninstall", cwd=copy)
    assert crontab.read_text() == original


def test_a_line_is_removed_even_if_its_record_is_lost(desk):
    desk.auto("schedule", "install", "cron")
    shutil.rmtree(desk.top / ".git/auto")
    assert desk.json("schedule", "uninstall", "cron") == {"removed": ["cron"]}
    assert (desk.outside / "crontab").read_text() == ""
