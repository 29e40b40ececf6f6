"""Emit events in many batches while emitters and ticks are killed at random moments.

    python benchmarks/event_storm.py --events 10000 --seed 1

Prints the tallies, and exits 1 unless each event reached exactly one completed run and no run started twice.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from mdauto.workspace.record.receipt import parse_output

AUTO = str(Path(sys.executable).with_name("auto"))
FAULTS = ("events lost", "events duplicated", "run ids started twice", "keys started twice", "runs without a receipt")
CONTRACT = """---
triggers: [{event: storm}]
max_per_day: 10000
wiki_targets: [wiki/storm.md]
sandbox:
  write: ["~"]
run: |
  echo "$AUTO_RUN" >> "$HOME/started"
  grep -o 'emit:[0-9]*' "$AUTO_CONTEXT" > "outputs/$AUTO_DATE/$AUTO_SLUG/$AUTO_RUN.txt"
  sleep 0.2
  echo "run $AUTO_RUN" >> wiki/storm.md
---
"""


class Storm:
    """A repository with one rule, each of whose runs attaches the ids of the events that it was given."""

    def __init__(self, home: Path, seed: int) -> None:
        self.home, self.root, self.random = home, home / "notes", random.Random(seed)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC", "GIT_CONFIG_NOSYSTEM": "1"}
        self.env["AUTO_TRUST"] = "committed"
        self.tally: Counter[str] = Counter()
        self.seconds: dict[str, float] = {}  # how long each command last took, so that kills fall all over it
        pages = {"automations/storm.md": CONTRACT, "wiki/storm.md": "Runs\n", "auto.yaml": "after_wiki_change: []\n"}
        for path, content in pages.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(content)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("-c", "user.name=Owner", "-c", "user.email=owner@example.invalid", "commit", "--message=Start")

    def git(self, *args: str) -> bytes:
        return subprocess.run(["git", *args], cwd=self.root, env=self.env, capture_output=True, check=True).stdout

    def json(self, *args: str) -> Any:
        done = subprocess.run([AUTO, *args, "--json"], cwd=self.root, env=self.env, capture_output=True)
        return json.loads(done.stdout)

    def attempt(self, *args: str, stdin: str = "", kill_chance: float) -> bool:
        """Whether it ran to a good end."""
        doomed = args[0] in self.seconds and self.random.random() < kill_chance
        timeout = self.random.uniform(0.1, 1) * self.seconds[args[0]] if doomed else None
        began, quiet = time.monotonic(), subprocess.DEVNULL
        with tempfile.TemporaryFile() as given:
            given.write(stdin.encode())
            given.seek(0)
            process = psutil.Popen([AUTO, *args], cwd=self.root, env=self.env, stdin=given, stdout=quiet, stderr=quiet)
        try:
            code = process.wait(timeout)
        except psutil.TimeoutExpired:
            self.kill(process, with_children=self.random.random() < 0.8)
            self.tally[f"{args[0]}s killed"] += 1
            return False
        self.seconds[args[0]] = time.monotonic() - began
        return bool(code == 0)

    def kill(self, process: psutil.Popen, *, with_children: bool) -> None:
        """Children that are spared go on beside the next tick."""
        with suppress(psutil.NoSuchProcess):
            for each in [process, *(process.children(recursive=True) if with_children else [])]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()

    def blow(self, events: int, batches: int) -> None:
        for batch in range(batches):
            numbers = range(events * batch // batches, events * (batch + 1) // batches)
            lines = "".join(f'{{"id": {number}}}\n' for number in numbers)
            # A sender that was killed cannot know whether its batch arrived. Some repeat one that did.
            while not self.attempt("emit", "storm", "--lines", stdin=lines, kill_chance=0.4) or (
                self.random.random() < 0.15
            ):
                self.tally["batches repeated"] += 1
            self.attempt("tick", kill_chance=0.65)

    def settle(self) -> None:
        """Tick until nothing waits. Events whose runs were interrupted too often are a dead letter by now."""
        for _ in range(20):
            self.attempt("tick", kill_chance=0)
            self.tally["dead letters retried"] += self.json("dead-letters", "retry", "--all")["retried"]
            listed = self.json("history", "--events", "--limit", "1000000")["events"]
            if all(event["rules"] and event["rules"][0]["state"] == "done" for event in listed):
                return

    def count(self, events: int) -> None:
        """From what is committed, and from the log that the runs keep outside the repository."""
        landed = self.git("ls-tree", "-r", "--name-only", "HEAD", "outputs").decode().split()
        parsed = (parse_output(self.git("show", f"HEAD:{path}")) for path in landed if path.endswith(".md"))
        receipts = [found[0] for found in parsed if found]
        attachments = {Path(path).stem: path for path in landed if path.endswith(".txt")}
        reached: Counter[str] = Counter()
        for receipt in receipts:
            self.tally[f"runs {receipt.verdict}"] += 1
            if receipt.completed:
                reached.update(self.git("show", f"HEAD:{attachments[receipt.run]}").decode().split())
        started = (self.home / "started").read_text().split()
        ids, keys = [receipt.run for receipt in receipts], [receipt.key for receipt in receipts]
        times = [reached[f"emit:{number}"] for number in range(events)]
        self.tally["events in exactly one completed run"] = times.count(1)
        self.tally["events lost"] = times.count(0)
        self.tally["events duplicated"] = sum(each > 1 for each in times)
        self.tally["run ids started twice"] = len(started) - len(set(started)) + len(ids) - len(set(ids))
        self.tally["keys started twice"] = len(keys) - len(set(keys))
        self.tally["runs without a receipt"] = len(set(started) - set(ids))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--batches", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        storm = Storm(Path(home), options.seed)
        storm.blow(options.events, min(options.batches, options.events))
        storm.settle()
        storm.count(options.events)
    for name, number in sorted(storm.tally.items()):
        print(f"{number:7}  {name}")
    return int(any(storm.tally[fault] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
