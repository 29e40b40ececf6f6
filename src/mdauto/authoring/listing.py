"""The automations of a workspace and the secrets that they use, as JSON."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict  # before Python 3.12, pydantic refuses the one in `typing`

from mdauto import clock
from mdauto.contract.agents import SCRIPT_AGENT
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.errors import AutoError, InvalidFile
from mdauto.integrations import secrets
from mdauto.run.receipts import zone_name
from mdauto.run.review import queries
from mdauto.vocabulary import Decision, Status
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.workspace import Workspace


class ContractProblem(TypedDict):
    """One fault in a contract."""

    file: str
    line: int | None
    message: str
    fix: str


class Automation(TypedDict):
    """An automation, as `auto list --json` gives it. If it is not `valid`, what its contract would say is null."""

    slug: str
    path: str
    title: str | None
    schedule: list[str] | None
    in_english: str | None
    agents: list[str] | None
    wiki_targets: list[str] | None
    sources: list[str] | None
    output_format: str | None
    tags: list[str] | None
    project: str | None
    triggers: list[dict[str, Any]] | None
    valid: bool
    problems: list[ContractProblem]
    running: bool
    last_run: str | None
    last_status: Status | None
    last_decision: Decision | None


class SecretUse(TypedDict):
    """A secret, as `auto secret list --json` gives it. One that is not set has no `source`."""

    name: str
    source: str | None
    used_by: list[str]


def automations(workspace: Workspace) -> list[Automation]:
    """Return every automation, valid or not, with how it last ran."""
    running = {receipt.slug for receipt in queries.running(workspace)}
    return [_entry(workspace, slug, contract, slug in running) for slug, contract in workspace.catalog.all().items()]


def _entry(workspace: Workspace, slug: str, parsed: Contract | InvalidFile, running: bool) -> Automation:
    contract, problems = (parsed, []) if isinstance(parsed, Contract) else (None, parsed.problems)
    last = workspace.history.last(slug, Kind.NOT_TEST)
    return {
        "slug": slug,
        "path": f"{FOLDER}/{slug}.md",
        "title": contract.title if contract else None,
        "schedule": list(contract.schedule) if contract else None,
        "in_english": _in_english(workspace, contract) if contract else None,
        "agents": ([SCRIPT_AGENT] if contract.is_script else list(contract.agents)) if contract else None,
        "wiki_targets": list(contract.wiki_targets) if contract else None,
        "sources": list(contract.sources) if contract else None,
        "output_format": contract.output_format if contract else None,
        "tags": list(contract.tags) if contract else None,
        "project": contract.project if contract else None,
        "triggers": list(contract.triggers) if contract else None,
        "valid": not problems,
        "problems": [{"file": p.file, "line": p.line, "message": p.message, "fix": p.fix} for p in problems],
        "running": running,
        "last_run": last.started if last else None,
        "last_status": last.status if last else None,
        "last_decision": last.decision if last else None,
    }


def _in_english(workspace: Workspace, contract: Contract) -> str:
    english = Timetable.parse(contract.schedule, clock.zone(zone_name(workspace, contract))).english
    if contract.triggers:
        events = f"on {', '.join(dict.fromkeys(kind for trigger in contract.triggers for kind in trigger))} triggers"
        english = events if english == "on demand" else f"{english}; {events}"
    return english


def secrets_in_use(folder: Path) -> list[SecretUse]:
    """Return the stored secrets, and those that the workspace around this folder asks for, if there is one."""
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
