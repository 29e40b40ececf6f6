"""The Hypothesis state machine, which takes steps in a world and checks the invariants after each."""

import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from run.machine.invariants import INVARIANTS, Change, Model
from run.machine.steps import KINDS
from run.machine.world import World

_NEEDED = ("come_back", "commit", "tick", "go_offline_or_back")  # or a world would be stuck in one state


def steps_for(from_seed):
    """Return the steps of one world. Each leaves some kinds out and favours others, so that those meet more often."""
    chance, names = random.Random(from_seed), []
    for name, kind in KINDS.items():
        names += [name] * kind.weight * (1 if name in _NEEDED else chance.choice((0, 1, 1, 3)))

    def with_numbers(name):
        return st.tuples(st.just(name), *[st.integers(0, 11)] * (1 + KINDS[name].numbers if name else 0))

    # Hypothesis begins with the simplest example, and shrinks towards it: that is no step at all.
    return st.sampled_from([None, *names]).flatmap(with_numbers)


class Broken(AssertionError):
    """An invariant does not hold. The message has the steps to replay."""


class Episode:
    """One world, from its first step on. A step is `[kind, clone, numbers...]`."""

    def __init__(self, forks, size, tally):
        self.folder = Path(tempfile.mkdtemp(prefix="machine-"))
        self.world, self.steps, self._tally = World(self.folder, size, forks), [], tally
        self._model = Model(self.world)

    def take(self, step):
        world, (name, which, *numbers) = self.world, step
        clone, kind = world.clones[which % world.size], KINDS[name]
        before, remote = clone.sight, world.remote
        self.steps.append(list(step))
        world.said, world.typed = [], set()
        try:
            self._tally[name if kind.take(clone, *numbers) else "(not possible)"] += 1
            started = world.look(clone)
            change = Change(name, kind.by_person, clone, before, clone.sight, remote, started)
            self._model.learn(change)
            for check in INVARIANTS:
                check(self._model, change)
        except AssertionError as error:
            replay = json.dumps([world.size, *self.steps], separators=(",", ":"))
            raise Broken(f"After {name}: {error}\n{''.join(world.said)}--replay '{replay}'") from error
        for run in started:
            self._tally[f"(runs {clone.sight.head.runs.get(run.id, {}).get('status', 'pending')})"] += 1

    def close(self):
        shutil.rmtree(self.folder, ignore_errors=True)


def explore(forks, *, size, steps, from_seed, tally=None, shrink=False, keep=False):
    """Take random steps in one new world, and raise Broken if an invariant fails. `tally` counts them by kind."""
    tally, broken = Counter() if tally is None else tally, []

    @seed(from_seed)
    class Machine(RuleBasedStateMachine):
        episode = None

        @rule(step=steps_for(from_seed))
        def take(self, step):
            if step[0] and not broken:
                self.episode = self.episode or Episode(forks, size, tally)
                try:
                    self.episode.take(step)
                except Broken as error:
                    if shrink:
                        raise
                    broken.append(error)  # Hypothesis would run it all again

        def teardown(self):
            if self.episode and keep and broken:
                broken[0].add_note(f"The clones are in {self.episode.folder}.")
            elif self.episode:
                self.episode.close()

    how = settings(
        max_examples=2,
        stateful_step_count=steps,
        phases=[Phase.generate, *[Phase.shrink] * shrink],
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    run_state_machine_as_test(Machine, settings=how)
    if broken:
        raise broken[0]
