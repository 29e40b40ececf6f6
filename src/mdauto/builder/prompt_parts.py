"""What a build's agents are told about the workspace and the work so far."""

from typing import Any

from mdauto import limits, markup
from mdauto.builder import agent_calls, drafts
from mdauto.builder.state import Build
from mdauto.builder.trials import Trial
from mdauto.workspace.workspace import Workspace


def request(build: Build) -> list[str]:
    answers = [f"{question}\n{answer}" for question, answer in build.answers.items()]
    return [f"# What the person asked for\n\n{build.request}", *answers]


def existing(workspace: Workspace) -> str:
    keys = ("slug", "title", "schedule", "sources", "wiki_targets", "success")
    listed = [
        {key: getattr(each, key) for key in keys} | {"task": markup.one_line(each.body or each.run or "", 300)}
        for each in workspace.catalog.valid()
    ]
    return agent_calls.facts("These automations exist.", listed)


def places(workspace: Workspace, build: Build) -> str:
    network = {True: "yes, on an ordinary day", False: "no", None: "only if the person agrees"}[build.network]
    facts = {
        "contract": drafts.contract_path(build.slug),
        "runbook": drafts.runbook_path(workspace, build.slug),
        "wiki": workspace.wiki,
        "plan": build.plan,
        "network in trials": network,
    }
    return agent_calls.facts("These are the draft's facts.", facts)


def contract_keys() -> str:
    from mdauto.contract.schema import contract_schema

    lines = [
        f"- `{name}`: {key['description']}" + "".join(f" Example: {each!r}" for each in key.get("examples", ())[:1])
        for name, key in contract_schema()["properties"].items()
    ]
    return "\n".join(["# A contract's keys\n", *lines])


def faults(found: list[str], trials: list[Trial], scenarios: list[dict[str, Any]]) -> list[str]:
    failed = [trial for trial in trials if not trial["passed"]]
    names = {(trial["kind"], trial["name"]) for trial in failed}
    staged = [each for each in scenarios if (each["kind"], each["name"]) in names]
    shown = agent_calls.facts("These trials failed, in these scenarios.", {"trials": failed, "scenarios": staged})
    return [agent_calls.facts("These are the faults.", [each[: limits.REFERENCE_BYTES] for each in found]), shown]
