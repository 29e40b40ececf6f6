"""Starting an agent once, and reading what it came to."""

import json
import os
from collections import deque
from typing import IO

from mdauto import clock, limits
from mdauto.errors import RunFailure
from mdauto.integrations.agents.answer import Answer, CannotStart
from mdauto.integrations.agents.protocol import Launch, Reader, Step
from mdauto.integrations.process import interpreter
from mdauto.run import choose
from mdauto.run.choose import Agent
from mdauto.run.execute import invoke
from mdauto.run.execute.agent_sandbox import AgentSandbox
from mdauto.run.execute.metering import Spending
from mdauto.run.run import Run
from mdauto.vocabulary import TRANSIENT_REASONS, Reason
from mdauto.workspace.journal import STEPS
from mdauto.workspace.scratch.checkout import Checkout

_CANNOT_EXECUTE = (126, 127)  # from a shell, from env, and from the loader of libraries


def ask(
    run: Run, checkout: Checkout, chosen: Agent, prompt: str, *, session: str | None = None, judging: bool = False
) -> tuple[Answer, str]:
    """Run an agent once, and return its answer and the end of its stderr."""
    try:
        return _ask(run, checkout, chosen, prompt, session=session, judging=judging)
    except OSError as error:
        failed = os.fsdecode(error.filename or "")
        if os.path.basename(failed) != os.path.basename(chosen.program[0]):
            raise
        cause = interpreter.problem(str(checkout.root / failed), None) or f"{failed}: {error.strerror}"
        return Answer(failure=CannotStart(Reason.CONFIG, f"{chosen.name} cannot start: {cause}.")), ""


def _ask(
    run: Run, checkout: Checkout, chosen: Agent, prompt: str, *, session: str | None, judging: bool
) -> tuple[Answer, str]:
    contract, settings = run.contract, chosen.settings
    declared = settings.env | contract.env | run.secrets((*settings.secrets, *(() if judging else contract.secrets)))
    supervision = run.supervision(f"judge-{chosen.name}" if judging else chosen.name)
    model, stdin = choose.model_for(contract, chosen), prompt.encode(errors="replace")
    program = _program(run, checkout, chosen, has_proposal=judging or run.request.follows is not None)
    try:
        sandbox = AgentSandbox(run, checkout, chosen, declared, judging=judging)
    except RunFailure as failure:  # the next agent may be one that does without a sandbox
        return Answer(failure=CannotStart(Reason.CONFIG, f"{failure.message} {failure.fix}")), ""
    if chosen.adapter is None:
        env = {"AUTO_MODEL": model} if model else {}
        ending = sandbox.start(program, Launch([*program, *settings.args], env), stdin, supervision)
        answer = invoke.plain_answer(run, ending, chosen.name)
        if answer.failure and ending.exit_code in _CANNOT_EXECUTE:
            answer.failure = CannotStart(Reason.CONFIG, answer.failure.message)
        answer.model = model
        sandbox.note_denials(answer, ending.stderr_tail)
        return answer, ending.stderr_tail

    left = None if run.allowance is None else round(run.allowance - (run.receipt.cost_usd or 0), 6)
    invocation = sandbox.invocation(program)._replace(model=model, budget_usd=left, session=session)
    launch, reader = chosen.adapter.launch(invocation), chosen.adapter.reader(invocation)
    stdin = launch.quote(prompt).encode(errors="replace")
    # Totals that cover the whole conversation are not this run's spending.
    spending = Spending(run, reader, model, prompt, has_own_totals=not (session and chosen.adapter.cumulative))
    with (run.folder / STEPS).open("a") as steps:
        follower = _Follower(run, f"{chosen.name} (judge)" if judging else chosen.name, reader, steps, spending)
        supervision = supervision._replace(
            on_line=follower.take, has_answered=lambda: reader.ended, interruption=follower.interruption
        )
        ending = sandbox.start(program, launch, stdin, supervision)
    answer = reader.answer(ending.exit_code, ending.stderr_tail)
    # A program that was still retrying by itself when time ran out has said what the trouble is.
    was_retrying = answer.failure and answer.failure.reason in (Reason.AUTH, *TRANSIENT_REASONS)
    if not (ending.cut_short == "timeout" and was_retrying):
        answer.failure = invoke.cut_short(run, ending, chosen.name) or answer.failure
    answer.model = answer.model or model
    if ending.cut_short not in (None, "answered") and not was_retrying:
        spending.guess.add_request()  # the one that it was waiting for
    answer.guessed = spending.guess.usage
    sandbox.note_denials(answer, ending.stderr_tail, follower.recent)
    return answer, ending.stderr_tail


def _program(run: Run, checkout: Checkout, chosen: Agent, *, has_proposal: bool) -> list[str]:
    """Return an agent's command line.

    A relative path is the checkout's copy, unless git ignores it or a change that has not landed may be in it.
    """
    path, *arguments = chosen.program
    has_copy = not has_proposal and os.path.exists(checkout.root / path)
    return [path if has_copy else str(run.workspace.root / path), *arguments]


class _Follower:
    """Shows and records an agent's steps, and watches what it spends."""

    def __init__(self, run: Run, name: str, reader: Reader, steps: IO[str], spending: Spending) -> None:
        self._run, self._name, self._reader, self._steps, self._spending = run, name, reader, steps, spending
        self.recent: deque[Step] = deque(maxlen=200)

    def take(self, line: str) -> None:
        steps = self._reader.feed(line)
        self._spending.take(line, steps)
        for step in steps:
            reads = tuple(map(self._run.mask.text, step.reads))
            step = step._replace(text=self._run.mask.text(step.text)[: limits.REFERENCE_BYTES], reads=reads)
            self._steps.write(
                json.dumps({"at": clock.stamp(clock.now()), "agent": self._name, **step._asdict()}) + "\n"
            )
            self._steps.flush()
            self.recent.append(step)
            self._run.observer.step(step)

    def interruption(self) -> str | None:
        over = self._spending.is_over and not self._reader.ended
        return self._run.interruption.reason() or ("budget" if over else None)
