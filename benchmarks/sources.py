"""What it costs a tick to find one new file among many. See docs/reference/performance.md."""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from speed import AUTO, Sample

TASK = "---\nrun: 'true'\n{}\n---\n"
CONTRACTS = {
    "always": "schedule: hourly",
    "sources-changed": "schedule: hourly\nwhen: sources-changed\nsources: [raw/]",
    "files trigger": "triggers: [{files: raw/}]",
}


def cpu(sample: Sample, argv: Sequence[str]) -> float:
    """Return the milliseconds of CPU time that a command and the children that it waits for take."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    sample.call(argv)
    taken = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    wait_for_git(sample)
    return taken * 1000


def wait_for_git(sample: Sample) -> None:
    while (sample.root / ".git/index.lock").exists():
        time.sleep(0.05)


def commit(sample: Sample) -> None:
    wait_for_git(sample)
    sample.call(("git", "add", "--all"))
    sample.call(("git", "commit", "--quiet", "--message", "Add files"))


def bytes_of_last_commit(sample: Sample) -> int:
    command = ["git", "rev-list", "--objects", "--disk-usage", "HEAD", "^HEAD~"]
    return int(subprocess.check_output(command, cwd=sample.root, env=sample.env))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=30_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as base:
        sample = Sample(Path(base), 1)
        sample.call(("git", "config", "gc.auto", "0"))
        sample.env |= {"AUTO_TRUST": "committed"}
        for number in range(options.files):
            file = sample.root / f"raw/{number % 100}/paper-{number}.md"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"Paper {number}.\n")
        hours = (f"2027-01-{1 + hour // 24:02}T{hour % 24:02}:00:00+00:00" for hour in range(600))
        for name, keys in CONTRACTS.items():
            (sample.root / "automations/take.md").write_text(TASK.format(keys))
            commit(sample)
            time.sleep(3)  # until then, a file's times prove nothing
            sample.env["AUTO_NOW"] = next(hours)
            sample.call((AUTO, "approve", "take", "--yes", *(["--from-now"] if name == "sources-changed" else [])))
            times: dict[str, list[float]] = {"git status": [], "idle tick": [], "tick with a new file": []}
            for number in range(options.rounds + 1):
                sample.env["AUTO_NOW"] = next(hours)
                (sample.root / f"raw/0/{name} {number}.md").write_text("New.\n")
                commit(sample)
                times["git status"].append(cpu(sample, ("git", "status", "--short", "raw")))
                times["tick with a new file"].append(cpu(sample, (AUTO, "tick")))
                times["idle tick"].append(cpu(sample, (AUTO, "tick")))
            medians = ", ".join(f"{what} {statistics.median(taken[1:]):.0f} ms" for what, taken in times.items())
            print(f"{name}: {medians}; the run's commit has {bytes_of_last_commit(sample):,} bytes", flush=True)


if __name__ == "__main__":
    main()
