"""A real repository with a workspace in it, and the real `auto` command, cut off from this machine's own files."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import warm_auto
import yaml

AUTO = str(Path(sys.executable).with_name("auto"))
PAGE = "wiki/topic.md"
TOPIC = "---\ntitle: Topic\n---\n" + "".join(f"fact {number}\n" for number in range(40))
ADD_FACT = f'echo "new $AUTO_RUN" >> {PAGE}'
TALLY = 'echo "$AUTO_RUN" >> "$OUTSIDE/tally"'
# The run stands still here from `desk.await_gate()` until `desk.open_gate()`.
GATE = ': > "$OUTSIDE/at-gate"; while [ ! -e "$OUTSIDE/gate-open" ] && [ -d "$OUTSIDE" ]; do sleep 0.02; done'
_SYSTEM_PROGRAMS = (
    "git sh bash env cat cp mv rm ln ls mkdir rmdir touch chmod sleep sed grep tr head tail wc cut sort seq yes dd "
    "date printf echo test true false kill find mkfifo setsid nohup dirname basename uname expr awk tee ps bwrap "
    "sandbox-exec mktemp"
)
# macOS's sed takes the word after -i for a backup's suffix.
_BSD_SED = 'if [ "$1" = -i ]; then shift; set -- -i "" "$@"; fi; exec /usr/bin/sed "$@"'


def until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (met := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return met


class Desk:
    """`outside` is a folder beyond the repository, which scripts know as $OUTSIDE and may write in."""

    def __init__(self, base, *, folder="", commit=True, init=()):
        self.top, self.home, self.bin, self.outside = (base / name for name in ("my notes", "home", "bin", "outside"))
        self.root = self.top / folder
        for made in (self.root / "automations", self.home, self.bin, self.outside):
            made.mkdir(parents=True)
        # PATH has only these, so that no test can start an agent, qmd or crontab that is installed here.
        for found in filter(None, map(shutil.which, _SYSTEM_PROGRAMS.split())):
            (self.bin / Path(found).name).symlink_to(found)
        if sys.platform == "darwin":
            self.install("sed", _BSD_SED)
        self.env = {
            "PATH": str(self.bin),
            "HOME": str(self.home),
            "TZ": "UTC",
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "AUTO_DEBUG": "1",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }
        self.started, self._wrapper = [], []
        self.git("-C", str(self.top), "init", "--quiet", "--initial-branch=main", *init)
        self.put(PAGE, TOPIC)
        if commit:
            self.commit()

    def git(self, *args, check=True):
        """As the person, who has an identity. The runner has none."""
        person = {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            for part, value in (("NAME", "Owner"), ("EMAIL", "owner@example.invalid"))
        }
        command = ["git", "-c", "core.quotePath=false", *args]
        done = subprocess.run(command, cwd=self.root, env=self.env | person, capture_output=True)
        assert not check or done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="surrogateescape")

    def commit(self, message="Edit"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    def uncommitted(self):
        return self.git("--no-optional-locks", "status", "--short", "--untracked-files=all").splitlines()

    def head(self):
        return self.git("rev-parse", "HEAD").strip()

    def put(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def text(self, path):
        return (self.root / path).read_bytes().decode()

    def state(self, slug="task"):
        return json.loads(self.text("state.json"))["automations"][slug]

    def automation(self, slug="task", body="Keep the topic current.", *, commit=True, **keys):
        keys = {"wiki_targets": [PAGE], **keys, "env": {"OUTSIDE": str(self.outside), **keys.get("env", {})}}
        keys["sandbox"] = self._granting_outside(keys)
        self.put(f"automations/{slug}.md", f"---\n{yaml.safe_dump(keys)}---\n{body}\n")
        if commit:
            self.commit()

    def _granting_outside(self, keys):
        grants = keys.get("sandbox", {})
        return {"write": [str(self.outside)], **grants} if isinstance(grants, dict) else grants

    def settings(self, **keys):
        for agent in keys.get("agents", {}).values():
            if "command" in agent:
                agent["sandbox"] = self._granting_outside(agent)
        self.put("auto.yaml", yaml.safe_dump(keys))
        self.commit()

    def install(self, name, script):
        """Put a shell script on PATH."""
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(f"#!/bin/sh\nOUTSIDE='{self.outside}'\n{script}\n")
        (self.bin / name).chmod(0o755)

    def processes(self):
        """Those that a run started and that are alive. An id from inside a sandbox would mean nothing here."""
        mark = str(self.outside)
        return [
            process
            for process in psutil.process_iter(["cmdline", "environ"])
            if mark in (process.info["cmdline"] or ()) or (process.info["environ"] or {}).get("OUTSIDE") == mark
        ]

    def tally(self):
        file = self.outside / "tally"
        return len(file.read_text().split()) if file.exists() else 0

    def await_gate(self):
        until((self.outside / "at-gate").exists)

    def open_gate(self):
        (self.outside / "gate-open").touch()

    def _place(self, at=None, env=None, cwd=None):
        """`at` sets the clock, in UTC unless it has an offset."""
        return {"cwd": cwd or self.root, "env": self.env | ({"AUTO_NOW": at} if at else {}) | (env or {})}

    def remove_sandboxes(self):
        """From now on, no mechanism works for `auto`."""
        for name in ("bwrap", "sandbox-exec"):
            (self.bin / name).unlink(missing_ok=True)
        self._wrapper = [sys.executable, "-IS", Path(__file__).parent / "integrations/process/without_landlock.py"]

    def spawn(self, *args, **options):
        process = subprocess.Popen(
            [*self._wrapper, AUTO, *args],
            **self._place(**options),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def wait(self, process, exits=0, stdin=""):
        out, err = process.communicate(stdin, timeout=180)
        return self._checked(subprocess.CompletedProcess(process.args, process.returncode, out, err), exits)

    def _checked(self, done, exits):
        assert "Traceback" not in done.stderr, done.stderr
        assert exits in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        until(lambda: not self._is_landing())
        return done

    def _is_landing(self):
        """`auto run` returns a moment before its lander lets go of git's index."""
        from mdauto.locks import is_held

        places = (".git/auto/landing/turn", ".git/worktrees/*/auto/landing/turn")
        return any(is_held(turn) for place in places for turn in self.top.glob(place))

    def auto(self, *args, exits=0, stdin="", **options):
        place = self._place(**options)
        if self._wrapper or not warm_auto.suits(place["env"]):
            return self.wait(self.spawn(*args, **options), exits, stdin)
        return self._checked(warm_auto.run([*map(os.fspath, args)], **place, stdin=stdin, timeout=180), exits)

    def json(self, *args, **options):
        return json.loads(self.auto(*args, "--json", **options).stdout)

    def run(self, slug="task", *args, **options):
        return self.json("run", slug, *args, **options)

    def clear(self):
        self.open_gate()
        for process in self.started:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, 9)
                process.wait()
