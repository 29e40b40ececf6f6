"""Which slots need no more thought. This only spares an idle tick from reading receipts: they stay the truth."""

from datetime import datetime
from typing import Any

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.workspace.workspace import Workspace


def _entry(contract: Contract, slot: datetime) -> dict[str, Any]:
    return {"slot": clock.stamp(slot), "schedule": list(contract.schedule), "contract": contract.digest}


def note(workspace: Workspace, contract: Contract, slot: datetime) -> None:
    workspace.database.set_fact(f"settled/{contract.slug}", _entry(contract, slot))


def forget(workspace: Workspace, slug: str) -> None:
    """Keep how far the slots are accounted for, but have the newest looked at again."""
    if entry := workspace.database.fact(f"settled/{slug}"):
        workspace.database.set_fact(f"settled/{slug}", entry | {"contract": None})


def unsettled(workspace: Workspace, newest: list[tuple[Contract, datetime]]) -> list[Contract]:
    entries = workspace.database.facts("settled/")
    return [contract for contract, slot in newest if entries.get(contract.slug) != _entry(contract, slot)]


def floor(workspace: Workspace, contract: Contract, now: datetime) -> datetime | None:
    """No slot up to this time was missed. None if nothing was settled under the schedule that it has now."""
    entry = workspace.database.fact(f"settled/{contract.slug}")
    if entry is None or entry["schedule"] != list(contract.schedule):
        return None
    slot = datetime.fromisoformat(entry["slot"])
    return slot if slot <= now else None


def is_new_here(workspace: Workspace, slug: str) -> bool:
    return workspace.database.fact(f"settled/{slug}") is None
