"""Take many random steps, in worlds of one and of two clones by turns.

    PYTHONPATH=tests python -m run.machine --steps 5000 --seed 1

Prints each failing sequence and the steps taken by kind, and exits 1 if an invariant failed.
"""

import argparse
import json
import sys
from collections import Counter
from itertools import count

from run.machine.machine import Broken, Episode, explore
from run.machine.steps import KINDS
from run.machine.world import Forks


def replay(forks, size, *steps):
    episode = Episode(forks, size, Counter())
    print(f"The clones are in {episode.folder}.")
    try:
        for step in steps:
            episode.take(step)
            print(step, "".join(episode.world.said).rstrip())
    except Broken as error:
        sys.exit(str(error))


def search(forks, options):
    tally, failures = Counter(), 0
    for number in count():
        if (taken := sum(tally[name] for name in KINDS)) >= options.steps:
            break
        size, seed = options.clones or 1 + number % 2, options.seed * 1_000_000 + number
        print(f"{taken} steps, {failures} failures", file=sys.stderr)
        try:
            how = {"shrink": options.shrink, "keep": options.keep}
            explore(forks, size=size, steps=options.length, from_seed=seed, tally=tally, **how)
        except Broken as error:
            failures += 1
            print(error, *getattr(error, "__notes__", ()), "", sep="\n", flush=True)
    print(json.dumps({"steps": taken, "worlds": number, "failures": failures, **dict(sorted(tally.items()))}))
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=500, help="how many, not counting those that were not possible")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--length", type=int, default=60, help="the steps tried in each world")
    parser.add_argument("--clones", type=int, choices=(1, 2), help="only worlds of this size")
    parser.add_argument("--shrink", action="store_true", help="shorten a failing sequence, which takes minutes")
    parser.add_argument("--keep", action="store_true", help="leave the clones of a failing sequence")
    parser.add_argument("--replay", type=json.loads, help="take a printed sequence again, and leave its clones")
    options = parser.parse_args()
    with Forks() as forks:
        replay(forks, *options.replay) if options.replay else search(forks, options)
