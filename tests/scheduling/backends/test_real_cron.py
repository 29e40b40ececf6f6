"""Debian's own cron daemon fires an installed wrapper. It waits for the turn of a minute, so it is run by request."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import pytest
from support import ADD_FACT, PAGE, Desk, until

import mdauto

CRON = "/usr/sbin/cron"
# The daemon sees an empty spool and no system jobs, so that nothing of this machine's is fired or changed.
PRIVATE_DAEMON = f"""
set -e
mount -t tmpfs -o mode=1730,gid="$(getent group crontab | cut -d: -f3)" none /var/spool/cron/crontabs
mount -t tmpfs -o mode=755 none /etc/cron.d
mount -t tmpfs -o mode=755 none /run
touch /run/no-jobs
mount --bind /run/no-jobs /etc/crontab
echo ready
exec {CRON} -f
"""

pytestmark = pytest.mark.skipif(
    not (os.environ.get("MDAUTO_REAL_CRON") == "1" and os.geteuid() == 0 and os.path.exists(CRON)),
    reason="needs root, Debian's cron and MDAUTO_REAL_CRON=1",
)


@pytest.fixture
def user():
    name = f"mdauto-test-{os.getpid()}"
    subprocess.run(["useradd", "--no-create-home", "--home-dir", "/tmp", "--shell", "/bin/sh", name], check=True)
    yield name
    until(lambda: subprocess.run(["userdel", name]).returncode != 8 or time.sleep(1))  # 8: its last run is still ending


@pytest.fixture
def shared_desk():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="mdauto-cron-") as base:
        desk = Desk(Path(base))
        desk.top = desk.root = desk.top.rename(Path(base, "100% my 'notes' \\% & $more é"))
        yield desk


@pytest.fixture
def daemon():
    command = ["unshare", "--mount", "--propagation", "private", "sh", "-c", PRIVATE_DAEMON]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            if process.stdout.readline() != b"ready\n":
                pytest.skip("cron cannot be given a mount namespace of its own here")
            yield process
        finally:
            process.terminate()


def test_cron_fires_the_wrapper_and_a_run_lands(shared_desk, user, daemon):
    desk = shared_desk
    desk.automation(run=ADD_FACT, schedule="every 1m")
    (desk.bin / "crontab").symlink_to(shutil.which("crontab"))
    subprocess.run(["chown", "-hR", user, desk.top.parent], check=True)
    libraries = os.pathsep.join([str(Path(mdauto.__file__).parents[1]), sysconfig.get_path("purelib")])
    become = [shutil.which("nsenter"), "--mount", f"--target={daemon.pid}"]
    become += [shutil.which("setpriv"), f"--reuid={user}", f"--regid={user}", "--clear-groups"]

    def as_user(*command, check=True):
        done = subprocess.run([*become, *command], env=desk.env | {"PYTHONPATH": libraries}, capture_output=True)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.decode()

    # The interpreter of the tests may be in a home folder that others cannot enter.
    pythons = (sys.executable, f"/usr/bin/python{sysconfig.get_python_version()}")
    usable = [each for each in pythons if as_user("sh", "-c", '"$0" -c "print(1)"', each, check=False)]
    if not usable:
        pytest.skip("there is no interpreter of this version that another user may run")
    auto = (usable[0], "-P", "-m", "mdauto", "-C", desk.root)

    as_user(*auto, "approve", "task", "--yes")
    as_user(*auto, "schedule", "install", "cron")
    until(lambda: desk.text(PAGE).count("new ") >= 2, timeout=200)
    [status] = json.loads(as_user(*auto, "schedule", "status", "--json"))
    assert status["last_tick"] and status["findings"] == []
    as_user(*auto, "schedule", "uninstall")
    assert as_user("crontab", "-l") == ""
    landed = [run for run in json.loads(as_user(*auto, "history", "--json")) if run["status"] == "promoted"]
    assert landed[0]["trigger"] == "schedule"
    assert landed[0]["run"] in as_user("git", "-C", desk.root, "show", f"HEAD:{PAGE}")
