"""Kill runs at random moments and start many at once, beside a person's unfinished work.

    python benchmarks/stress.py --kills 1000 --simultaneous 50 --seed 1

Prints the tallies, and exits 1 if anything was lost, duplicated or half landed.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

AUTO = str(Path(sys.executable).with_name("auto"))
FAULTS = ("lost", "duplicated", "half landed", "person's work disturbed", "left behind", "unexpected exit")
PAGE = "".join(f"fact {number}\n" for number in range(30))
CONTRACT = """---
wiki_targets: [wiki/{slug}-a.md, wiki/{slug}-b.md]
sandbox:
  write: ["~"]
run: |
  echo "$AUTO_RUN" >> "$HOME/started"
  echo "run $AUTO_RUN" >> wiki/{slug}-a.md
  echo "run $AUTO_RUN" >> wiki/{slug}-b.md
---
"""


class Wiki:
    """A repository in which every run adds its id to two pages, one of which a person is editing."""

    def __init__(self, home: Path, slugs: list[str]) -> None:
        self.home, self.root = home, home / "notes"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC", "GIT_CONFIG_NOSYSTEM": "1"}
        self.tally: Counter[str] = Counter()
        for slug in slugs:
            self.put(f"automations/{slug}.md", CONTRACT.format(slug=slug))
            self.put(f"wiki/{slug}-a.md", PAGE)
            self.put(f"wiki/{slug}-b.md", PAGE)
        self.put("auto.yaml", "after_wiki_change: []\n")
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("-c", "user.name=Owner", "-c", "user.email=owner@example.invalid", "commit", "--message=Start")

        staged = PAGE.replace("fact 2\n", "staged\n")
        self.put(f"wiki/{slugs[0]}-a.md", staged)
        self.put("wiki/staged.md", "staged\n")
        self.git("add", "--all")
        self.put(f"wiki/{slugs[0]}-a.md", staged.replace("fact 12\n", "unstaged\n"))
        self.put("wiki/untracked.md", "untracked\n")
        self._persons_work = self.persons_work()

    def put(self, path: str, content: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(content)

    def git(self, *args: str) -> str:
        command = ["git", "--no-optional-locks", *args]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True, check=True).stdout

    def start(self, *args: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [AUTO, *args],
            cwd=self.root,
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def wait(self, process: subprocess.Popen[bytes]) -> None:
        complaint = process.communicate()[1].decode(errors="replace")
        if process.returncode not in (0, -signal.SIGKILL):
            self.fault("unexpected exit", f"{process.returncode}: {complaint}")

    def fault(self, kind: str, detail: str) -> None:
        self.tally[kind] += 1
        print(f"{kind}: {detail}", file=sys.stderr)

    def persons_work(self) -> list[str]:
        diffs = self.git("diff", "--cached", "--unified=0") + self.git("diff", "--unified=0")
        status = self.git("status", "--short", "--untracked-files=all")
        return [*re.findall(r"(?m)^[-+].*", diffs), status, (self.root / "wiki/untracked.md").read_text()]

    def audit(self) -> Counter[str]:
        """Recover, then compare the commits, outputs, pages, log and state. Returns how the runs ended."""
        self.wait(self.start("index"))
        deadline = time.monotonic() + 10
        while (self.root / ".git/index.lock").exists() and time.monotonic() < deadline:
            time.sleep(0.02)  # a landing keeps it for a moment
        for pattern in ("*.lock", "refs/**/*.lock", "auto/journal/*.json", "auto/landing/flight.json"):
            for file in (self.root / ".git").glob(pattern):
                self.fault("left behind", str(file))
        if self.persons_work() != self._persons_work:
            self.fault("person's work disturbed", str(self.persons_work()))
        self.git("fsck", "--no-dangling")

        in_order = self.git("log", "--reverse", "--format=%(trailers:key=Auto-Run,valueonly)").split()
        receipts = [_receipt(file) for file in self.root.glob("outputs/*/*/*.md")]
        by_run = {receipt["run"]: receipt for receipt in receipts}
        started = Counter((self.home / "started").read_text().split())
        commits, outputs = Counter(in_order), Counter(receipt["run"] for receipt in receipts)
        logged = Counter(re.findall(r"run `(\w+)`", self.git("show", "HEAD:wiki/log.md")))
        lines = Counter(self.git("grep", "-h", "^run ", "HEAD", "--", "wiki").split()[1::2])
        for run in {*started, *commits, *outputs, *logged, *lines}:
            pages = 2 if by_run.get(run, {}).get("status") == "promoted" else 0
            traces = (commits[run], outputs[run], logged[run])
            if max(*traces, started[run]) > 1 or lines[run] > 2:
                self.fault("duplicated", run)
            elif not any(traces):
                self.fault("lost", run)
            elif not all(traces) or lines[run] != pages:
                self.fault("half landed", run)
        state = json.loads(self.git("show", "HEAD:state.json"))["automations"]
        for slug, run in {by_run[run]["slug"]: run for run in in_order if run in by_run}.items():
            if state.get(slug, {}).get("last_run_id") != run:
                self.fault("half landed", f"the state of {slug} does not name {run}")
        return Counter(r["status"] if r["reason"] == "null" else f"{r['status']} ({r['reason']})" for r in receipts)


def _receipt(output: Path) -> dict[str, str]:
    frontmatter = output.read_text().partition("\n---\n")[0]
    return dict(re.findall(r"""(?m)^(run|slug|status|reason): ['"]?([\w-]+)""", frontmatter))


def kill_at_random(home: Path, kills: int, chance: random.Random) -> Counter[str]:
    wiki = Wiki(home, ["task"])
    wiki.wait(wiki.start("run", "task"))
    began = time.monotonic()
    wiki.wait(wiki.start("run", "task"))
    span = time.monotonic() - began
    while wiki.tally["kills"] < kills:
        process = wiki.start("run", "task")
        with suppress(subprocess.TimeoutExpired):
            process.wait(chance.uniform(0.15, 1.1) * span)
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        wiki.wait(process)
        was_killed = process.returncode == -signal.SIGKILL
        wiki.tally["kills"] += was_killed
        span *= 1.02 if was_killed else 0.9  # follow the machine's pace, so that kills reach a run's last steps
        if was_killed and wiki.tally["kills"] % 50 == 0:
            wiki.audit()
    return wiki.audit() + wiki.tally


def start_together(home: Path, count: int) -> Counter[str]:
    slugs = [f"task-{number}" for number in range(count)]
    wiki = Wiki(home, slugs)
    for process in [wiki.start("run", slug) for slug in slugs]:
        wiki.wait(process)
    endings = wiki.audit()
    if endings["promoted"] != count:
        wiki.fault("lost", f"only {endings['promoted']} of {count} runs were promoted")
    return endings + wiki.tally


def _report(title: str, tally: Counter[str]) -> bool:
    print(title)
    for name in (*sorted(set(tally) - set(FAULTS)), *FAULTS):
        print(f"  {name}: {tally[name]}")
    return not any(tally[name] for name in FAULTS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100, help="how many runs to kill")
    parser.add_argument("--simultaneous", type=int, default=20, help="how many runs to start at once")
    parser.add_argument("--seed", type=int, default=0, help="chooses the moments of the kills")
    options = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory(prefix="mdauto-stress-", ignore_cleanup_errors=True) as folder:
        if options.kills:
            tally = kill_at_random(Path(folder, "kills"), options.kills, random.Random(options.seed))
            passed &= _report("Random kills of the process group", tally)
        if options.simultaneous:
            passed &= _report("Simultaneous runs", start_together(Path(folder, "together"), options.simultaneous))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
