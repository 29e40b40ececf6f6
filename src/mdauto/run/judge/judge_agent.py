"""`promote.judge`: a second, read-only agent decides criteria written in prose."""

import json
import os
import re

from mdauto import limits, markup
from mdauto.errors import AutoError
from mdauto.integrations.agents.answer import Answer, Failure
from mdauto.run import choose
from mdauto.run.choose import Agent
from mdauto.run.execute import agent_call, invoke, metering
from mdauto.run.execute.prompt import material
from mdauto.run.run import Run
from mdauto.vocabulary import Reason
from mdauto.workspace.git import patch
from mdauto.workspace.scratch.checkout import Checkout


def objection(run: Run, checkout: Checkout) -> str | None:
    """Return why the changes are held, or None if the judge passed them."""
    names = choose.wanted_names(run.workspace, run.contract)
    if run.request.agent and not run.contract.is_script:
        names += choose.wanted_names(run.workspace, run.contract, run.request.agent)
    judges = sorted(choose.installed(run.workspace, names), key=lambda agent: agent.name == run.receipt.agent)
    if not judges:
        raise choose.not_installed_error(run.workspace, names)
    # The text under judgment was written before this code existed, so it cannot hold a verdict.
    code = os.urandom(4).hex()
    for judge in judges:
        if not invoke.may_spend(run):
            return "The run's budget left nothing for the judge."
        answer = _ask(run, checkout, judge, code)
        if not choose.gives_way(answer.failure):
            break
    if failure := answer.failure:
        advice = f"\n\n{judge.login_advice}" if failure.reason == Reason.AUTH else ""
        return f"The judge, {judge.name}, failed ({failure.reason}): {markup.inline(failure.message)}{advice}"
    passed, why = _verdict(answer.text, code)
    if passed is None:
        return f"The judge, {judge.name}, gave no verdict: {markup.inline(answer.text, 500) or 'it said nothing.'}"
    sentence = f"The judge, {judge.name}, said {'yes' if passed else 'no'}: {markup.inline(why, 1000)}"
    if passed:
        run.note(sentence)
    return None if passed else sentence


def _ask(run: Run, checkout: Checkout, judge: Agent, code: str) -> Answer:
    try:
        run.secrets(judge.settings.secrets)
    except AutoError as error:
        return Answer(failure=Failure(Reason.AUTH, error.message))
    run.observer.stage(f"Asking {judge.name} to judge")
    answer, _ = agent_call.ask(run, checkout, judge, _prompt(run, code), judging=True)
    metering.count(run.receipt, answer)
    if run.contract.is_script:  # the judge's is the only model that a script's run pays for
        run.receipt.model = answer.model
    return answer


def _prompt(run: Run, code: str) -> str:
    outcome = run.outcome
    others = [outcome.attachments[publication["patch"]] for publication in outcome.publications]
    diff = markup.decode(b"".join([patch.make(run.workspace.repo, outcome.proposed), *others]))
    limit = 4 * limits.REFERENCE_BYTES
    cut = "\n(The rest is too long to include. Read the changed files.)" if len(diff) > limit else ""
    parts = [
        "# Judge a change\n\nAnother program proposes a change. This folder shows it applied. Change nothing.",
        f"# Criteria\n\n{run.contract.promote.judge}",
        material("This is the change.", diff[:limit] + cut, "diff"),
        material("This is its author's report.", outcome.report[: limits.REFERENCE_BYTES]),
        *_evidence(run),
        "# Your answer\n\nEnd with one line of JSON, in which the verdict is `pass` only if every criterion is met, "
        f'and otherwise `fail`:\n\n{{"code": "{code}", "verdict": "...", "reason": "one sentence"}}',
    ]
    return "\n\n".join(parts) + "\n"


def _evidence(run: Run) -> list[str]:
    """Return the claims that were not found. It gets no passage, since its verdict is committed."""
    if run.contract.evidence == "off":
        return []
    looked = "Code looked up the added URLs, quotations, dates and numbers in what the author read"
    if not run.receipt.unsourced:
        return [f"{looked}, and none is missing. That does not make them true."]
    return [
        material(f"{looked}, and did not find these.", json.dumps(run.receipt.unsourced, ensure_ascii=False), "json")
    ]


def _verdict(answer: str, code: str) -> tuple[bool | None, str]:
    tail = answer[-limits.MEMORY_BYTES :]
    for start in reversed([found.start() for found in re.finditer(r'\{\s*"', tail)]):
        try:
            said, _ = json.JSONDecoder().raw_decode(tail, start)
        except (ValueError, RecursionError):
            continue
        if said.get("code") == code and str(said.get("verdict")).lower() in ("pass", "fail"):
            return said["verdict"].lower() == "pass", str(said.get("reason", ""))
    return None, ""
