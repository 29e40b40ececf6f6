"""The automations of a workspace, as plain data."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mdauto import clock
from mdauto.contract.agents import SCRIPT_AGENT
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.errors import AutoError, InvalidFile
from mdauto.integrations import secrets
from mdauto.run.receipts import zone_name
from mdauto.run.review import queries
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.workspace import Workspace

_KEYS = (
    "title",
    "schedule",
    "in_english",
    "agents",
    "wiki_targets",
    "sources",
    "output_format",
    "tags",
    "project",
    "triggers",
)


def automations(workspace: Workspace) -> list[dict[str, Any]]:
    running = {receipt.slug for receipt in queries.running(workspace)}
    listed = []
    for slug, contract in workspace.catalog.all().items():
        last = workspace.history.last(slug, Kind.NOT_TEST)
        problems = contract.problems if isinstance(contract, InvalidFile) else []
        listed.append(
            {
                "slug": slug,
                "path": f"{FOLDER}/{slug}.md",
                **(_described(workspace, contract) if isinstance(contract, Contract) else dict.fromkeys(_KEYS)),
                "valid": not problems,
                "problems": [problem._asdict() for problem in problems],
                "running": slug in running,
                "last_run": last.started if last else None,
                "last_status": last.status if last else None,
                "last_decision": last.decision if last else None,
            }
        )
    return listed


def _described(workspace: Workspace, contract: Contract) -> dict[str, Any]:
    english = Timetable.parse(contract.schedule, clock.zone(zone_name(workspace, contract))).english
    if contract.triggers:
        events = f"on {', '.join(dict.fromkeys(kind for trigger in contract.triggers for kind in trigger))} triggers"
        english = events if english == "on demand" else f"{english}; {events}"
    data = contract.to_data() | {"in_english": english} | ({"agents": [SCRIPT_AGENT]} if contract.run else {})
    return {key: data[key] for key in _KEYS}


def secrets_in_use(folder: Path) -> list[dict[str, Any]]:
    """The stored secrets, and those that the workspace around this folder asks for, if there is one."""
    users: dict[str, list[str]] = {name: [] for name in secrets.stored_names()}
    with suppress(AutoError):
        workspace = Workspace.find(folder)
        asking = {contract.slug: contract.secrets for contract in workspace.catalog.valid()}
        for user, names in (
            asking | {name: agent.secrets for name, agent in workspace.settings.agents.items()}
        ).items():
            for name in names:
                users.setdefault(name, []).append(user)
    return [{"name": name, "source": _source(name), "used_by": users[name]} for name in sorted(users)]


def _source(name: str) -> str | None:
    try:
        return secrets.source_of(name)
    except AutoError:  # no keyring can be reached
        return None
