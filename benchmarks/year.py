"""Tick through a simulated year, with random downtime, in three time zones whose clocks change.

    python benchmarks/year.py --days 365 --seed 1

Prints the tallies, and exits 1 if a slot ran twice, ran without being expected, or has neither a run nor a reason.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from zoneinfo import ZoneInfo

from mdauto import tick
from mdauto.run.request import Observer
from mdauto.scheduling import approval, children, unattended
from mdauto.workspace.landing import lander
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

FAULTS = ("ran twice", "unexplained", "unexpected", "not run while up", "started without a receipt")
# For each zone, a time that one of its clock changes skips, and one that the other repeats.
ZONES = {
    "America/New_York": (time(2, 30), time(1, 30)),
    "Europe/Berlin": (time(2, 15), time(2, 45)),
    "Australia/Lord_Howe": (time(2, 15), time(1, 45)),  # its clocks move by half an hour
}
STEP = timedelta(minutes=15)
CONTRACT = '---\nschedule: {schedule}\nsandbox:\n  write: ["~"]\nrun: echo "$AUTO_RUN" | tee -a "$HOME/started"\n---\n'


class Plan(NamedTuple):
    """A schedule, and what it means, said without mdauto's help."""

    schedule: str
    times: Sequence[time] = ()
    weekdays: Sequence[int] = range(7)
    seconds_apart: int = 0


def plans_in(zone: str) -> dict[str, Plan]:
    skipped, repeated = ZONES[zone]
    return {
        "in-skipped-hour": Plan(f"daily at {skipped:%H:%M}", [skipped]),
        "in-repeated-hour": Plan(f"daily at {repeated:%H:%M}", [repeated]),
        "weekly": Plan("weekly on sunday at 16:30", [time(16, 30)], [6]),
        "interval": Plan("every 20 hours", seconds_apart=20 * 3600),
    }


def steps(start: datetime, end: datetime) -> Iterator[datetime]:
    return (start + STEP * number for number in range(1, (end - start) // STEP + 1))


def expected_slots(plan: Plan, zone: ZoneInfo, start: datetime, end: datetime) -> list[datetime]:
    """Return the slots that a plan means. A time fires when the wall clock first reaches or passes it."""
    if plan.seconds_apart:
        return [moment for moment in steps(start, end) if moment.timestamp() % plan.seconds_apart == 0]
    slots, furthest = [], start.astimezone(zone).replace(tzinfo=None)
    for moment in steps(start, end):
        wall = moment.astimezone(zone).replace(tzinfo=None)
        if wall.weekday() in plan.weekdays and any(furthest < datetime.combine(wall, t) <= wall for t in plan.times):
            slots.append(moment)
        furthest = max(furthest, wall)
    return slots


def tick_times(
    chance: random.Random, zone: ZoneInfo, slots: set[datetime], start: datetime, end: datetime
) -> Iterator[datetime]:
    """Yield the times to tick: at each slot and now and then while the machine is up, on waking, in a clock change."""
    down_until, near = start, timedelta(hours=3)
    for moment in steps(start, end):
        is_changing = (moment - near).astimezone(zone).utcoffset() != (moment + near).astimezone(zone).utcoffset()
        if moment >= down_until and chance.random() < 1 / 130:
            hours = chance.choices((2, 14, 60, 24 * 16), (40, 40, 18, 2))[0]
            down_until = moment + timedelta(hours=hours) * chance.uniform(0.3, 1)
        has_just_woken = down_until <= moment < down_until + STEP
        is_wanted = moment in slots or has_just_woken or chance.random() < 0.03
        if is_changing or moment == end or (moment >= down_until and is_wanted):
            yield moment


def in_this_process(workspace: Workspace, commands: Sequence[Sequence[str]], **_: bool) -> list[Receipt]:
    """Do what the tick's `auto run SLUG --due` processes do, without the cost of starting them."""
    return [unattended.run_if_due(Workspace(workspace.root), command[1], Observer()) for command in commands]


def set_up(home: Path, zone: str, start: datetime) -> Path:
    root = home / "notes"
    (root / "automations").mkdir(parents=True)
    os.environ.update(HOME=str(home), XDG_CACHE_HOME=str(home / "cache"), XDG_CONFIG_HOME=str(home / "config"))
    os.environ.pop("AUTO_TRUST", None)
    (root / "auto.yaml").write_text(f"timezone: {zone}\nafter_wiki_change: []\n")
    for slug, plan in plans_in(zone).items():
        (root / "automations" / f"{slug}.md").write_text(CONTRACT.format(schedule=plan.schedule))
    person = ("-c", "user.name=Owner", "-c", "user.email=owner@example.invalid")
    for command in (("init", "--quiet"), ("add", "--all"), (*person, "commit", "--quiet", "--message", "Start")):
        subprocess.run(["git", *command], cwd=root, check=True)
    workspace = Workspace(root)
    for contract in workspace.catalog.valid():
        approval.grant(workspace, contract, approval.subject(workspace, contract), start + timedelta(seconds=1))
    return root


def simulate(home: Path, zone_name: str, start: datetime, end: datetime, chance: random.Random) -> Counter[str]:
    zone, root = ZoneInfo(zone_name), set_up(home, zone_name, start)
    expected = {slug: expected_slots(plan, zone, start, end) for slug, plan in plans_in(zone_name).items()}
    ticks = list(tick_times(chance, zone, {slot for slots in expected.values() for slot in slots}, start, end))
    with patch.object(children, "run_in_parallel", in_this_process):
        for moment in ticks:
            os.environ["AUTO_NOW"] = (moment + timedelta(seconds=chance.uniform(0, 50))).isoformat()
            tick.tick(Workspace(root), Observer())
    lander.wait_until_unlocked()
    return Counter(ticks=len(ticks)) + judge(root, expected, set(ticks))


def judge(root: Path, expected: dict[str, list[datetime]], ticks: set[datetime]) -> Counter[str]:
    """Count what became of each expected slot, and the runs that nothing expected."""
    recorded: dict[tuple[str, datetime], list[Receipt]] = {}
    for run in Workspace(root).history.runs():
        recorded.setdefault((run.slug, datetime.fromisoformat(str(run.slot))), []).append(run)
    started = root.parent / "started"
    starts = set(started.read_text().split() if started.exists() else ())
    tally = Counter({"started without a receipt": len(starts - {r.run for runs in recorded.values() for r in runs})})
    for slug, slot in ((slug, slot) for slug, slots in expected.items() for slot in slots):
        receipts = recorded.pop((slug, slot), [])
        runs = [run for run in receipts if run.run in starts and run.completed and run.commit]
        tally["slots"] += 1
        if len(runs) > 1:
            tally["ran twice"] += 1
        elif runs:
            tally["ran on time" if runs[0].started_at - slot < STEP else "caught up"] += 1
        elif slot in ticks:
            tally["not run while up"] += 1
        elif [(run.status, run.reason) for run in receipts] == [("skipped", "missed")]:
            tally["recorded as missed"] += 1
        else:
            tally["unexplained"] += 1
    return tally + Counter(unexpected=len(recorded))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--start", type=date.fromisoformat, default=date(2027, 1, 1), metavar="DATE")
    parser.add_argument("--zone", choices=ZONES, action="append", help="only this zone; may be repeated")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    start, total = datetime.combine(asked.start, time(), UTC), Counter[str]()
    for zone in asked.zone or ZONES:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            chance = random.Random(f"{asked.seed} {zone}")
            tally = simulate(Path(home), zone, start, start + timedelta(days=asked.days), chance)
        print(f"{zone}: {', '.join(f'{count} {name}' for name, count in tally.items())}", flush=True)
        total += tally
    for name in ("ticks", "slots", "ran on time", "caught up", "recorded as missed", *FAULTS):
        print(f"{total[name]:>7}  {name}")
    return int(any(total[fault] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
