"""`auto validate`: every fault in the settings and contracts, and what this machine cannot enforce."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mdauto.contract import channels, writing
from mdauto.contract.faults import shown
from mdauto.contract.model import Contract, grants_of
from mdauto.contract.triggers import triggers_of
from mdauto.errors import AutoError, InvalidFile, Problem
from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.integrations.sources.classify import is_watchable
from mdauto.run import choose
from mdauto.run.confinement import is_narrowed, mechanism_for
from mdauto.run.execute import prompt, standing
from mdauto.run.repos import other_repos
from mdauto.run.repos.address import locate
from mdauto.workspace import programs
from mdauto.workspace.workspace import Workspace

PLACEHOLDER = "Replace this with the task"
NO_SEARCH = (
    "It has neither `tools` nor `sources`, so its agent cannot search the web.",
    "If it needs to, write `tools: [read, edit, web]`; if not, `tools: [read, edit]`.",
)
# Keys that describe a note, and that nobody expects to change a run.
_DESCRIPTIVE = (
    *("alias", "aliases", "category", "created", "cssclass", "cssclasses", "date", "description", "id"),
    *("imported_from", "modified", "name", "status", "summary", "type", "updated", "version"),
)


class Validation(NamedTuple):
    checked: list[str]
    problems: list[Problem]
    notes: list[tuple[str, str]]  # by slug


def validate(workspace: Workspace, slugs: Sequence[str] = ()) -> Validation:
    """Check the settings and these contracts, or all."""
    found = Validation([workspace.catalog.known(slug) for slug in slugs] or workspace.catalog.slugs(), [], [])
    try:
        settings_hold = workspace.settings is not None
    except InvalidFile as invalid:
        settings_hold = False
        found.problems.extend(invalid.problems)
    for slug, contract in workspace.catalog.all().items():
        if slug not in found.checked:
            continue
        if isinstance(contract, InvalidFile):
            found.problems.extend(contract.problems)
        elif settings_hold:
            found.problems.extend(problems_here(workspace, contract))
            found.notes.extend((slug, note) for note in notes_on(workspace, contract))
    return found


def problems_here(workspace: Workspace, contract: Contract) -> Iterator[Problem]:
    """Return faults that show only beside the settings, or on this machine."""

    def problem(key: str, message: str, fix: str) -> Problem:
        return Problem(contract.path, workspace.catalog.line_of(contract, key), f"{key}: {message}", fix)

    yield from choose.name_problems(workspace, contract)
    if (failure := _lack_of_a_sandbox(workspace, contract)) is not None:
        yield problem("sandbox", failure.message, failure.fix)
    if contract.when == "sources-changed" and not any(is_watchable(workspace.root, each) for each in contract.sources):
        yield problem("when", "none of `sources` is a path or a URL", "Free text cannot be watched. Add one that is.")
    yield from (problem(*fault) for fault in _rule_faults(workspace, contract))
    if contract.repos:
        try:
            for repo in other_repos.listed(contract).values():
                locate(repo, workspace.root)
        except AutoError as error:
            yield problem("repos", error.message, error.fix)


def problems_before_saving(workspace: Workspace, checked: dict[str, Any]) -> list[Problem]:
    """Return `problems_here` for what `check_contract` made of a text that is in no file yet."""
    contract = Contract.from_data(checked)
    return [
        problem._replace(file=contract.path, line=checked["lines"].get(problem.message.partition(":")[0]))
        for problem in problems_here(workspace, contract._replace(path=os.devnull))
    ]


def _lack_of_a_sandbox(workspace: Workspace, contract: Contract) -> AutoError | None:
    grants, names = grants_of(contract.sandbox), choose.usable_names(workspace, contract)
    agents = choose.installed(workspace, names) if contract.uses_an_agent else []
    confines_agent = bool(agents) and all(agent.settings.sandbox is not False for agent in agents)
    try:
        if contract.commands or confines_agent:
            mechanism_for(grants, narrows=confines_agent or is_narrowed(grants), place=contract.path)
    except AutoError as error:
        return error
    return None


def _rule_faults(workspace: Workspace, contract: Contract) -> Iterator[tuple[str, str, str]]:
    yield from channels.faults(contract, workspace.settings.channels)
    awaited = [name for trigger in triggers_of(contract) for name in trigger.automations]
    started = [action["run"] for action in contract.actions if "run" in action]
    for key, names in (("triggers", awaited), ("actions", started)):
        for name in names:
            if name not in workspace.catalog.slugs():
                yield key, f"there is no automation {name!r}", "`auto list` shows the slugs."
    if contract.slug in started:
        yield "actions", "a rule cannot `run` itself", "Its own task runs before its actions."
    asked = [action["notify"] for action in contract.actions if "notify" in action]
    if any(isinstance(each, str) or not each.get("to") for each in asked) and not (
        contract.notify or workspace.settings.notify
    ):
        yield (
            "actions",
            "`notify` has nobody to send to",
            "Give it `to`, or set `notify` in the contract or in auto.yaml.",
        )


def may_rely_on_search(contract: Contract) -> bool:
    """Return whether an agent does its task, and nothing says where that is to look."""
    return bool(contract.body) and not (contract.is_script or contract.sources or "tools" in contract.stated)


def _without_effect(contract: Contract) -> Iterator[str]:
    if ignored := [shown(key) for key in contract.ignored if key.lower() not in _DESCRIPTIVE]:
        yield f"These are not keys of a contract, and have no effect: {', '.join(ignored)}."
    if "max_per_day" in contract.stated and not contract.triggers:
        cap = f"`runs_per_day: {contract.max_per_day}` under `budget`"
        yield f"`max_per_day` limits only a rule. To limit an agent's runs, write {cap}."
    may_write = contract.wiki_targets or contract.repos or contract.generates
    task = contract._replace(body=prompt.without_runbook(contract.body))
    if not may_write and (paths := writing.changed_paths(task)) is not None:
        fix = f"Write `wiki_targets: {json.dumps(paths, ensure_ascii=False)}`" if paths else "Name them there"
        yield f"Its task seems to change files, but with no `wiki_targets` every change is refused. {fix}."


def notes_on(workspace: Workspace, contract: Contract) -> Iterator[str]:
    """Return what will not work as the contract suggests."""
    yield from _without_effect(contract)
    targets = programs.targets_of(workspace, contract)
    for target in contract.wiki_targets:
        if target.endswith("/") or "*" in target:
            if targets.is_protected(target.replace("*", "x") + ("x" if target.endswith("/") else "")):
                yield f"The target {target} matches nothing: a protected path must be named in full."
        elif targets.is_protected(target):
            yield f"The target {target} is protected, so a change to it is always held for review."
        elif target == workspace.ledgers[0]:
            yield f"The target {target} is the runner's own, so a run's edits to it are dropped."
    yield from (f"{name} cannot start: {cause}." for name, cause in choose.unable(workspace, contract).items())
    if contract.is_script or not contract.has_task:
        return
    if may_rely_on_search(contract):
        yield " ".join(NO_SEARCH)
    for path in standing.left_out(workspace, contract):
        yield f"{path} is a link that leads out, so it is left out of the prompt. Name its target in `sandbox.read`."
    if PLACEHOLDER in contract.body:
        yield "Its task is still the placeholder that `auto new` wrote."
    installed = [agent.name for agent in choose.installed(workspace, choose.usable_names(workspace, contract))]
    if not installed:
        yield "None of its agents is installed here."
    for name in contract.agents or installed[:1]:
        if name in ADAPTERS:
            yield from ADAPTERS[name].unenforced(contract.tools)
        elif name in workspace.settings.agents:
            yield f"{name} is a plain command, so `tools` does not limit it."
    if contract.wiki_targets and not {"edit", "shell"} & set(contract.tools):
        yield "It has `wiki_targets`, but `tools` lacks `edit`."
