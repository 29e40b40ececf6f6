"""The workspace files that commands would execute, load, or take as arguments."""

import shlex
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mdauto.contract.commands import named_files
from mdauto.contract.model import Contract
from mdauto.contract.targets import Targets, fold
from mdauto.wiki import pages
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mdauto.workspace.loaded_code import LoadedCode


def executed_by(root: Path, commands: Iterable[str]) -> dict[str, bytes]:
    """Return the scripts that the commands run, and the code that those load in turn."""
    listed = list(commands)
    return _loaded_by(root, listed).contents if listed else {}


def _loaded_by(root: Path, commands: list[str]) -> "LoadedCode":
    from mdauto.workspace.loaded_code import loaded_by  # a plain run that changes only pages does without it

    return loaded_by(root, commands)


def commands_of(contract: Contract) -> list[str]:
    """Return a contract's commands, after one that sets its `env`, which may say where code is found."""
    variables = [shlex.join(["export", *(f"{name}={value}" for name, value in contract.env.items())])]
    return [*variables, *contract.commands] if contract.commands and contract.env else contract.commands


def digest_of(root: Path, commands: Iterable[str]) -> str:
    return digest(repr([(path, digest(content)) for path, content in executed_by(root, commands).items()]).encode())


def settings_commands(workspace: Workspace) -> list[str]:
    settings = workspace.settings
    agents = [shlex.join((*agent.command, *agent.args)) for agent in settings.agents.values()]
    return [*agents, *(settings.after_wiki_change or ())]


def targets_of(workspace: Workspace, contract: Contract) -> Targets:
    """Return the contract's targets, less what any contract's commands name or load, here or in the cloud."""
    contracts, shared = (*workspace.catalog.variants(), contract), settings_commands(workspace)
    protected = {path for other in contracts for path in _named_by(other)}
    named = named_files(shared)
    protected |= named.programs | {path for path in named.arguments if not pages.is_page(path)}
    return _TargetsLessCode(contract.wiki_targets, protected, workspace.root, [shared, *map(commands_of, contracts)])


class _TargetsLessCode(Targets):
    """Targets that also protect the code which scripts load. It is looked for once a path is not a page's."""

    def __init__(self, patterns: Sequence[str], named: set[str], root: Path, commands: list[list[str]]) -> None:
        super().__init__(patterns, named)
        self._root, self._commands = root, commands

    def is_protected(self, path: str) -> bool:
        return super().is_protected(path) or (not pages.is_page(path) and fold(path) in self._loaded)

    @cached_property
    def _loaded(self) -> set[str]:
        distinct = set(map(tuple, filter(None, self._commands)))
        return {fold(path) for commands in distinct for path in _loaded_by(self._root, list(commands)).paths}


def _named_by(contract: Contract) -> set[str]:
    """Return the files that are part of a contract's commands.

    A page, or a file that it exists to write, is only their material.
    """
    named = named_files(contract.commands)
    own = Targets(contract.wiki_targets)
    generated = Targets([path for step in contract.generates for path in step.paths])
    worked_on = {path for path in named_files([contract.run or ""]).arguments if own.matches(path)}
    material = {path for path in named.arguments if pages.is_page(path) or own.names(path) or generated.matches(path)}
    return named.programs | (named.arguments - material - worked_on)
