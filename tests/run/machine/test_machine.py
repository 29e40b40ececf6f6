"""A short run of the state machine. `python -m run.machine` makes a long one."""

from collections import Counter

import pytest
from run.machine.machine import explore
from run.machine.steps import KINDS
from run.machine.world import Forks


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 2])
def test_nothing_is_lost_or_doubled_in_random_everyday_use(size):
    tally = Counter()
    with Forks() as forks:
        explore(forks, size=size, steps=50, from_seed=size, tally=tally)
    assert sum(tally[name] for name in KINDS) >= 25
