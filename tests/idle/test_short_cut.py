"""A tick with nothing to do takes a short cut, and whatever could give it work ends that."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scheduling.clockwork import OBEDIENT, armed, feb, loopback, tick, trusted
from support import Desk, until

import mdauto


def is_short(desk, at, *args, **options):
    """Tick, and tell whether that did without git."""
    asked = desk.outside / "asked"
    if (desk.bin / "git").is_symlink():
        desk.install("git", f': > "$OUTSIDE/asked"; exec {shutil.which("git")} "$@"')
    asked.unlink(missing_ok=True)
    assert desk.auto("tick", *(args or ["--json"]), at=at, **options).stdout == ("" if args else "[]\n")
    return not asked.exists()


def rest(desk, at, *args, **options):
    """Tick until a note is left, which takes files that have been still for a moment."""
    for _ in range(5):
        time.sleep(0.06)
        if is_short(desk, at, *args, **options):
            return
    pytest.fail("The short cut was never taken.")


def rewrite(file, old, new):
    """In place, with the same size and mtime."""
    before = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (file.stat().st_size, file.stat().st_ino) == (before.st_size, before.st_ino)


@pytest.mark.slow
def test_no_slot_edit_approval_or_end_of_a_pause_is_missed(desk):
    armed(desk)
    rest(desk, feb(1, "08:58"))
    assert is_short(desk, "2027-02-01T08:59:58+00:00")
    assert tick(desk, feb(1)) == ["no-op"]

    rest(desk, feb(1, "09:20"))
    rewrite(desk.root / "automations/task.md", "09:00", "09:15")
    assert tick(desk, feb(1, "09:20")) == ["unapproved"]
    rest(desk, feb(1, "09:20"))
    desk.auto("approve", "task", "--yes", at=feb(1, "09:21"))
    assert tick(desk, feb(1, "09:22")) == ["no-op"]

    desk.auto("pause", "task", "--for", "30m", at=feb(2, "09:00"))
    assert tick(desk, feb(2, "09:16")) == ["paused"]
    rest(desk, feb(2, "09:16"))
    assert is_short(desk, feb(2, "09:29"))
    assert tick(desk, feb(2, "09:31")) == ["no-op"]

    rest(desk, feb(2, "10:00"))
    assert is_short(desk, feb(2, "10:59"))
    assert not is_short(desk, feb(2, "11:01"))
    assert not is_short(desk, feb(2, "10:30"))  # the clock was set back
    rest(desk, feb(3, "09:00"))
    assert tick(desk, feb(3, "09:00"), env={"TZ": "Europe/Berlin"}) == ["no-op"]


def test_every_input_ends_it_and_other_work_does_not(desk):
    trusted(desk, runtime="here")
    desk.git("config", "include.path", str(desk.outside / "included"))
    local, at = desk.top / ".git/auto", feb(1, "10:00")
    changes = {
        "a commit": desk.commit,
        "a branch": lambda: desk.git("switch", "--quiet", "--create", "other"),
        "settings": lambda: desk.put("auto.yaml", "max_parallel: 2\n"),
        "a new contract": lambda: desk.automation("other", run="true", commit=False),
        "git's settings": lambda: (desk.home / ".gitconfig").write_text("[auto]\nruntime = there\n"),
        "a lost database": (local / "local.db").unlink,
        "a damaged note": lambda: [note.write_text('{"valid": 1}') for note in (local / "idle").iterdir()],
    }
    for name, change in changes.items():
        rest(desk, at)
        change()
        assert not is_short(desk, at), name

    rest(desk, at)
    desk.put("wiki/draft.md", "A draft.")
    desk.put("loose.md", "Another.")
    assert is_short(desk, at, env={"INVOCATION_ID": "of this start alone"})
    (desk.outside / "included").write_text("[auto]\nruntime = here\n")
    assert tick(desk, at) == ["no-op"]

    rest(desk, at)
    (desk.top / ".git/index.lock").touch()
    assert not is_short(desk, at)
    (desk.top / ".git/index.lock").unlink()
    desk.put("automations/other.md", "---\nrun: [\n---\n")
    for _ in range(3):
        time.sleep(0.06)
        assert "other.md" in desk.auto("tick", at=at).stderr


def test_rules_hear_of_files_events_and_runs_and_their_waits_end(desk):
    desk.put("raw/deep/a.md", "one")
    triggers = [{"files": "raw/**"}, {"files": "single.md"}, {"event": "ping"}, {"run": "plain"}]
    trusted(desk, schedule="manual", triggers=triggers, repair="auto")
    desk.automation("plain", run="true")
    causes = [
        lambda: rewrite(desk.root / "raw/deep/a.md", "one", "two"),
        lambda: desk.put("single.md", "new"),
        lambda: desk.auto("emit", "ping", at=feb(1)),
        lambda: desk.run("plain", at=feb(1)),
    ]
    for count, cause in enumerate(causes, 1):
        rest(desk, feb(1))
        cause()
        tick(desk, feb(1))
        assert desk.tally() == count

    with loopback() as site:
        site.status, action = 500, {"notify": {"to": f"json://{site.address}", "message": "Late."}}
        desk.automation("tell", "", triggers=[{"event": "later"}], actions=[action], wiki_targets=[])
        desk.auto("emit", "later", at=feb(1))
        rest(desk, feb(1))
        site.status = 200
        assert is_short(desk, "2027-02-01T09:00:50+00:00")
        tick(desk, feb(1, "09:02"))
        assert len(site.got) == 1


def test_a_schedulers_command_is_marked_and_notifies_and_pings_on_time(tmp_path):
    desk = Desk(tmp_path, folder="inside")
    desk.automation(run=OBEDIENT)
    local = Path(desk.git("rev-parse", "--absolute-git-dir").strip(), "auto")
    args = ("--detach", "--via", "cron", "--log", str(local / "tick.log"))
    with loopback() as site:
        desk.settings(notify=[f"json://{site.address}"])
        rest(desk, feb(1), *args)
        assert is_short(desk, feb(1, "09:14"), *args)
        (mark,) = local.glob("workspaces/*/ticked/*")
        assert "T09:14" in mark.read_text()
        assert not is_short(desk, feb(1, "09:16"), *args)

        desk.settings(ping=f"http://{site.address}/alive")
        for _ in range(3):
            time.sleep(0.06)
            desk.auto("tick", *args, at=feb(1, "09:20"))
        assert site.got.count("/alive") == 3


def test_an_upgrade_ends_it_and_a_later_feature_need_not_know_of_it(desk):
    """The command is that of the scripts which `auto schedule install` writes."""
    package = desk.outside / "site/mdauto"
    shutil.copytree(Path(mdauto.__file__).parent, package)
    desk.automation(run="true")
    command = [sys.executable, "-P", "-m", "mdauto", "-C", desk.root, "tick", "--detach", "--via", "cron"]
    source, flag = (package / "tick.py").read_text(), desk.outside / "flag"

    def is_full():
        time.sleep(0.06)
        env = desk.env | {"PYTHONPATH": str(package.parent), "PYTHONPROFILEIMPORTTIME": "1"}
        return b"mdauto.tick" in subprocess.run(command, cwd="/", env=env, capture_output=True, check=True).stderr

    def upgrade(line):
        (package / "tick.py").write_text(source.replace("    agenda = Agenda(", f"    {line}\n    agenda = Agenda("))

    until(lambda: not is_full())
    upgrade(f"__import__('os').path.exists({str(flag)!r})")
    assert is_full()
    until(lambda: not is_full())
    flag.touch()
    assert is_full()
    for line in ("clock.now()", "workspace.repo.git.run('status')"):
        upgrade(line)
        assert [is_full() for _ in range(3)] == [True] * 3, line
