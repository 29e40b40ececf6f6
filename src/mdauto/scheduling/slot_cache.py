"""A cache of each automation's newest settled slot, which is one that needs no further check.

It only spares an idle tick from reading the receipts, which stay the truth.
"""

from collections.abc import Iterable
from datetime import datetime

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.idle import inputs
from mdauto.scheduling.timetables import timetable_of
from mdauto.workspace.db.scheduling import SETTLED_SLOTS, SettledSlot
from mdauto.workspace.workspace import Workspace


def _entry(contract: Contract, slot: datetime) -> SettledSlot:
    return {"slot": clock.stamp(slot), "schedule": list(contract.schedule), "contract": contract.digest}


def mark_settled(workspace: Workspace, contract: Contract, slot: datetime) -> None:
    SETTLED_SLOTS.set(workspace.database, _entry(contract, slot), contract.slug)


def forget(workspace: Workspace, slug: str) -> None:
    """Have the next tick check the newest slot again. The earlier slots stay accounted for."""
    if entry := SETTLED_SLOTS.get(workspace.database, slug):
        entry["contract"] = None
        SETTLED_SLOTS.set(workspace.database, entry, slug)


def unsettled(workspace: Workspace, contracts: Iterable[Contract], now: datetime) -> list[Contract]:
    """Return those of the contracts whose newest slot has to be checked."""
    timetables = [(contract, timetable_of(workspace, contract)) for contract in contracts]
    inputs.wake_at(*(next(timetable.slots_after(now), None) for _, timetable in timetables))
    newest = [(contract, timetable.latest_slot(now)) for contract, timetable in timetables]
    entries = SETTLED_SLOTS.all(workspace.database)
    return [contract for contract, slot in newest if slot and entries.get(contract.slug) != _entry(contract, slot)]


def settled_until(workspace: Workspace, contract: Contract, now: datetime) -> datetime | None:
    """Return the time up to which all slots are accounted for, or None if none of the present schedule is settled."""
    entry = SETTLED_SLOTS.get(workspace.database, contract.slug)
    if entry is None or entry["schedule"] != list(contract.schedule):
        return None
    slot = datetime.fromisoformat(entry["slot"])
    return slot if slot <= now else None


def has_entry(workspace: Workspace, slug: str) -> bool:
    """Return whether this machine has ever settled a slot of the automation."""
    return SETTLED_SLOTS.get(workspace.database, slug) is not None
