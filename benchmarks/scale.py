"""How each command's CPU time grows from 3,000 pages, 20 automations and 2,000 runs to ten times each. Linux only."""

import argparse
import ctypes
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

AUTO = str(Path(sys.executable).with_name("auto"))
NOW = datetime(2027, 6, 1, 12, tzinfo=UTC)
DAYS = 100
MOST_GROWTH, MOST_MB_OF_PRUNE = 10, 150
PR_SET_CHILD_SUBREAPER = 36
FORGET_SLOTS = """
from pathlib import Path
from mdauto.scheduling import slot_cache
from mdauto.workspace.workspace import Workspace
workspace = Workspace(Path.cwd())
with workspace.database.transaction():
    for slug in workspace.catalog.slugs():
        slot_cache.forget(workspace, slug)
"""


class Cost(NamedTuple):
    seconds: float  # of CPU, in all processes
    megabytes: int  # at the peak of the largest


def run_id(number: int) -> str:
    return hashlib.sha256(b"%d" % number).hexdigest()[:12]


def commits(pages: int, automations: int) -> Iterator[dict[str, str]]:
    """Yield each commit's files.

    Each automation has changed its page daily, and one in four has a script in a file. One run in forty failed. To
    spare time, only the last run's commit has the ledgers.
    """
    for n in range(0, pages, 1000):
        yield {f"wiki/f{p % 20}/p{p}.md": f"# P{p}\n\n" + f"A line of page {p}.\n" * 150 for p in range(n, n + 1000)}
    for n in range(automations):
        page = f"wiki/f{n % 20}/p{n}.md"
        command, script = f"echo $AUTO_RUN >> {page}", f"scripts/job-{n}.sh"
        keys = f"schedule: '{n % 60} 4 * * *'\nwiki_targets: {page}\nrun: {command if n % 4 else f'sh {script}'}\n"
        yield {f"automations/job-{n}.md": f"---\n{keys}---\n"} | ({} if n % 4 else {script: f"{command}\n"})
    state, log = {}, ["# Log\n"]
    for number in range(automations * DAYS):
        day, n = divmod(number, automations)
        at, run = NOW.replace(hour=4, minute=n % 60) - timedelta(days=DAYS - 1 - day), run_id(number)
        status, page = "failed" if (day + n) % 40 == 0 else "promoted", f"wiki/f{n % 20}/p{n}.md"
        receipt = {"version": 1, "run": run, "slug": f"job-{n}", "agent": "script", "status": status, "attempts": 1}
        receipt |= {"trigger": "schedule", "summary": "Added a line.", "cost_usd": 0.02}
        receipt |= {"reason": "logic"} if status == "failed" else {"changed": [page]}
        receipt |= dict.fromkeys(("slot", "started", "finished"), at.isoformat())
        header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in receipt.items())
        output = f"outputs/{at:%Y-%m-%d}/job-{n}/script.md"
        files = {output: f"---\n{header}---\n\n" + f"A line of report {number}.\n" * 40}
        state[f"job-{n}"] = {"last_run_id": run}
        log.append(
            f"## [{at:%Y-%m-%d}] automation | Job {n}\n\n- Status: {status}\n"
            f"- Output: [{output}](../{output}), run `{run}`\n"
        )
        if number == automations * DAYS - 1:
            files |= {"state.json": json.dumps({"version": 1, "automations": state}), "wiki/log.md": "\n".join(log)}
        yield files


class Sample:
    """A workspace, which is generated once and put back as it was before each measurement."""

    def __init__(self, base: Path, times: int) -> None:
        self.times, self.root, self._saved = times, base / f"notes-{times}", base / f"local-{times}.db"
        self._local = self.root / ".git/auto"
        self.env = {f"GIT_{who}_{what}": "bench" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        self.env |= {"PATH": os.defpath, "HOME": str(base), "TZ": "UTC", "LANG": "C.UTF-8"}
        self.env |= {"AUTO_TRUST": "committed", "AUTO_NOW": NOW.isoformat()}
        if not self._saved.exists():
            self._generate()

    def _generate(self) -> None:
        self.root.mkdir(parents=True)
        self.git("init", "--initial-branch=main")
        self.git("config", "gc.auto", "0")
        with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=self.root, stdin=subprocess.PIPE) as importer:
            assert importer.stdin
            for files in commits(3000 * self.times, 20 * self.times):
                parts = [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
                head = "commit refs/heads/main\ncommitter bench <bench> 1600000000 +0000\ndata 0\n"
                importer.stdin.write("".join([head, *parts]).encode())
        self.git("reset", "--hard")
        time.sleep(1.1)  # git distrusts the times of files written in the same second as its index
        self.git("status")
        self.auto("index")
        self.auto("tick")
        self.git("tag", "generated")
        shutil.copy(self._local / "local.db", self._saved)

    def restore(self) -> None:
        self.git("checkout", "--force", "-B", "main", "generated")
        shutil.rmtree(self._local / "journal", ignore_errors=True)
        shutil.copy(self._saved, self._local / "local.db")
        self.auto("list")  # which checks the contracts again if mdauto has changed

    def git(self, *args: str) -> None:
        subprocess.run(["git", *args], cwd=self.root, env=self.env, capture_output=True, check=True)

    def auto(self, *args: str, says: str = "", exits: tuple[int, ...] = (0,)) -> Cost:
        """Give a command, and count its lander too, which outlives it."""
        with tempfile.TemporaryFile() as printed:
            process = subprocess.Popen([AUTO, *args], cwd=self.root, env=self.env, stdout=printed, stderr=printed)
            _, status, own = os.wait4(process.pid, 0)
            process.returncode, used = os.waitstatus_to_exitcode(status), [own]
            with suppress(ChildProcessError):
                while True:
                    used.append(os.wait3(0)[2])
            printed.seek(0)
            text = printed.read().decode()
        assert process.returncode in exits and says in text, text[-2000:]
        return Cost(sum(each.ru_utime + each.ru_stime for each in used), max(each.ru_maxrss for each in used) >> 10)

    def tick_over_every_slot(self) -> Cost:
        subprocess.run([sys.executable, "-c", FORGET_SLOTS], cwd=self.root, env=self.env, check=True)
        return self.auto("tick", "--json", says="[]")

    def tick_with_pending(self, count: int) -> Cost:
        """One run meets a detached HEAD, and the others are copies of it."""
        self.git("checkout", "--detach")
        self.auto("run", "job-1", exits=(75,))
        (entry,) = (self._local / "journal").glob("*.json")
        for number in range(1, count):
            run = run_id(-number)
            entry.with_stem(run).write_text(entry.read_text().replace(entry.stem, run))
        return self.auto("tick", says="HEAD is detached")

    def second(self, *args: str, says: str) -> Cost:
        self.auto(*args)
        return self.auto(*args, says=says)

    def rebuild_a_lost_log(self) -> Cost:
        self.git("rm", "wiki/log.md")
        self.git("commit", "--message", "Lose the log")
        cost = self.auto("rebuild")
        with (self.root / "wiki/log.md").open() as log:
            assert sum(line.startswith("## [") for line in log) == 20 * self.times * DAYS
        return cost

    def prune_attachments(self) -> Cost:
        """Prune the oldest ten days, of which one has 200 MB of attachments."""
        folder = self.root / f"outputs/{NOW - timedelta(days=DAYS - 1):%Y-%m-%d}/job-1"
        for number in range(20):
            (folder / f"scan-{number}.pdf").write_bytes(hashlib.shake_128(b"%d" % number).digest(10_000_000))
        self.git("-c", "core.compression=0", "add", str(folder))
        self.git("commit", "--message", "Attach scans")
        cost = self.auto("prune", "--older-than", f"{DAYS - 10}d")
        assert not folder.exists()
        return cost


CASES: dict[str, Callable[[Sample], Cost]] = {
    "audit": lambda sample: sample.auto("audit", says="fresh", exits=(0, 1)),
    "inbox": lambda sample: sample.auto("inbox", says=" you."),
    "report": lambda sample: sample.auto("report", says="job-19"),
    "list": lambda sample: sample.auto("list", says="job-19"),
    "history": lambda sample: sample.auto("history", says="Added a line"),
    "first-grep": lambda sample: sample.auto("history", "--grep", "report 1235.", says=run_id(1235)),
    "grep": lambda sample: sample.second("history", "--grep", "report 1235.", says=run_id(1235)),
    "show": lambda sample: sample.auto("show", run_id(1235), says="report 1235."),
    "run": lambda sample: sample.second("run", "job-1", says="promoted"),
    "every-slot": Sample.tick_over_every_slot,
    "one-pending": lambda sample: sample.tick_with_pending(1),
    "many-pending": lambda sample: sample.tick_with_pending(20 * sample.times),
    "rebuild": Sample.rebuild_a_lost_log,
    "prune-most": lambda sample: sample.auto("prune", "--older-than", "5d"),
    "prune": Sample.prune_attachments,
}


def compare(name: str, samples: list[Sample], rounds: int) -> bool:
    """Print a case's least cost at each size, and return whether that is within the limits."""

    def measure(sample: Sample) -> Cost:
        sample.restore()
        return CASES[name](sample)

    small, large = map(min, zip(*([measure(sample) for sample in samples] for _ in range(rounds)), strict=True))
    growth = large.seconds / small.seconds
    figures = "".join(f"{each.seconds:8.2f} s{each.megabytes:5} MB" for each in (small, large))
    print(f"{name:14}{figures}{growth:7.1f} times", flush=True)
    return growth <= MOST_GROWTH and ("prune" not in name or max(small.megabytes, large.megabytes) < MOST_MB_OF_PRUNE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=CASES)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the workspaces there, for the next time")
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        samples = [Sample((options.keep or Path(temporary)).resolve(), times) for times in (1, 10)]
        over = [name for name in options.only or CASES if not compare(name, samples, options.rounds)]
    sys.exit(f"Over the limit: {', '.join(over)}" if over else 0)


if __name__ == "__main__":
    main()
