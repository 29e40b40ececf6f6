"""What it costs a tick to find one new file among many. See docs/reference/performance.md."""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from speed import AUTO, Sample

TASK = "---\nrun: 'true'\n{}\n---\n"
# Each is timed with the large folder and with a small one. The difference is what finding the file among many costs.
CONTRACTS = {
    "sources-changed": "schedule: hourly\nwhen: sources-changed\nsources: [{}/]",
    "files trigger": "triggers: [{{files: {}/}}]",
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


def workspace(base: Path, files: int) -> Sample:
    sample = Sample(base, 1)
    sample.call(("git", "config", "gc.auto", "0"))
    sample.env |= {"AUTO_TRUST": "committed"}
    for name in ("few/0/paper.md", *(f"raw/{number % 100}/paper-{number}.md" for number in range(files))):
        (sample.root / name).parent.mkdir(parents=True, exist_ok=True)
        (sample.root / name).write_text(f"This is {name}.\n")
    return sample


def measure(samples: dict[str, Sample], keys: str, hours: Iterator[str], rounds: int) -> dict[str, float]:
    """Return the median times of one contract on the large folder. `more` is over the small one in the same round."""
    slug, times = f"take-{len(keys)}", {folder: defaultdict[str, list[float]](list) for folder in samples}
    for number in range(rounds + 2):
        for folder, sample in samples.items():
            if not number:
                for contract in sample.root.glob("automations/*.md"):
                    contract.unlink()
                (sample.root / f"automations/{slug}.md").write_text(TASK.format(keys.format(folder)))
            (sample.root / f"{folder}/0/{slug}-{number}.md").write_text("New.\n")
            commit(sample)
        time.sleep(3)  # until then, a file's times prove nothing
        hour = next(hours)
        for folder, sample in samples.items():
            sample.env["AUTO_NOW"] = hour
            if not number:
                sample.call((AUTO, "approve", slug, "--yes", *(["--from-now"] if "sources" in keys else [])))
                continue
            times[folder]["status"].append(cpu(sample, ("git", "status", "--short", folder)))
            times[folder]["finding"].append(cpu(sample, (AUTO, "tick")))
    for folder, sample in samples.items():
        time.sleep(1)
        times[folder]["idle"] = [cpu(sample, (AUTO, "tick")) for _ in range(4)]
    few, many = times.values()
    many["more"] = [large - small for large, small in zip(many["finding"], few["finding"], strict=True)]
    return {what: statistics.median(taken[1:]) for what, taken in many.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=30_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as base:
        samples = {folder: workspace(Path(base), options.files) for folder in ("few", "raw")}
        hours = (f"2027-01-{1 + hour // 24:02}T{hour % 24:02}:00:00+00:00" for hour in range(600))
        for name, keys in CONTRACTS.items():
            many = measure(samples, keys, hours, options.rounds)
            print(
                f"{name}: the tick and its run take {many['finding']:.0f} ms, {many['more']:.0f} ms"
                f" more than with a small folder; git status {many['status']:.0f} ms; an idle tick"
                f" {many['idle']:.0f} ms; the run's commit has {bytes_of_last_commit(samples['raw']):,} bytes",
                flush=True,
            )


if __name__ == "__main__":
    main()
