"""The stages between taking a run's inputs and landing it: its condition, its script or agent, and the verdict."""

from functools import partial
from importlib import import_module

from mdauto.run.execute import condition
from mdauto.run.execute.attempts import execute
from mdauto.run.judge.evaluate import judge
from mdauto.run.prepare import RunInputs
from mdauto.run.run import Run
from mdauto.workspace.scratch import pool


def work_on(run: Run, inputs: RunInputs) -> None:
    """Execute and judge a run if its `when` holds."""
    if condition.holds(run, inputs):
        inputs.hand_sources_to(run)
        if condition.has_news(run, inputs):
            execute_and_judge(run, inputs)


def execute_and_judge(run: Run, inputs: RunInputs) -> None:
    """Run the script or agent in a scratch checkout, and judge what it did."""
    import_module("mdauto.run.land.commit")  # imports are a third of a short run, so they are done while git works
    with pool.borrowed(run.workspace.repo, run.id, _checkout_name(run)) as checkout:
        checkout.meanwhile = partial(import_module, "yaml")
        try:
            answer = execute(run, inputs, checkout)
            judge(run, inputs, checkout, answer)
        finally:
            if run.mask:  # whatever the run wrote down of a secret goes now, not at the next run
                checkout.show(inputs.snapshot, run.outcome.branch, only=lambda _: False)


def _checkout_name(run: Run) -> str | None:
    if run.contract.is_script or not (run.contract.resume or run.request.follows):
        return None
    from mdauto.run.execute.conversation import Conversation

    return Conversation(run).checkout
