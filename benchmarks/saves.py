"""Save pages, by rename and in place, while real runs land changes to them.

    python benchmarks/saves.py --saves 10000 --seed 1

Each run changes every page, and each page is saved once during that landing, so that no save can hide the loss of
another. Prints the tallies, and exits 1 if a save or a run was lost.
"""

import argparse
import fcntl
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

AUTO = str(Path(sys.executable).with_name("auto"))
PAGES = [f"wiki/page-{number:02}.md" for number in range(50)]
TEXT = "run none\n" + "".join(f"fact {number}\n" for number in range(30))
CONTRACT = """---
wiki_targets: [wiki/page-*.md]
run: sed -i.old "1s/.*/run $AUTO_RUN/" wiki/page-*.md && rm wiki/*.old
---
"""
WAYS = ("by rename", "in place", "in place, slowly", "by appending")
FAULTS = ("lost", "doubled", "other lines lost", "runs not landed", "set aside")


class Wiki:
    """A repository with an editor that aims its saves at landings."""

    def __init__(self, home: Path, chance: random.Random) -> None:
        self.home, self.root, self.chance = home, home / "notes", chance
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC", "GIT_CONFIG_NOSYSTEM": "1"}
        self.tally: Counter[str] = Counter()
        self.lock, self.local = self.root / ".git/index.lock", self.root / ".git/auto"
        given = {"automations/edit.md": CONTRACT, "auto.yaml": "after_wiki_change: []\n"} | dict.fromkeys(PAGES, TEXT)
        for path, text in given.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("-c", "user.name=Owner", "-c", "user.email=owner@example.invalid", "commit", "--message=Start")

    def git(self, *args: str) -> str:
        command = ["git", *args]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True, check=True).stdout

    def save(self, path: str, way: str) -> threading.Timer | None:
        """Add a line to a page. A slow save empties the page, and returns the timer that will write it."""
        file, line = self.root / path, "saved\n"
        text = file.read_text().replace("fact 10\n", f"fact 10\n{line}")
        self.tally.update(["saves", f"  {way}"])
        self.tally["begun during a landing"] += self.lock.exists()
        self.tally["begun while its files were being swapped"] += self.is_swapping()
        if way == "by rename":
            (self.home / "draft").write_text(text)
            (self.home / "draft").replace(file)
        elif way == "in place":
            file.write_text(text)
        elif way == "by appending":
            with file.open("a") as stream:
                stream.write(line)
        else:
            stream = file.open("w")

            def finish() -> None:
                with stream:
                    stream.write(text)

            timer = threading.Timer(self.chance.uniform(0.001, 0.03), finish)
            timer.start()
            return timer
        return None

    def is_swapping(self) -> bool:
        return (self.local / "landing/swaps/unsettled").exists() and (self.local / "landing/flight.json").exists()

    def one_landing(self) -> None:
        """Save a fifth of the pages as the landing plans, and each of the others as the page before it is swapped."""
        first_line = (self.root / PAGES[0]).read_text().partition("\n")[0]
        early = set(self.chance.sample(PAGES[1:], len(PAGES) // 5 - 1)) | {PAGES[0]}
        run = subprocess.Popen(
            [AUTO, "run", "edit"], cwd=self.root, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while not self.lock.exists() and run.poll() is None:
            time.sleep(0.002)
        timers = []
        for path in sorted(early):
            time.sleep(self.chance.uniform(0, 0.004))
            timers.append(self.save(path, self.chance.choice(WAYS)))
        for previous, path in pairwise(PAGES):
            if path not in early:
                while not self.is_swapped(previous, first_line) and run.poll() is None:
                    time.sleep(0.00005)
                time.sleep(self.chance.uniform(0, 0.0003))
                is_close = self.is_swapping() and not self.is_swapped(path, first_line)
                self.tally["begun between the swap of the page before and its own"] += is_close
                timers.append(self.save(path, self.chance.choice(WAYS)))
        for timer in filter(None, timers):
            timer.join()
        self.tally["runs not landed"] += run.wait() != 0
        self.wait_for_the_lander()
        self.check()

    def is_swapped(self, path: str, old_first_line: str) -> bool:
        """Return whether the landing is past a page. A save may have put its old line back, so the next counts too."""
        pages = PAGES[PAGES.index(path) :][:2]
        return any((self.root / page).read_text().partition("\n")[0] not in ("", old_first_line) for page in pages)

    def wait_for_the_lander(self) -> None:
        with (self.local / "landing/turn").open() as turn:
            fcntl.flock(turn, fcntl.LOCK_SH)

    def check(self) -> None:
        self.tally["landings"] += 1
        for path in PAGES:
            lines = (self.root / path).read_text().splitlines()
            self.tally["lost"] += "saved" not in lines
            self.tally["doubled"] += lines.count("saved") > 1
            self.tally["other lines lost"] += [line for line in lines[1:] if line != "saved"] != TEXT.splitlines()[1:]
        self.tally["set aside"] = len(list(self.local.glob("set-aside/*/*")))
        self.git("reset", "--hard", "--quiet")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saves", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        wiki = Wiki(Path(home), random.Random(options.seed))
        while wiki.tally["saves"] < options.saves:
            wiki.one_landing()
    for name in dict.fromkeys(["landings", "saves", *(f"  {way}" for way in WAYS), *wiki.tally]):
        print(f"{name}: {wiki.tally[name]}")
    return int(any(wiki.tally[fault] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
