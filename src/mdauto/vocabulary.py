"""The fixed words in receipts and decisions. Their values are stored and printed, so none may change."""

from enum import StrEnum
from typing import Self


class _Word(StrEnum):
    @classmethod
    def _missing_(cls, value: object) -> Self:
        """Keep a word that is not listed, since a newer mdauto on another machine may have written it."""
        unlisted = str.__new__(cls, value)
        unlisted._name_ = unlisted._value_ = str(value)
        return unlisted


class Status(_Word):
    """How a run ended, or where it stands. Only the first four are ever committed."""

    PROMOTED = "promoted"
    NO_OP = "no-op"
    HELD = "held"
    FAILED = "failed"
    SKIPPED = "skipped"
    PENDING = "pending"
    RUNNING = "running"


class Reason(_Word):
    """Why a run failed, landed nothing, was held or was skipped."""

    # failed
    AUTH = "auth"
    RATE_LIMIT = "rate-limit"
    NETWORK = "network"
    TIMEOUT = "timeout"
    BUDGET = "budget"
    CONFIG = "config"
    LOGIC = "logic"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    # no-op
    BLOCKED = "blocked"
    # held
    CHECK = "check"
    JUDGE = "judge"
    SECRET = "secret"
    SHRINK = "shrink"
    TOO_MANY_PAGES = "too-many-pages"
    BROKEN_PAGE = "broken-page"
    BROKEN_LINK = "broken-link"
    EVIDENCE = "evidence"
    REVIEW = "review"
    CONFLICT = "conflict"
    PRIVATE = "private"
    # skipped, as well as for `budget` and `config`
    ALREADY_RUNNING = "already-running"
    NOT_DUE = "not-due"
    MISSED = "missed"
    PAUSED = "paused"
    UNAPPROVED = "unapproved"
    UNCHANGED = "unchanged"
    ELSEWHERE = "elsewhere"
    OFFLINE = "offline"
    REFUSED = "refused"
    DUPLICATE = "duplicate"


class RunTrigger(_Word):
    """What started a run."""

    MANUAL = "manual"
    SCHEDULE = "schedule"
    EVENT = "event"


class Decision(_Word):
    """What a person decided about a run."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    UNDONE = "undone"


COMPLETED = (Status.PROMOTED, Status.NO_OP, Status.HELD)
LANDED = (*COMPLETED, Status.FAILED)
SLEPT = "The machine slept while it ran."  # the summary that tells this interruption from the others
PASSING_HOLDS = (Reason.CONFLICT, Reason.PRIVATE)  # a tick accepts such a run once the cause has gone
TRANSIENT_REASONS = (Reason.NETWORK, Reason.RATE_LIMIT)
