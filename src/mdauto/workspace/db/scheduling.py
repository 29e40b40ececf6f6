"""What this machine remembers about unattended runs: approvals, pauses and the slot cache."""

from typing import Any, NotRequired, TypedDict

from mdauto.workspace.db import runs
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.facts import Facts
from mdauto.workspace.db.runs import Filter, Kind

Subject = dict[str, list[str]]  # for each file that an approval covers, its digest and its text

# Declared by a call, because `is` is a keyword.
ApprovedSchedule = TypedDict("ApprovedSchedule", {"is": list[str], "since": str})


class Approval(TypedDict):
    """What a person last approved of one automation."""

    subject: Subject
    first: str  # when it was first approved
    schedule: ApprovedSchedule
    notify: list[str] | dict[str, Any]  # the contract's `notify`, as JSON
    follows_loads: NotRequired[bool]  # release 0.1.0 covered the scripts beside a script that share a word with it


class PauseRequest(TypedDict):
    """The arguments of an `auto pause`."""

    until: str | None
    reason: str | None
    at: NotRequired[str]  # when it began


class SettledSlot(TypedDict):
    """An automation's newest slot that needs no run, with the contract for which that holds."""

    slot: str
    schedule: list[str]
    contract: str | None  # its digest, or None if the slot must be checked again


class Waking(TypedDict):
    """Since when the machine has been awake, after a sleep that ended an automation's run."""

    run: str
    since: str
    gap: float  # between the wall clock and the monotonic one, when last seen


APPROVALS = Facts[Approval]("approval/")  # by slug
PAUSES = Facts[PauseRequest]("pause/")  # by slug, `project:<name>` or `*`
PAST_PAUSES = Facts[list[PauseRequest]]("paused/")  # likewise: the last few that were ended or replaced
RESUMED = Facts[str]("resumed/")  # by slug: the newest run at `auto resume`, up to which failures do not count
SETTLED_SLOTS = Facts[SettledSlot]("settled/")  # by slug
WAKINGS = Facts[Waking]("waking/")  # by slug


def has_passing_hold(database: Database) -> bool:
    """Return whether a run is held only by a conflict or by private text, either of which may have cleared since."""
    kinds = (Kind.ON_BRANCH, Kind.AWAITS_DECISION, Kind.HELD_FOR_NOW, Kind.NOT_REDONE)
    return bool(runs.ids(database, kinds, Filter(), limit=1))
