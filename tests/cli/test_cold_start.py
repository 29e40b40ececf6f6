"""Commands in a fresh interpreter. The other tests' preloaded process hides an import that is missing or circular."""

import pytest
from compatibility import stored, week
from compatibility.surface import CALLS
from scheduling.backends.conftest import CRONTAB

COMMANDS = [call.split() for call in CALLS.split(";")]
BATCHES = 4


@pytest.mark.parametrize("batch", range(BATCHES))
def test_a_command_started_cold_ends_without_a_fault_of_its_own(make_desk, batch):
    desk = make_desk(commit=False)
    facts = stored.restore(desk, stored.versions()[-1])
    desk.install("crontab", CRONTAB)
    desk.put("crontab", "0 7 * * * echo early\n")
    for command in COMMANDS[batch::BATCHES]:
        process = desk.spawn(*(word.format(**facts) for word in command), at=week.WEDNESDAY)
        done = desk.wait(process, exits=None)  # it fails on a traceback
        assert done.returncode in (0, 1, 2, 3), (command, done.stderr)
