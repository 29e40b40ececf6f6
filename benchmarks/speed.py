"""What `auto` costs, as whole processes, in repositories of growing size. See docs/reference/performance.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

AUTO = str(Path(sys.executable).with_name("auto"))
RUN = (AUTO, "run", "append")
# The same four files and one commit, with no isolation, checks or recovery.
BARE = (
    "sh",
    "-ec",
    "mkdir -p outputs/bare; set -- outputs/bare/out.md bare.json wiki/bare-log.md wiki/f1/p1.md; "
    'for f; do echo $$ >> "$f"; done; git add "$@"; git commit --quiet --message bare',
)
RECEIPT = (
    "---\nversion: 1\nrun: '{id:012x}'\nslug: old\nagent: script\nstatus: no-op\nattempts: 1\nstarted: '{at}'\n---\n"
)


class Sample:
    """A repository, with a home folder of its own."""

    def __init__(self, base: Path, pages: int, *, outputs: int = 0, runs: int = 0, schedules: int = 0) -> None:
        self.root = Path(tempfile.mkdtemp(dir=base))
        identity = {f"GIT_{who}_{what}": "bench" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        self.env = {"PATH": os.defpath, "HOME": tempfile.mkdtemp(dir=base), "TZ": "UTC", "LANG": "C.UTF-8", **identity}
        files = {
            "automations/append.md": "---\nwiki_targets: wiki/f0/p0.md\nrun: echo $AUTO_RUN >> wiki/f0/p0.md\n---\n"
        }
        files |= {
            f"automations/s{n}.md": f"---\nschedule: '{n % 60} 4 * * *'\nrun: 'true'\n---\n" for n in range(schedules)
        }
        files |= {
            f"wiki/f{n % 20}/p{n}.md": f"---\ntitle: P{n}\n---\n" + f"A line of page {n}.\n" * 150 for n in range(pages)
        }
        files |= {f"outputs/{_day(n // 30)}/old-{n % 30}/script.md": f"Report {n}.\n" * 80 for n in range(outputs)}
        commits = [
            files,
            *({_output(n): RECEIPT.format(id=n, at=f"{_day(n // 20)}T09:00:00+00:00")} for n in range(runs)),
        ]
        self.call(("git", "init", "--quiet", "--initial-branch=main"))
        stream = "".join(part for commit in commits for part in _commit(commit)).encode()
        subprocess.run(["git", "fast-import", "--quiet"], cwd=self.root, env=self.env, input=stream, check=True)
        self.call(("git", "reset", "--quiet", "--hard"))
        time.sleep(1.1)  # git distrusts the times of files written in the same second as its index
        self.call(("git", "status"))

    def call(self, argv: Sequence[str]) -> float:
        """Milliseconds."""
        started = time.perf_counter()
        subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, check=True)
        return (time.perf_counter() - started) * 1000


def _day(number: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(1_600_000_000 + number * 86400))


def _output(number: int) -> str:
    return f"outputs/{_day(number // 20)}/old/script-{number % 20 + 2}.md"


def _commit(files: dict[str, str]) -> Iterator[str]:
    yield "commit refs/heads/main\ncommitter bench <bench> 1600000000 +0000\ndata 0\n"
    yield from (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())


def in_turn(jobs: dict[str, tuple[Sample, Sequence[str]]], rounds: int) -> None:
    """Medians, with the jobs interleaved so that a slow spell of the machine falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 2):
        for name, (sample, argv) in jobs.items():
            times[name].append(sample.call(argv))
            time.sleep(0.1)  # a landing keeps git's index locked for a moment
    for name, taken in times.items():
        print(f"{name:52}{statistics.median(taken[2:]):8.0f} ms")


def run(base: Path, rounds: int) -> None:
    sizes = {"1,000 pages": (1000, 0), "10,000 pages": (10_000, 0), "10,000 pages, 20,000 outputs": (10_000, 20_000)}
    samples = {name: Sample(base, pages, outputs=outputs) for name, (pages, outputs) in sizes.items()}
    commands = {"auto run": RUN, "bare script": BARE}
    in_turn({f"{what}, {size}": (samples[size], commands[what]) for size in samples for what in commands}, rounds)


def first(base: Path, _: int) -> None:
    print(f"{'first run, 30,000 pages':52}{Sample(base, 30_000).call(RUN):8.0f} ms")


def memory(base: Path, _: int) -> None:
    """The lander outlives the command, so the API is used, which waits for it. A small launcher keeps our size out."""
    script = "import mdauto; mdauto.open_workspace().run('append')"
    peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    peak += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    sample, argv = Sample(base, 10_000), [sys.executable, "-c", peak, sys.executable, "-c", script]
    for which in ("first", "later"):
        largest = int(subprocess.run(argv, cwd=sample.root, env=sample.env, capture_output=True, check=True).stdout)
        print(
            f"{f'peak memory, {which} run, 10,000 pages':52}{largest >> (20 if sys.platform == 'darwin' else 10):8} MB"
        )


def history(base: Path, rounds: int) -> None:
    samples = {runs: Sample(base, 100, runs=runs) for runs in (200, 20_000)}
    command = (AUTO, "history", "--all")
    print(f"{'auto history, 20,000 runs, first time in a clone':52}{samples[20_000].call(command):8.0f} ms")
    in_turn({f"auto history, {runs:,} runs": (sample, command) for runs, sample in samples.items()}, rounds)


def tick(base: Path, rounds: int) -> None:
    samples = {count: Sample(base, 100, schedules=count) for count in (10, 100)}
    for sample in samples.values():
        sample.env |= {"AUTO_TRUST": "committed", "AUTO_NOW": "2026-03-02T12:00:00+00:00"}
        sample.call((AUTO, "tick"))
    jobs = {f"idle tick, {count} contracts": (sample, (AUTO, "tick")) for count, sample in samples.items()}
    in_turn({"importing click and yaml": (samples[10], (sys.executable, "-c", "import click, yaml")), **jobs}, rounds)


def main() -> None:
    parts = {part.__name__: part for part in (run, first, memory, history, tick)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    for name in options.only or parts:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base:
            parts[name](Path(base), options.rounds)


if __name__ == "__main__":
    main()
