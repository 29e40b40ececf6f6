"""The mechanisms and the proxy, against canary files and loopback servers."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from scheduling.clockwork import loopback

from mdauto.integrations.process import installs, sandbox
from mdauto.integrations.process.gateway import Allowed, Proxy
from mdauto.integrations.process.policy import Gateway, Mechanism, Policy


@pytest.fixture(params=[Mechanism.BUBBLEWRAP, Mechanism.LANDLOCK])
def mechanism(request, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux has bubblewrap and Landlock")
    monkeypatch.setattr(sandbox, "candidates", lambda: [request.param])
    try:
        return sandbox.working(narrows=True)
    except sandbox.RunFailure as failure:
        pytest.skip(failure.message)


@pytest.fixture
def policy(tmp_path):
    inside, real = tmp_path.resolve() / 'a "checkout" (1)', tmp_path.resolve() / "real"
    for folder in (inside, real):
        folder.mkdir()
    (tmp_path / "outside").write_text("mine")
    (real / "draft").write_text("typing")
    return Policy(inside, real, reads_all=True, read=[tmp_path, *sandbox.PYTHON])


def run(mechanism, policy, *argv):
    seen = policy.place if mechanism == Mechanism.BUBBLEWRAP else policy.checkout
    with sandbox.confined(mechanism, policy, argv, seen) as command:
        return subprocess.run(command, cwd=policy.checkout, input="given", capture_output=True, text=True)


def test_a_script_writes_in_its_folder_and_nowhere_else(mechanism, policy, tmp_path):
    script = """cat ../outside - > copy; echo x > /dev/null; yes | head -1; grep CapEff /proc/self/status
        exec 2> /dev/null; echo x > ../outside; echo x > ../new; rm -f ../outside; mv ../outside .; cat ../real/draft
        ln -s ../outside soft; echo x > soft; ln ../outside hard; echo x > hard; exit 75"""
    done = run(mechanism, policy, "/bin/sh", "-c", script)
    assert (done.returncode, done.stdout.split(), done.stderr) == (75, ["y", "CapEff:", "0" * 16], "")
    assert ((policy.checkout / "copy").read_text(), (tmp_path / "outside").read_text()) == ("minegiven", "mine")
    assert not (tmp_path / "new").exists()


def test_a_grant_around_the_repository_does_not_open_it(mechanism, policy, tmp_path):
    run(mechanism, policy._replace(write=[tmp_path]), "/bin/sh", "-c", "echo x > ../real/draft; echo x > ../outside")
    assert ((policy.place / "draft").read_text(), (tmp_path / "outside").read_text()) == ("typing", "x\n")


def test_a_narrowed_command_reaches_no_server_by_itself(mechanism, policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server("service", family=socket.AF_UNIX),
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        code = f"""
import ctypes, socket
print(ctypes.CDLL(None).syscall(444, None, 0, 1))
for name, reach in dict(
    tcp=lambda: socket.create_connection({tcp.getsockname()}),
    unix=lambda: socket.socket(socket.AF_UNIX).connect("../service"),
    udp=lambda: (s := socket.socket(type=2)).connect({udp.getsockname()}) or s.send(b"1") + s.send(b"2"),
).items():
    try: reach(); print(name)
    except OSError: pass"""
        version, *reached = run(mechanism, policy, sys.executable, "-ISc", code).stdout.split()
        assert reached == ["tcp", "unix", "udp"]
        narrow = policy._replace(reads_all=False, read=sandbox.PYTHON, gateway=Gateway())
        _, *reached = run(mechanism, narrow, sys.executable, "-ISc", code).stdout.split()
    too_old = [name for name, since in (("unix", 9), ("udp", 10)) if int(version) < since]
    assert reached == (too_old if mechanism == Mechanism.LANDLOCK else [])


def test_hosts_match_by_whole_name_and_port():
    allowed = Allowed(["*.example.org", "localhost:8123"], ["example.com"])
    assert all(allowed.covers(*each) for each in [("A.example.org.", 443), ("127.0.0.1", 8123), ("example.com", 80)])
    refused = [("example.org", 443), ("badexample.org", 443), ("example.com", 22), ("a.example.com", 443)]
    assert not any(allowed.covers(*each) for each in [*refused, ("localhost", 80)])
    assert (allowed.names("a.example.org", 443), allowed.loopback_ports()) == (False, [8123])


def ask(proxy, request):
    with proxy.listening(None) as port, socket.create_connection(("127.0.0.1", int(port))) as client:
        client.sendall(request.encode())
        return client.recv(1000).decode()


def test_the_public_web_does_not_include_this_machine():
    with loopback() as site:
        proxy = Proxy(Allowed(public=None), {})
        assert " 403 " in ask(proxy, f"CONNECT {site.address} HTTP/1.1\r\n\r\n")
        assert proxy.refused == [site.address]
        assert " 200 " in ask(Proxy(Allowed([site.address]), {}), f"CONNECT {site.address} HTTP/1.1\r\n\r\n")


def test_requests_go_on_through_the_persons_own_proxy():
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        proxy = Proxy(Allowed(["127.0.0.2"]), {"HTTPS_PROXY": f"http://me:pw@127.0.0.1:{theirs.getsockname()[1]}"})
        with proxy.listening(None) as port, socket.create_connection(("127.0.0.1", int(port))) as client:
            client.sendall(b"CONNECT 127.0.0.2:443 HTTP/1.1\r\n\r\n")
            with theirs.accept()[0] as passed:
                assert (
                    passed.recv(999) == b"CONNECT 127.0.0.2:443 HTTP/1.1\r\nProxy-Authorization: Basic bWU6cHc=\r\n\r\n"
                )


def test_programs_under_the_home_bring_their_libraries_and_no_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    venv, local = tmp_path / ".local/share/pipx/venvs/tool", tmp_path / ".local/bin"
    for folder in (venv / "bin", local):
        folder.mkdir(parents=True)
    (venv / "bin/tool").touch()
    (local / "tool").symlink_to(venv / "bin/tool")
    shown = installs.on_path([local, tmp_path, tmp_path / ".cargo/bin"])
    assert {venv / "lib", tmp_path / ".local/lib"} <= set(shown)
    for private in (".local/share/keyrings", ".cargo/credentials.toml", ".ssh"):
        assert not any(map((tmp_path / private).is_relative_to, shown))


def test_on_macos_paths_are_parameters(policy):
    with sandbox.confined(Mechanism.SEATBELT, policy._replace(gateway=Gateway("8000")), ["/bin/ls"], Path()) as argv:
        profile = argv[argv.index("-p") + 1]
    assert any(word.endswith(f"={policy.checkout}") for word in argv) and "checkout" not in profile
    assert profile.endswith('(deny network*)\n(allow network-outbound (remote ip "localhost:8000"))')


@pytest.mark.parametrize("flags", ["", "-d", "-qd -t mine", "--directory", "given.XXXXXX"])
def test_on_macos_mktemp_gets_a_template_in_tmpdir_unless_it_has_one(tmp_path, flags):
    (temp := tmp_path / "my temp").mkdir()
    env = sandbox.with_working_mktemp({"PATH": "/usr/bin:/bin", "TMPDIR": f"{temp}/"})
    argv = ["/bin/sh", "-c", f"command -v mktemp; mktemp {flags}"]
    program, name = subprocess.check_output(argv, cwd=tmp_path, env=env, text=True).splitlines()
    made = tmp_path / name
    assert Path(program).parent.name == "seatbelt_bin" and made.exists()
    assert (made.parent, made.is_dir()) == (tmp_path if "given" in flags else temp, "d" in flags)
    assert made.name.startswith("mine.") == ("mine" in flags)
