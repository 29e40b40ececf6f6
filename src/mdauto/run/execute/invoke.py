"""Starting a script once, and reading what it or any other command came to."""

import os
import shlex

from mdauto import clock, limits, markup
from mdauto.integrations.agents.answer import Answer, Failure
from mdauto.integrations.process import supervise
from mdauto.run.budget import dollars
from mdauto.run.execute import commands
from mdauto.run.run import Run
from mdauto.vocabulary import Reason
from mdauto.workspace.scratch.checkout import Checkout

TRY_AGAIN = 75  # EX_TEMPFAIL


def script(run: Run, checkout: Checkout) -> tuple[Answer, str]:
    """Run the contract's script, and return its answer and the end of its stderr."""
    task = run.contract.uses
    command = _task_command(task) if task else run.contract.run or ""
    ending, run.denied = commands.confined(run, command, checkout, "script", is_built_in=bool(task))
    return plain_answer(run, ending, f"The task {task}" if task else "The script"), ending.stderr_tail


def _task_command(name: str) -> str:
    """Return the command that starts a built-in task. Nothing in the checkout is on its path for imports."""
    ours = os.pathsep.join(filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    return f'PYTHONPATH={shlex.quote(ours)} exec "$AUTO_PYTHON" -P -m mdauto.tasks {shlex.quote(name)}'


def plain_answer(run: Run, ending: supervise.Ending, who: str) -> Answer:
    answer = Answer(text=markup.decode(ending.stdout(limits.REPORT_BYTES + 4)), failure=cut_short(run, ending, who))
    if ending.exit_code:
        last_line = markup.one_line(ending.stderr_tail.rpartition("\n")[2])
        answer.failure = Failure(
            failure_reason(ending), f"{who} {how_it_ended(run, ending)}{f': {last_line}' if last_line else '.'}"
        )
    return answer


def how_it_ended(run: Run, ending: supervise.Ending) -> str:
    """Return how a command ended, as the end of a sentence."""
    if ending.exit_code is not None:
        code = ending.exit_code
        return f"exited with {code}" if code >= 0 else f"was killed by signal {-code}"
    return {
        "timeout": f"did not end within its timeout of {clock.span(run.contract.timeout)}",
        "flood": f"printed over {limits.TRANSCRIPT_BYTES // limits.MB:,} MB, and was ended",
        "budget": f"spent more than the {dollars(run.allowance or 0)} that this run may",
    }.get(ending.cut_short or "", f"was {ending.cut_short}")


def complaint(run: Run, what: str, ending: supervise.Ending) -> str:
    """Return how a command failed, in markdown."""
    said = markup.printable(ending.output_tail())
    return f"{what} {how_it_ended(run, ending)}." + (f"\n\n{markup.fenced(said)}" if said else "")


def failure_reason(ending: supervise.Ending) -> Reason:
    """Return the reason that a run has when this command of it did not succeed."""
    if ending.cut_short and ending.cut_short != "flood":
        return Reason(ending.cut_short)
    return Reason.NETWORK if ending.exit_code == TRY_AGAIN else Reason.LOGIC


def cut_short(run: Run, ending: supervise.Ending, who: str) -> Failure | None:
    if ending.cut_short in (None, "answered"):
        return None
    from_outside = ending.cut_short in (Reason.INTERRUPTED, Reason.STOPPED)
    return Failure(
        failure_reason(ending), run.interruption.cause if from_outside else f"{who} {how_it_ended(run, ending)}."
    )


def may_spend(run: Run) -> bool:
    return run.allowance is None or (run.receipt.cost_usd or 0) < run.allowance
