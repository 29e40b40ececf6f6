"""Where a workspace's GitHub workflow lies. Every audit asks, so this imports nothing that writes one."""

import os
import re
from pathlib import Path

from mdauto import files, limits, markup
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

MARK = "# Written by `auto schedule install github`."


def name_of(workspace: Workspace) -> str:
    """Return the workflow's name: the same in every clone, and different for each workspace of a repository."""
    prefix = workspace.repo.prefix
    if not prefix:
        return "mdauto"
    return "-".join(["mdauto", *re.findall("[a-z0-9]+", prefix.lower()[-32:]), digest(os.fsencode(prefix))[:6]])


def path_of(workspace: Workspace) -> str:
    """Return the workflow's path from the top of the repository, the only place where GitHub looks."""
    return f".github/workflows/{name_of(workspace)}.yml"


def file_of(workspace: Workspace) -> Path:
    return workspace.repo.top / path_of(workspace)


def read(workspace: Workspace) -> str | None:
    """Return the workflow's text, or None if it is missing or not mdauto's."""
    text = markup.decode(files.read_regular(file_of(workspace), limits.CONTRACT_BYTES) or b"")
    return text if any(line.startswith(MARK) for line in text.splitlines()) else None
