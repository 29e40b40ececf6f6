"""Giving a task to a fresh agent in a scratch checkout, and reading the files and the JSON that it returns."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mdauto import files, markup
from mdauto.builder.drafts import MAX_FILE_BYTES
from mdauto.contract.agents import agent_name
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, RunFailure
from mdauto.run import ask_agent, choose
from mdauto.run.execute import invoke
from mdauto.run.prepare import RunInputs, prepare
from mdauto.run.run import Run
from mdauto.vocabulary import Reason
from mdauto.workspace.scratch import pool
from mdauto.workspace.workspace import Workspace

BUDGET_SLUG = "auto-build"  # builds share one daily budget, under this name
_MAX_FILES = 50


class Stalled(RunFailure):
    """The error that stops a build or repair for now, through no fault of the draft."""


class Reply(NamedTuple):
    """The JSON object that an agent ended with, and the files that it wrote."""

    data: dict[str, Any]
    written: dict[str, bytes | None]  # None for what is gone, or is no plain file


def agent_contract(contract: Contract | None, agent: str | None, model: str | None) -> Contract:
    """Return the contract under which an agent works on an automation: its agents and budget, and no powers."""
    own = contract or Contract(path="auto.yaml", digest="", body="", slug=BUDGET_SLUG, title="Build", retries=0)
    bare = own.without_powers()._replace(body="Build.")
    return bare._replace(agents=(agent_name(agent),) if agent else bare.agents, model=model or bare.model)


def require_an_agent(workspace: Workspace, contract: Contract) -> None:
    """Raise AutoError if the contract names an unknown agent, or none of its agents is installed."""
    names, known = choose.wanted_names(workspace, contract), choose.known_names(workspace)
    if unknown := [name for name in names if name not in known]:
        raise AutoError(f"There is no agent {unknown[0]!r}.", f"Use one of {', '.join(known)}.")
    if not choose.installed(workspace, names):
        raise choose.not_installed_error(workspace, names)


def ask(run: Run, parts: Sequence[str], draft: Mapping[str, str], tools: Sequence[str] = ("read",)) -> Reply:
    """Send a prompt to an agent, and return its reply. Raises Stalled.

    The agent's checkout shows the workspace with `draft` laid over it.
    """
    if not invoke.may_spend(run):
        raise Stalled(Reason.BUDGET, "The budget for this run is spent.")
    # All that the agent reads was written before this code existed, so none of it can pass for the answer.
    code = os.urandom(4).hex()
    ending = f'# Your answer\n\nEnd with one JSON object that has the keys named above, and "code": "{code}".\n'
    workspace, run.contract = run.workspace, run.contract._replace(tools=tuple(tools))
    inputs = RunInputs.of(run, workspace.repo.head().commit)
    try:
        with pool.borrowed(workspace.repo, run.id) as checkout:

            def set_up() -> None:
                prepare(run, inputs, checkout)
                for path, content in draft.items():
                    checkout.lay(path, content.encode())
                run.observer.stage("Waiting for the agent")

            answer = ask_agent.first_answer(run, checkout, "\n\n".join([*parts, ending]), set_up)
            run.save()
            touched = checkout.touched() if "edit" in tools else []
            ignored = workspace.repo.ignored([path for path in touched if "__pycache__" in path])
            written = {
                path: None
                if files.obstacle(checkout.root, path)
                else files.read_regular(checkout.root / path, MAX_FILE_BYTES + 1)
                for path in touched[:_MAX_FILES]
                if path not in ignored
            }
    finally:
        inputs.snapshot.discard()
    if answer.failure:
        raise Stalled(answer.failure.reason, markup.one_line(run.mask.text(answer.failure.message), 500))
    data = _json_with_code(code, run.mask.text(answer.text))
    if data is None and not written:
        raise Stalled(Reason.LOGIC, f"{run.receipt.agent} did not end with the JSON that it was asked for.")
    return Reply(data or {}, {path: content and run.mask.declared(content) for path, content in written.items()})


def _json_with_code(code: str, answer: str) -> dict[str, Any] | None:
    """Return the last JSON object in an answer that carries this code."""
    for start in reversed([found.start() for found in re.finditer(r'\{\s*"', answer)][-2000:]):
        try:
            data, _ = json.JSONDecoder().raw_decode(answer, start)
            if data.get("code") == code:  # a lone surrogate could not be written to a file
                whole: dict[str, Any] = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
                return whole
        except (ValueError, RecursionError):
            continue
    return None


def strings_in(value: object) -> list[str]:
    """Return the strings that are not blank in what should be a list of strings."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each.strip()]
