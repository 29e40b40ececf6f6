"""Several clones tick the same automations through random kills and outages, or land as fast as they can.

    python benchmarks/fleet.py chaos --machines 3 --automations 20 --slots 10 --seed 1
    python benchmarks/fleet.py rate --machines 3 --runs 60

Prints the tallies, and exits 1 if a clone diverged, a run was lost, or a slot landed twice.
"""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
from clones import Clone, Fleet

_DAY = "2030-01-07"
_STORMY_MINUTES, _CALM_MINUTES = (0, 12, 24), (36, 48)  # a claim of these automations lasts 8 minutes


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill the tick and all that it has started, at one moment."""
    with suppress(psutil.NoSuchProcess):
        tick = psutil.Process(process.pid)
        family = [tick, *tick.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def _tick(fleet: Fleet, clone: Clone, at: str, mishap: str | None, after: float) -> None:
    clone.set_online(mishap != "offline ticks")
    process = clone.start("tick", at=at)
    if mishap:
        with suppress(subprocess.TimeoutExpired):
            process.wait(after)
        if process.returncode is None and mishap == "kills":
            _kill(process)
        elif process.returncode is None and mishap == "outages in mid-tick":
            clone.set_online(False)
        elif mishap != "offline ticks":
            mishap = None
    fleet.wait(process, -signal.SIGKILL, 1)  # 1 is a tick with an interrupted run
    fleet.tally.update(filter(None, ["ticks", mishap]))


def chaos(fleet: Fleet, slots: int, chance: random.Random) -> bool:
    """Tick every clone through hourly slots with random kills and outages, and return whether the fleet is sound."""
    for clone in fleet.clones:
        clone.git("config", "auto.trust", "committed")
    mishaps = ("kills", "kills", "outages in mid-tick", "offline ticks", None)
    hours = [f"{_DAY}T{hour:02}" for hour in range(1, slots + 1)]
    for hour in hours:
        for minute in (*_STORMY_MINUTES, *_CALM_MINUTES):
            with ThreadPoolExecutor(len(fleet.clones)) as pool:
                ticks = []
                for clone in fleet.clones:
                    mishap = chance.choice(mishaps) if minute in _STORMY_MINUTES else None
                    after = chance.uniform(0.3, 0.3 + 0.8 * len(fleet.slugs))
                    ticks.append(pool.submit(_tick, fleet, clone, f"{hour}:{minute:02}", mishap, after))
            for tick in ticks:
                tick.result()
    return fleet.judge(hours, at=f"{hours[-1]}:59")


def rate(fleet: Fleet, runs: int, push_seconds: float) -> bool:
    """Measure the landings a second while each machine runs an automation of its own, again and again."""

    def land(clone: Clone, slug: str, times: int) -> None:
        for _ in range(times):
            fleet.wait(clone.start("run", slug))

    hook = fleet.remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\nsleep {push_seconds}\n")
    hook.chmod(0o755)
    machines = len(fleet.clones)
    for clone, slug in zip(fleet.clones, fleet.slugs, strict=True):
        land(clone, slug, 1)
    began = time.monotonic()
    with ThreadPoolExecutor(machines) as pool:
        list(pool.map(land, fleet.clones, fleet.slugs, [runs // machines] * machines))
    print(f"  landings a second: {runs // machines * machines / (time.monotonic() - began):.2f}")
    fleet.tally["runs landed again"] = fleet.clones[0].git("log", "origin/main").count("Auto-Replaces:")
    return fleet.judge([])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trial", choices=["chaos", "rate"])
    parser.add_argument("--machines", type=int, default=3)
    parser.add_argument("--automations", type=int, default=20)
    parser.add_argument("--slots", type=int, default=10, choices=range(1, 24), metavar="N")
    parser.add_argument("--runs", type=int, default=60, help="how many runs `rate` lands in all")
    parser.add_argument("--push-seconds", type=float, default=0, help="how long the remote takes over a push in `rate`")
    parser.add_argument("--seed", type=int, default=0, help="chooses the mishaps and their moments")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="mdauto-fleet-", ignore_cleanup_errors=True) as folder:
        base = options.keep or Path(folder)
        if options.trial == "rate":
            return 0 if rate(Fleet(base, options.machines, options.machines), options.runs, options.push_seconds) else 1
        fleet = Fleet(base, options.machines, options.automations, work="sleep 1")
        return 0 if chaos(fleet, options.slots, random.Random(options.seed)) else 1


if __name__ == "__main__":
    sys.exit(main())
