"""Clones of one bare remote that run the same hourly automations, and the verdict on what reached the remote."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import frontmatter

AUTO = str(Path(sys.executable).with_name("auto"))
FAULTS = ("diverged", "lost", "landed twice", "slot landed twice", "slot not served", "half landed", "unexpected exit")
_SETTINGS = "sync: {remote: origin}\nafter_wiki_change: []\n"
# Each run adds a line to its own page, and one to its own section of a page that all share.
_CONTRACT = """---
schedule: "0 * * * *"
timeout: 3m
retries: 0
wiki_targets: [wiki/{slug}.md, wiki/shared.md]
env: {{STARTED: "{started}"}}
sandbox: {{write: ["{started}"]}}
run: |
  echo "$AUTO_RUN" >> "$STARTED"
  {work}
  echo "run $AUTO_RUN" >> wiki/{slug}.md
  awk -v run="$AUTO_RUN" '{{ print }} $0 == "## {slug}" {{ print "run " run }}' wiki/shared.md > "$TMPDIR/page"
  mv "$TMPDIR/page" wiki/shared.md
---
"""


class Clone:
    """A machine. It reaches the remote through a link, so that it can go offline alone."""

    def __init__(self, home: Path, remote: Path) -> None:
        self.home, self.root, self._remote = home, home / "notes", remote
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC", "GIT_CONFIG_NOSYSTEM": "1"}
        self.root.mkdir(parents=True)
        self.set_online(True)
        self.git("clone", "--quiet", f"file://{home / 'remote.git'}", ".")

    def set_online(self, online: bool) -> None:
        link = self.home / "remote.git"
        if not online:
            link.unlink(missing_ok=True)
        elif not link.exists():
            link.symlink_to(self._remote)

    def git(self, *args: str) -> str:
        command = ["git", "--no-optional-locks", "-c", "user.name=Owner", "-c", "user.email=owner@example.invalid"]
        done = subprocess.run([*command, *args], cwd=self.root, env=self.env, capture_output=True, check=True)
        return done.stdout.decode()

    def start(self, *args: str, at: str | None = None) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [AUTO, *args],
            cwd=self.root,
            env=self.env | ({"AUTO_NOW": at} if at else {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )


class Fleet:
    def __init__(self, base: Path, machines: int, automations: int, work: str = ":") -> None:
        self.slugs = [f"task-{number}" for number in range(automations)]
        self.tally: Counter[str] = Counter()
        self.remote, self.started = base / "remote.git", base / "started"
        self.started.touch()
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", self.remote], check=True)
        first = Clone(base / "machine-0", self.remote)
        files = {"auto.yaml": _SETTINGS, "wiki/shared.md": "".join(f"## {slug}\n\n\n\n" for slug in self.slugs)}
        for slug in self.slugs:
            files[f"automations/{slug}.md"] = _CONTRACT.format(slug=slug, started=self.started, work=work)
        for path, content in files.items():
            (first.root / path).parent.mkdir(exist_ok=True)
            (first.root / path).write_text(content)
        first.git("add", "--all")
        first.git("commit", "--message=Start")
        first.git("push", "origin", "HEAD:main")
        self.clones = [first, *(Clone(base / f"machine-{number}", self.remote) for number in range(1, machines))]

    def wait(self, process: subprocess.Popen[bytes], *also_fine: int) -> None:
        complaint = process.communicate()[1].decode(errors="replace")
        if process.returncode not in (0, *also_fine) or "Traceback" in complaint:
            self.fault("unexpected exit", f"{process.returncode}: {complaint}")

    def fault(self, kind: str, detail: object) -> None:
        self.tally[kind] += 1
        print(f"{kind}: {detail}", file=sys.stderr)

    def judge(self, slots: list[str], at: str | None = None) -> bool:
        """Sync every clone, compare the commits, outputs, pages, log and state, and print the tallies."""
        for clone in (*self.clones, *self.clones[:-1]):
            self.wait(clone.start("sync", at=at))
        for clone in self.clones:
            tips = {clone.git("rev-parse", "HEAD").strip(), clone.git("ls-remote", "origin", "main").split()[0]}
            if (changes := clone.git("status", "--short")) or len(tips) > 1:
                self.fault("diverged", f"{clone.home.name}: {tips} {changes}")
        receipts = [frontmatter.load(file).metadata for file in self.clones[0].root.glob("outputs/*/*/*.md")]
        receipts = [receipt for receipt in receipts if "status" in receipt]
        self._judge_runs(receipts)
        self._judge_slots(receipts, slots)
        for name in (*sorted(set(self.tally) - set(FAULTS)), *FAULTS):
            print(f"  {name}: {self.tally[name]}")
        return not any(self.tally[name] for name in FAULTS)

    def _judge_runs(self, receipts: list[dict[str, object]]) -> None:
        clone, by_run = self.clones[0], {str(receipt["run"]): receipt for receipt in receipts}
        in_order = clone.git("log", "--reverse", "--format=%(trailers:key=Auto-Run,valueonly)").split()
        commits, outputs = Counter(in_order), Counter(str(receipt["run"]) for receipt in receipts)
        logged = Counter(re.findall(r"(?m)^- .*?run `(\w+)`", (clone.root / "wiki/log.md").read_text()))
        lines = Counter(clone.git("grep", "-h", "^run ", "--", "wiki").split()[1::2])
        for run in {*self.started.read_text().split(), *commits, *outputs, *logged, *lines}:
            pages = 2 if by_run.get(run, {}).get("status") == "promoted" else 0
            traces = (commits[run], outputs[run], logged[run])
            if max(traces) > 1 or lines[run] > 2:
                self.fault("landed twice", run)
            elif not any(traces):
                self.fault("lost", run)
            elif not all(traces) or lines[run] != pages:
                self.fault("half landed", f"{run}: {traces}, {lines[run]} lines")
        state = json.loads((clone.root / "state.json").read_text())["automations"]
        for slug in self.slugs:
            last = by_run.get(state.get(slug, {}).get("last_run_id"), {})
            if last.get("slug") != slug:
                self.fault("half landed", f"the state of {slug} names no run of it")
        for receipt in receipts:
            why = "duplicate" if receipt.get("duplicate_of") else receipt["reason"]
            self.tally[f"runs {receipt['status']}" + (f" ({why})" if why else "")] += 1

    def _judge_slots(self, receipts: list[dict[str, object]], slots: list[str]) -> None:
        for slug in self.slugs:
            for slot in slots:
                tries = [run for run in receipts if run["slug"] == slug and str(run["slot"]).startswith(slot)]
                served = sum(run["status"] != "failed" for run in tries)
                if served > 1:
                    self.fault("slot landed twice", f"{slug} {slot}")
                elif served or len(tries) > 1:  # a slot gets one more try after an interruption, and no third
                    self.tally["slots served" if served else "slots interrupted twice"] += 1
                else:
                    self.fault("slot not served", f"{slug} {slot}")
