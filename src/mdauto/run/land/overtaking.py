"""A run that reaches the remote after other machines' later runs, and must not pass for the newest."""

from collections.abc import Sequence

from mdauto import clock
from mdauto.workspace.record import state
from mdauto.workspace.record.receipt import Receipt


def later_runs(receipt: Receipt, theirs: Sequence[Receipt]) -> list[Receipt]:
    """Return the automation's runs that started after this one, oldest first. One dated after now proves nothing."""
    latest = clock.now() + clock.SLACK
    alike = (run for run in theirs if run.slug == receipt.slug and not run.test)
    return sorted(
        (run for run in alike if receipt.started_at < run.started_at <= latest), key=lambda run: run.started_at
    )


def after_run(later: Sequence[Receipt], keys: state.Keys, receipt: Receipt) -> state.Keys:
    """Return the keys that a run sets in a state which has these later runs already."""
    own, theirs = state.after_run(keys, receipt), state.Keys()
    for run in later:
        theirs |= state.after_run(keys | {"consecutive_failures": 0} | theirs, run)
    moved = {key: value for key, value in own.items() if key not in theirs}
    if later and not any(run.completed for run in later):  # the row of failures reaches back to this run
        row = theirs.get("consecutive_failures", 0) if receipt.completed else own.get("consecutive_failures")
        moved |= {} if row is None else {"consecutive_failures": row}
    return moved
