"""The parts from which the builder's prompts are put together."""

import json
from collections.abc import Mapping
from importlib.resources import files

from mdauto import limits, markup
from mdauto.builder import drafts
from mdauto.contract.schema import contract_schema, task_schemas
from mdauto.run import report
from mdauto.run.execute.prompt import material
from mdauto.workspace.build_state import Build
from mdauto.workspace.db.proofs import StoredScenario, Trial
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.workspace import Workspace

_RECENT_RUNS = 3


def instructions(*names: str) -> list[str]:
    """Return the texts of these files in `prompts/`."""
    return [(files("mdauto.builder") / "prompts" / f"{name}.md").read_text("utf-8").strip() for name in names]


def json_data(label: str, value: object) -> str:
    """Return a value as JSON, marked as material and not as instructions."""
    return material(label, json.dumps(value, indent=1, ensure_ascii=False), "json")


def file_contents(draft: Mapping[str, str]) -> list[str]:
    """Return one part for each file, cut to the limit for a reference."""
    return [material(f"This is {path}.", content[: limits.REFERENCE_BYTES]) for path, content in draft.items()]


def request(build: Build) -> list[str]:
    """Return the person's request, and each question with its answer."""
    answers = [f"{question}\n{answer}" for question, answer in build.answers.items()]
    return [f"# What the person asked for\n\n{build.request}", *answers]


def existing_automations(workspace: Workspace) -> str:
    """Return a summary of each valid automation, so that a plan can name a duplicate."""
    keys = ("slug", "title", "schedule", "sources", "wiki_targets", "success")
    listed = [
        {key: getattr(each, key) for key in keys}
        | {"task": markup.one_line(each.body or each.run or each.uses or "", 300)}
        for each in workspace.catalog.valid()
    ]
    return json_data("These automations exist.", listed)


def draft_facts(workspace: Workspace, build: Build) -> str:
    """Return the draft's paths, its plan, and whether its trials have the network."""
    network = {True: "yes, on an ordinary day", False: "no", None: "only if the person agrees"}[build.network]
    facts = {
        "contract": drafts.contract_path(build.slug),
        "runbook": drafts.runbook_path(workspace, build.slug),
        "wiki": workspace.wiki,
        "plan": build.plan,
        "network in trials": network,
    }
    return json_data("These are the draft's facts.", facts)


def contract_keys() -> str:
    """Return a reference of a contract's keys, made from the schema."""
    lines = [
        f"- `{name}`: {key['description']}" + "".join(f" Example: {each!r}" for each in key.get("examples", ())[:1])
        for name, key in contract_schema()["properties"].items()
    ]
    tasks = [
        f"- `{name}`: {task['description']}"
        + "".join(f" `{key}`: {option['description']}" for key, option in task["properties"].items())
        + "".join(f" It needs `{key}`, such as {example!r}." for key, example in task.get("x-needs", {}).items())
        for name, task in task_schemas().items()
    ]
    return "\n".join(["# A contract's keys\n", *lines, "\n# The built-in tasks, and their options\n", *tasks])


def faults(found: list[str], trials: list[Trial], scenarios: list[StoredScenario]) -> list[str]:
    """Return the faults to fix, with the failed trials and their scenarios."""
    failed = [trial for trial in trials if not trial["passed"]]
    names = {(trial["kind"], trial["name"]) for trial in failed}
    staged = [each for each in scenarios if (each["kind"], each["name"]) in names]
    shown = json_data("These trials failed, in these scenarios.", {"trials": failed, "scenarios": staged})
    return [json_data("These are the faults.", [each[: limits.REFERENCE_BYTES] for each in found]), shown]


def recent_runs(workspace: Workspace, slug: str) -> str:
    """Return the outputs of an automation's latest runs. Each holds the end of stderr, and no secret."""
    runs = workspace.history.landed(Kind.NOT_TEST, slug=slug, limit=_RECENT_RUNS)
    outputs = [
        {"started": run.started, "result": run.verdict, "output": report.body_of(workspace, run)[:8000]} for run in runs
    ]
    return json_data("These are its latest runs, newest first.", outputs)
