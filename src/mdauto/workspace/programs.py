"""The workspace files that commands would execute, or take as arguments."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from mdauto import files, limits, markup, text
from mdauto.contract.commands import named_files
from mdauto.contract.model import Contract
from mdauto.contract.targets import Targets
from mdauto.wiki import pages
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace


def executed_by(root: Path, commands: Iterable[str]) -> dict[str, bytes]:
    """Return the scripts that the commands name, and the scripts beside those that they mention in turn."""
    found: dict[str, bytes] = {}
    waiting = list(named_files(commands).programs)
    while waiting:
        path = waiting.pop()
        if path not in found and os.path.isfile(root / path):  # unlike Path.is_file, false for any odd word
            found[path] = text.to_lf((root / path).read_bytes())
            waiting += _mentioned(root, path, markup.decode(found[path][: limits.CONTRACT_BYTES]))
    return dict(sorted(found.items()))


def _mentioned(root: Path, script: str, source: str) -> list[str]:
    """Return the scripts that a script mentions. Imports look different in each language, but all name their file."""
    folder, suffix = posixpath.dirname(script), posixpath.splitext(script)[1]
    words = set(re.findall(r"[\w-]+", source))
    mentioned = [path for path in re.findall(r"scripts/[\w./-]+\w", source) if not pages.is_page(path)]
    for file in (root / folder).iterdir():
        if file.stem not in words:
            continue
        if file.is_dir() and folder:
            mentioned += [f"{folder}/{file.name}/{name}" for name in files.walk(file) if name.endswith(suffix or ".sh")]
        elif file.suffix in (suffix, ".sh", ".py") and (folder or file.suffix) and not pages.is_page(file.name):
            mentioned.append(posixpath.join(folder, file.name))
    return mentioned


def digest_of(root: Path, commands: Iterable[str]) -> str:
    return digest(repr([(path, digest(content)) for path, content in executed_by(root, commands).items()]).encode())


def settings_commands(workspace: Workspace) -> list[str]:
    settings = workspace.settings
    agents = [shlex.join((*agent.command, *agent.args)) for agent in settings.agents.values()]
    return [*agents, *(settings.after_wiki_change or ())]


def targets_of(workspace: Workspace, contract: Contract) -> Targets:
    """Return the contract's targets, less what any contract's commands name, here or in the cloud."""
    protected = set()
    for other in (*workspace.catalog.variants(), contract):
        protected |= _named_by(other)
    named = named_files(settings_commands(workspace))
    protected |= named.programs | {path for path in named.arguments if not pages.is_page(path)}
    return Targets(contract.wiki_targets, protected)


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
