import os
import socket
import subprocess
import sys

import pytest

from mdauto.errors import AutoError
from mdauto.integrations.process import sandbox

PROBLEM = sandbox.problem()
needs_sandbox = pytest.mark.skipif(PROBLEM is not None, reason=str(PROBLEM))
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap does this")


@pytest.fixture
def inside(tmp_path):
    folder = tmp_path.resolve() / 'a "checkout" (1)'
    folder.mkdir()
    (tmp_path / "outside").write_text("mine")
    return folder


def run(script, inside, *, cwd=None):
    argv = sandbox.confined(["/bin/sh", "-ec", script], inside)
    return subprocess.run(argv, cwd=cwd or inside, input="given", capture_output=True, text=True)


def only_on_path(folder, monkeypatch, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@needs_sandbox
def test_a_script_works_as_usual_in_its_folder(inside):
    (inside / "sub").mkdir()
    (inside.parent / "link").symlink_to(inside)
    script = "cat ../../outside - > copy; echo x > /dev/null; pwd -P > /dev/stdout; exit 75"
    done = run(script, inside.parent / "link", cwd=inside / "sub")
    assert (done.returncode, done.stdout, done.stderr) == (75, f"{inside / 'sub'}\n", "")
    assert (inside / "sub/copy").read_text() == "minegiven"


@needs_sandbox
@pytest.mark.parametrize(
    "script",
    [
        *("echo x > ../outside", "echo x > ../new", "rm -f ../outside", "mv ../outside ."),
        *("ln -s ../outside link; echo x > link", "ln ../outside link; echo x > link"),
    ],
)
def test_writes_elsewhere_fail(inside, script):
    assert run(script, inside).returncode != 0
    assert (inside.parent / "outside").read_text() == "mine"
    assert not (inside.parent / "new").exists()


@needs_sandbox
@linux_only
def test_even_root_has_no_capabilities(inside):
    assert run("grep CapEff /proc/self/status", inside).stdout.split() == ["CapEff:", "0" * 16]


@needs_sandbox
def test_the_network_stays_usable(inside):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()}).send(b'hello')"
        subprocess.run(sandbox.confined([sys.executable, "-c", code], inside), check=True)
        with server.accept()[0] as connection:
            assert connection.recv(5) == b"hello"


@needs_sandbox
@linux_only
@pytest.mark.parametrize("killed", [False, True])
def test_children_die_with_it(inside, killed):
    script = f"setsid sh -c 'sleep 20; echo survived' & echo started; {'wait' if killed else ''}"
    with subprocess.Popen(sandbox.confined(["sh", "-c", script], inside), stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        if killed:
            process.kill()
        assert process.stdout.read() == b""


def test_with_neither_program_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(AutoError, match="install bubblewrap") as caught:
        sandbox.confined(["true"], tmp_path)
    assert sandbox.problem() == str(caught.value)


def test_an_installed_program_may_not_work(tmp_path, monkeypatch):
    only_on_path(tmp_path, monkeypatch, "bwrap", "echo 'setting up uid map: Permission denied' >&2; exit 1")
    assert "does not work here: setting up uid map" in sandbox.problem()


def test_on_macos_the_folder_is_a_parameter(inside, monkeypatch):
    only_on_path(inside, monkeypatch, "sandbox-exec", "")
    argv = sandbox.confined(["echo", "hello"], inside)
    assert argv[1:3] == ["-D", f"WRITABLE={inside}"]
    assert "checkout" not in argv[argv.index("-p") + 1]
    assert (os.path.basename(argv[0]), argv[-2:]) == ("sandbox-exec", ["echo", "hello"])
