"""Saves at the worst moments of a swap, and files that a program holds open."""

import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from support import ADD_FACT, PAGE, TALLY, TOPIC

from mdauto import atomic, damage
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing import fast_forward, index_lock, lander, swaps
from mdauto.workspace.landing.edits import Merge, Proposal

NEW, SAVED = TOPIC + "run\n", TOPIC.replace("fact 2\n", "saved\n")
with_leases = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")


def land(desk, new=NEW):
    edit = Merge(PAGE, TOPIC.encode(), new and new.encode())
    try:
        lander.land(Repository.around(desk.root), lambda _: (Proposal("Run\n", [edit]), None))
    finally:
        lander.wait_until_unlocked()


def recover(desk):
    lander.recover(Repository.around(desk.root))
    lander.wait_until_unlocked()


def save(desk, text, path=PAGE):
    (desk.outside / "saved").write_text(text)
    (desk.outside / "saved").replace(desk.root / path)


def before_the_swap(desk, monkeypatch, action):
    """Do something once, after the last check of a file and just before it is swapped."""
    write, done = swaps.Swaps._write_note, desk.outside / "done"

    def write_and_act(*args):
        note = write(*args)
        if not done.exists():
            done.touch()
            action()
        return note

    monkeypatch.setattr(swaps.Swaps, "_write_note", write_and_act)


@pytest.fixture(params=["exchange", "no exchange", "no links", "no leases", "another disk"])
def file_system(request, monkeypatch):
    def refuse(code):
        raise OSError(code, os.strerror(code))

    look, rename = atomic.look, atomic._rename
    if request.param in ("no exchange", "no links"):
        monkeypatch.setattr(atomic, "_rename", lambda *_: False)
    if request.param == "no links":
        monkeypatch.setattr(os, "link", lambda *_, **__: refuse(errno.ENOTSUP))
    if request.param == "no leases":
        monkeypatch.setattr(atomic, "look", lambda file: look(file)._replace(is_open=None))
    if request.param == "another disk":
        monkeypatch.setattr(
            atomic, "_rename", lambda a, b, flag: rename(a, b, flag) if a.parent == b.parent else refuse(errno.EXDEV)
        )


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_save_by_rename_at_the_last_instant_is_kept(desk, monkeypatch, file_system, is_killed):
    desk.automation(run=ADD_FACT)
    before_the_swap(desk, monkeypatch, lambda: save(desk, SAVED))
    if is_killed:
        with monkeypatch.context() as patched, pytest.raises(lander.Killed):
            patched.setattr(swaps.Swaps, "_look_at", lambda *_: os._exit(1))
            land(desk)
        recover(desk)
    else:
        land(desk)
    assert (desk.text(PAGE), desk.git("show", f"HEAD:{PAGE}")) == (SAVED + "run\n", NEW)
    assert (desk.uncommitted(), damage.listed(desk.top / ".git/auto")) == ([f" M {PAGE}"], [])


@pytest.mark.parametrize("new", [None, TOPIC.replace("fact 2\n", "run\n")], ids=["deleted", "edited"])
def test_a_clashing_save_at_the_last_instant_stays(desk, monkeypatch, new):
    desk.automation(run=ADD_FACT)
    before_the_swap(desk, monkeypatch, lambda: save(desk, SAVED))
    land(desk, new)
    assert desk.text(PAGE) == SAVED


def test_a_kill_while_the_name_is_free_loses_no_draft(desk, monkeypatch):
    desk.automation(run=ADD_FACT)
    save(desk, SAVED)
    monkeypatch.setattr(atomic, "_rename", lambda *_: False)
    with monkeypatch.context() as patched, pytest.raises(lander.Killed):
        patched.setattr(atomic, "rename_new", lambda *_: os._exit(1))
        land(desk)
    assert not (desk.root / PAGE).exists()
    recover(desk)
    assert desk.text(PAGE) == SAVED + "run\n"


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_what_is_written_to_the_old_file_long_after_comes_back(desk, monkeypatch, file_system, is_saved_again):
    desk.automation(run=ADD_FACT)
    monkeypatch.setattr(swaps, "PATIENCE", 0)
    script = f'read _; exec 3> {PAGE}; echo; read _; cat "$0" >&3'
    (desk.outside / "text").write_text(SAVED)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["sh", "-c", script, desk.outside / "text"], cwd=desk.root, **pipes) as editor:
        before_the_swap(desk, monkeypatch, lambda: (editor.stdin.write(b"\n"), editor.stdout.read(1)))
        land(desk)
        recover(desk)
        assert desk.text(PAGE) == NEW
        if is_saved_again:
            save(desk, again := NEW.replace("fact 2\n", "saved otherwise\n"))
        editor.stdin.write(b"\n")
    recover(desk)
    aside = [each.file.read_text() for each in damage.listed(desk.top / ".git/auto")]
    assert (desk.text(PAGE), aside) == ((again, [SAVED]) if is_saved_again else (SAVED + "run\n", []))


@with_leases
def test_runs_wait_for_a_file_that_is_open_for_writing(desk):
    desk.automation(run=f"{TALLY}; {ADD_FACT}")
    with (desk.root / PAGE).open("r+") as editor, (desk.root / "automations/task.md").open("r+"):
        run = desk.run(exits=75)["run"]
        assert f"{PAGE} open for writing" in desk.auto("inbox", exits=None).stdout
        editor.write(SAVED)
        editor.truncate()
    with (desk.root / PAGE).open():
        desk.auto("index")
    assert (desk.text(PAGE), desk.tally()) == (f"{SAVED}new {run}\n", 1)


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOTSUP])
def test_without_hard_links_a_full_disk_leaves_no_lock_behind(desk, monkeypatch, code):
    desk.automation(run=ADD_FACT)
    land(desk)
    monkeypatch.setattr(os, "link", Mock(side_effect=OSError(code, "")))
    repo = Repository.around(desk.root)
    with monkeypatch.context() as patched, pytest.raises(OSError, match="full"):
        patched.setattr(os, "fsync", Mock(side_effect=OSError(errno.ENOSPC, "full")))
        with index_lock.holding(repo):
            pass
    assert not repo.index_lock.exists()
    with index_lock.holding(repo):
        assert index_lock.is_ours(repo)


@pytest.mark.parametrize("answer", [None, OSError(errno.ENOTSUP, "")])
def test_a_mac_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch, answer):
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", asked := Mock(side_effect=answer))
    atomic.create(tmp_path / "page", b"text")
    assert ((tmp_path / "page").read_bytes(), asked.call_args.args[1]) == (b"text", 51)


def test_a_checkout_of_links_modes_and_line_ends_keeps_a_save(desk, monkeypatch):
    for path in ("a/folder/page.md", "script", "becomes-link", "gone.md"):
        desk.put(path, "old\n")
    desk.automation(run=ADD_FACT)
    start = desk.head()
    desk.git("rm", "-r", "--quiet", "a", "becomes-link", "gone.md")
    for path, text in {"a": "file\n", PAGE: NEW, ".gitattributes": "*.txt eol=crlf\n", "new/b.txt": "b\n"}.items():
        desk.put(path, text)
    (desk.root / "script").chmod(0o755)
    (desk.root / "becomes-link").symlink_to("a")
    desk.commit()
    target = desk.head()
    desk.git("reset", "--hard", "--quiet", start)
    before_the_swap(desk, monkeypatch, lambda: save(desk, SAVED))
    lander.land(Repository.around(desk.root), lambda versions: (fast_forward.proposal(versions, target, "Sync", {}), 0))
    lander.wait_until_unlocked()
    assert (desk.head(), desk.uncommitted(), desk.text(PAGE)) == (target, [f" M {PAGE}"], SAVED + "run\n")
    assert (desk.root / "new/b.txt").read_bytes() == b"b\r\n"


def test_a_rewrite_outside_a_landing_keeps_a_save_and_a_new_file_replaces_none(desk, monkeypatch, file_system):
    desk.automation(run=ADD_FACT)
    before_the_swap(desk, monkeypatch, lambda: save(desk, SAVED))
    lander.rewrite(Repository.around(desk.root), desk.root / PAGE, lambda old: old + b"run\n")
    with pytest.raises(FileExistsError):
        atomic.create(desk.root / PAGE, b"new")
    assert (desk.text(PAGE), desk.uncommitted()) == (SAVED + "run\n", [f" M {PAGE}"])


@pytest.mark.parametrize("command", ["cherry-pick", "revert", "am"])
def test_no_run_lands_between_two_picks(desk, command):
    desk.automation(run=ADD_FACT)
    desk.git("switch", "--create", "other")
    for path in ("clash.md", "second.md"):
        desk.put(path, "theirs\n")
        desk.commit()
    patches = desk.git("format-patch", "-2", "-o", str(desk.outside)).split()
    picks = desk.git("rev-list", "--reverse", "-2", "HEAD").split()
    desk.git("switch", "other" if command == "revert" else "main")
    desk.put("clash.md", "mine\n")
    desk.commit()
    desk.git(command, *(patches if command == "am" else picks), check=False)
    desk.put("clash.md", "resolved\n")
    desk.commit()
    assert command in desk.auto("run", "task", exits=75).stderr
    desk.git(command, "--quit")
    desk.auto("index")
    assert desk.state()["last_status"] == "promoted"


@with_leases
def test_the_benchmark_of_saves_loses_none(desk):
    command = [sys.executable, Path(__file__).parents[3] / "benchmarks/saves.py", "--saves", "100"]
    done = subprocess.run(command, env=desk.env | {"TMPDIR": str(desk.outside)}, capture_output=True, text=True)
    assert (done.returncode, "saves: 100\n" in done.stdout) == (0, True), done.stdout + done.stderr
