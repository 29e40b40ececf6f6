"""Getting an answer: retries, and the next agent when one cannot work. Each attempt starts from a clean checkout."""

from collections.abc import Callable
from functools import partial

from mdauto import clock, files, markup
from mdauto.backoff import Backoff
from mdauto.errors import AutoError, RunFailure
from mdauto.integrations.agents.answer import Answer, Failure
from mdauto.run import choose
from mdauto.run.choose import Agent
from mdauto.run.execute import invoke
from mdauto.run.prepare import RunInputs, prepare
from mdauto.run.run import Run
from mdauto.vocabulary import TRANSIENT_REASONS, Reason
from mdauto.workspace.journal import GIVEN
from mdauto.workspace.scratch.checkout import Checkout

_SCRIPT_BACKOFF, _AGENT_BACKOFF = Backoff(first=1, longest=120), Backoff(first=5, longest=120)
_FIXES = {
    Reason.TIMEOUT: "If it needs longer, raise `timeout` in {path}.",
    Reason.BUDGET: "If it needs more, raise `budget` in {path}. A run may spend only what is left under every cap.",
}
Attempt = Callable[[], tuple[Answer, str]]


def execute(run: Run, inputs: RunInputs, checkout: Checkout) -> Answer:
    """Run the contract's script or agent, and return its answer."""
    run.secrets(run.contract.secrets)
    if run.contract.is_script:
        answer, stderr = _with_retries(run, partial(_script, run, inputs, checkout), _SCRIPT_BACKOFF)
    else:
        answer, stderr = _first_able_agent(run, inputs, checkout)
    if answer.failure and answer.failure.reason in _FIXES:
        run.note(f"Fix: {_FIXES[answer.failure.reason].format(path=run.contract.path)}")
    if answer.failure and stderr:
        run.note(f"The end of stderr:\n\n{markup.fenced(markup.printable(stderr))}")
    return answer


def _script(run: Run, inputs: RunInputs, checkout: Checkout) -> tuple[Answer, str]:
    if run.contract.uses:
        from mdauto.run.execute.task_facts import facts_for

        inputs.facts |= facts_for(run.workspace, run.contract.uses)
    set_up(run, inputs, checkout)
    run.observer.stage("Running the script")
    return invoke.script(run, checkout)


def set_up(run: Run, inputs: RunInputs, checkout: Checkout) -> dict[str, object]:
    context = prepare(run, inputs, checkout)
    if run.contract.repos:
        from mdauto.run.repos import other_repos

        context["repos"] = other_repos.clone_all(run, inputs, checkout)
    if run.contract.is_traced:
        fetched = (each["file"] for each in context.get("fetched", ()))
        stamps = {path: checkout.file(path).stat().st_ctime_ns for path in fetched}
        files.save_json(run.folder / GIVEN, {"context": context, "stamps": stamps})
    return context


def _first_able_agent(run: Run, inputs: RunInputs, checkout: Checkout) -> tuple[Answer, str]:
    from mdauto.run.execute import agent_call, conversation, metering  # a script's run does without these

    talk = conversation.Conversation(run)
    names = choose.wanted_names(run.workspace, run.contract, talk.agent or run.request.agent)
    agents = choose.installed(run.workspace, names)
    if not agents:
        raise choose.not_installed_error(run.workspace, names)

    def attempt(agent: Agent) -> tuple[Answer, str]:
        talk.require_able(agent)
        prompt = talk.prompt(set_up(run, inputs, checkout), checkout, agent)
        run.observer.stage(f"Running {agent.name}")
        answer, stderr = agent_call.ask(run, checkout, agent, prompt, session=talk.session)
        talk.took_place(agent, answer, checkout)
        metering.count(run.receipt, answer)
        run.receipt.session, run.receipt.model = answer.session, answer.model
        run.receipt.tool_calls = answer.tool_calls
        run.save()
        return answer, stderr

    for agent, following in zip(agents, [*agents[1:], None], strict=True):
        run.receipt.agent = agent.name
        try:
            run.secrets(agent.settings.secrets)
        except AutoError as error:  # without its key, it is as good as logged out
            if not following:
                raise
            _tell_of_takeover(run, agent, following, Failure(Reason.AUTH, error.message))
            continue
        answer, stderr = _with_retries(run, partial(attempt, agent), _AGENT_BACKOFF)
        failure = answer.failure
        if failure and failure.reason == Reason.AUTH:
            run.note(agent.login_advice)
        if not (failure and choose.gives_way(failure) and following and invoke.may_spend(run)):
            break
        _tell_of_takeover(run, agent, following, failure)
    return answer, stderr


def _tell_of_takeover(run: Run, agent: Agent, following: Agent, failure: Failure) -> None:
    what, why = f"{following.name} took over from {agent.name} ({failure.reason})", run.mask.text(failure.message)
    run.note(f"{what}: {markup.inline(why)}")
    run.observer.warn(f"{what}: {markup.one_line(why)}")


def _with_retries(run: Run, attempt: Attempt, backoff: Backoff) -> tuple[Answer, str]:
    retries = run.contract.retries
    while True:
        if reason := run.interruption.reason():
            return Answer(failure=Failure(reason, run.interruption.cause)), ""
        run.receipt.attempts += 1
        try:
            answer, stderr = attempt()
        except AutoError as error:  # a clone that fails is tried again too, but no other agent would fare better
            failure = Failure(RunFailure.of(error).reason, error.message)
            if not (failure.reason in TRANSIENT_REASONS and retries):
                raise
        else:
            if not (
                answer.failure and answer.failure.reason in TRANSIENT_REASONS and retries and invoke.may_spend(run)
            ):
                return answer, stderr
            failure = answer.failure
        retries -= 1
        why, pause = markup.inline(run.mask.text(failure.message)), backoff.wait(run.contract.retries - retries)
        run.note(f"Attempt {run.receipt.attempts} failed ({failure.reason}): {why}")
        run.observer.stage(f"Trying {run.contract.slug} again in {clock.span(pause)} ({failure.reason})", slow=True)
        run.interruption.sleep(pause)
