"""A draft: the text of each of its files, by workspace path. It lives outside the workspace until it has passed."""

import os
import re
from collections.abc import Callable, Mapping

from mdauto import atomic, files, limits, markup
from mdauto.contract.model import Contract, Sandbox, grants_of
from mdauto.contract.targets import fold
from mdauto.errors import AutoError
from mdauto.workspace import programs
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.workspace import Workspace

MAX_FILE_BYTES = 256 * limits.KB
_NETWORK = re.compile(r"\b(?:https?|ftp|wss?)://|\b(?:urllib|socket|smtplib|imaplib|httpx|requests|curl|wget|ssh)\b")


def contract_path(slug: str) -> str:
    return f"{FOLDER}/{slug}.md"


def runbook_path(workspace: Workspace, slug: str) -> str:
    return workspace.in_wiki(f"runbooks/{slug}.md")


def contract_in(draft: Mapping[str, str], slug: str) -> Contract:
    """Return the draft's contract. Raises AutoError if it is missing or invalid."""
    from mdauto.contract.checking import check_contract  # slow, and every full tick loads this module

    path = contract_path(slug)
    if path not in draft:
        raise AutoError(f"{path} was not written.")
    return Contract.from_data(check_contract(path, draft[path].encode()))


def is_free(workspace: Workspace, path: str) -> bool:
    """Return whether a path is unused. A name that differs only in case takes it, and so does a link on the way."""
    file = workspace.root / path
    if files.obstacle(workspace.root, path):
        return False
    return not (file.parent.is_dir() and fold(file.name) in map(fold, os.listdir(file.parent)))


def revised(
    draft: Mapping[str, str], written: Mapping[str, bytes | None], allows: Callable[[str], bool]
) -> tuple[dict[str, str], list[str]]:
    """Return the draft with what an agent wrote, and a fault for each change that was dropped."""
    result, faults = dict(draft), []
    for path, content in written.items():
        if not allows(path):
            faults.append(f"The change to {markup.spelt(path)} was dropped: it is not a file that you may write.")
        elif content is None:
            result.pop(path, None)
        elif len(content) > MAX_FILE_BYTES or b"\0" in content or content.decode(errors="replace").encode() != content:
            faults.append(
                f"The change to {path} was dropped: a file is UTF-8 text of at most {MAX_FILE_BYTES:,} bytes."
            )
        else:
            result[path] = content.decode()
    return result, faults


def on_disk(workspace: Workspace, contract: Contract) -> dict[str, str]:
    """Return an existing automation's contract and scripts as a draft."""
    scripts = programs.executed_by(workspace.root, contract.commands)
    contents = {contract.path: (workspace.root / contract.path).read_bytes(), **scripts}
    return {path: markup.decode(content) for path, content in contents.items()}


def wants_network(contract: Contract, draft: Mapping[str, str]) -> bool:
    """Guess whether a draft uses the network.

    The guess decides only whether to ask. Without consent the sandbox has no network.
    """
    scripts = [content for path, content in draft.items() if not path.endswith(".md")]
    texts = [
        *contract.sources,
        *contract.env.values(),
        *map(str, contract.with_.values()),
        *contract.commands,
        *scripts,
    ]
    asks_for_hosts = (grants_of(contract.sandbox) or Sandbox()).network
    return (
        bool(asks_for_hosts)
        or (not contract.is_script and "web" in contract.tools)
        or any(_NETWORK.search(text) for text in texts)
    )


def duplicate_of(workspace: Workspace, contract: Contract) -> str | None:
    """Return the slug of an automation that keeps the same pages from the same sources."""
    work = (set(contract.sources), set(contract.wiki_targets))
    twins = (each for each in workspace.catalog.valid() if (set(each.sources), set(each.wiki_targets)) == work)
    return next((each.slug for each in twins), None) if all(work) else None


def deliver(workspace: Workspace, draft: Mapping[str, str], slug: str) -> None:
    """Write a draft's files into the workspace, over no other file.

    They are left uncommitted, since a commit may count as approval. The contract comes last, so that it never lacks a
    script.
    """
    missing = {path: text for path, text in draft.items() if files.read(workspace.root / path) != text.encode()}
    if taken := [path for path in missing if not is_free(workspace, path)]:
        raise AutoError(f"{markup.some(taken)} appeared during the build, and is not overwritten.", "Move it away.")
    for path in sorted(missing, key=lambda path: path == contract_path(slug)):
        atomic.create(workspace.root / path, missing[path].encode())
