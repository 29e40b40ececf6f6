"""What the dashboard calls each automation, and what its filters find one by, also while its contract is broken."""

from typing import NamedTuple

from mdauto import files, limits
from mdauto.contract.checking import readable_keys
from mdauto.contract.model import Contract
from mdauto.server.service.caller import Caller, visible_slugs
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.workspace import Workspace


class Labels(NamedTuple):
    """`tags` and `projects` are None where a fault may hide some."""

    title: str
    tags: list[str] | None
    projects: list[str] | None


def labels_of(workspace: Workspace, slug: str, contract: object) -> Labels:
    """Return a contract's labels, or as much of them as can be read in a broken one."""
    if isinstance(contract, Contract):
        return Labels(contract.title, list(contract.tags), [contract.project] if contract.project else [])
    content = files.read_regular(workspace.root / FOLDER / f"{slug}.md", limits.CONTRACT_BYTES + 1) or b""
    keys = readable_keys(content)

    def values(key: str) -> list[str] | None:
        if key not in keys:
            return None if key.encode() in content.lower() else []
        return keys[key] if isinstance(keys[key], list) else [keys[key]]

    return Labels(keys.get("title", slug), values("tags"), values("project"))


def titles_of(workspace: Workspace, caller: Caller) -> dict[str, str]:
    """Return the title of each automation that the caller may see."""
    visible = visible_slugs(workspace, caller)
    return {
        slug: labels_of(workspace, slug, contract).title
        for slug, contract in workspace.catalog.all().items()
        if visible is None or slug in visible
    }
