"""Asking an agent outside an automation's own runs. It lands nothing, and counts against the budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mdauto import files
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, RunFailure
from mdauto.integrations.agents.answer import Answer, Failure
from mdauto.run import choose
from mdauto.run.execute import agent_call, invoke, metering
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.session import Session
from mdauto.run.skips import Skip
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.git.command import Git
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.workspace import Workspace

_MAX_TIMEOUT = 300.0


def consult(workspace: Workspace, contract: Contract, because: str, prompt: str, observer: Observer) -> Answer:
    """Ask an agent one question, and return its answer. The agent has no tools and sees no files."""
    # `env` may name the model's server, which the text must not leave, and `sandbox` may be what lets it be reached.
    bare = contract.without_powers()._replace(
        body=prompt, env=contract.env, sandbox=contract.sandbox, tools=(), timeout=min(contract.timeout, _MAX_TIMEOUT)
    )
    request = RunRequest(contract.slug, dry_run=True, trigger=RunTrigger.EVENT, because=because)
    try:
        with on_account(workspace, bare, request, observer) as run:
            try:
                answer = _from_an_empty_folder(run, prompt)
            except (AutoError, OSError) as error:
                answer = Answer(failure=Failure(Reason.CONFIG, str(error)))
            if answer.failure:
                run.outcome.fail(answer.failure.reason, answer.failure.message)
            answer.text = run.mask.text(answer.text)
    except Skip as skip:
        return Answer(failure=Failure(skip.reason, skip.summary))
    return answer


@contextmanager
def on_account(workspace: Workspace, contract: Contract, request: RunRequest, observer: Observer) -> Iterator[Run]:
    """Open a dry run that records what is spent inside it. Raises Skip if the budget allows nothing."""
    with Session(workspace, observer, dry_run=True) as session:
        run = session.admit(contract, request._replace(dry_run=True, auxiliary=True))
        if isinstance(run, Receipt):
            raise Skip(run.reason or Reason.BUDGET, run.summary or "")
        run.receipt.status, run.receipt.reason, run.receipt.summary = Status.NO_OP, None, None
        try:
            yield run
        except AutoError as error:
            run.outcome.fail(RunFailure.of(error).reason, error.message)
            raise
        finally:
            run.record_locally()


def _from_an_empty_folder(run: Run, prompt: str) -> Answer:
    empty = pool.named(run.workspace.repo, f"ask-{run.id}")
    try:
        (empty.root / ".auto").mkdir(parents=True)
        Git(empty.tree).run("init", "--quiet", "--template=")  # some programs refuse to work outside a repository
        return first_answer(run, empty, prompt)
    finally:
        files.remove(empty.tree)


def first_answer(run: Run, checkout: Checkout, prompt: str, set_up: Callable[[], None] = lambda: None) -> Answer:
    """Return the answer of the first agent that is able to work. `set_up` readies the checkout for each."""
    names = choose.wanted_names(run.workspace, run.contract)
    agents = choose.installed(run.workspace, names)
    if not agents:
        raise choose.not_installed_error(run.workspace, names)
    for agent in agents:
        set_up()
        run.receipt.agent, run.receipt.attempts = agent.name, run.receipt.attempts + 1
        answer, _ = agent_call.ask(run, checkout, agent, prompt)
        metering.count(run.receipt, answer)
        run.receipt.model = answer.model
        if not (choose.gives_way(answer.failure) and invoke.may_spend(run)):
            break
    return answer
