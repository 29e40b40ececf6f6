"""A contract's schedule in its time zone."""

from datetime import datetime
from itertools import islice

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.workspace.workspace import Workspace


def timetable_of(workspace: Workspace, contract: Contract) -> Timetable:
    """Return the contract's parsed schedule, in its own time zone or else the workspace's."""
    return Timetable.parse(contract.schedule, clock.zone(contract.timezone or workspace.settings.timezone))


def next_slots(workspace: Workspace, contract: Contract, count: int) -> list[datetime]:
    return list(islice(timetable_of(workspace, contract).slots_after(clock.now()), count))
