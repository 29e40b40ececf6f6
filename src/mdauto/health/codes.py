"""The codes of findings, and the one table of where each is shown: the inbox, notifications and the dashboard."""

from enum import Flag, StrEnum, auto

from mdauto.findings import Finding


class Code(StrEnum):
    """What a finding is about. The values are printed, and stored in the keys of notified causes."""

    INVALID = "invalid"
    STALE = "stale"
    LATE = "late"
    NEVER_RUN = "never-run"
    MISSED = "missed"
    FAILING = "failing"
    BLOCKED = "blocked"
    UNAPPROVED = "unapproved"
    UNPROVEN = "unproven"
    HELD = "held"
    PENDING = "pending"
    REFUSED = "refused"
    SET_ASIDE = "set-aside"
    BUILD_WAITING = "build-waiting"
    BUILD_STALLED = "build-stalled"
    BUDGET = "budget"
    GONE_QUIET = "gone-quiet"
    BACKLOG = "backlog"
    SOURCE_FAILING = "source-failing"
    AGENT_MISSING = "agent-missing"
    NO_SEARCH = "no-search"
    SECRET_MISSING = "secret-missing"
    UNLISTED = "unlisted"
    INDEX_OUTDATED = "index-outdated"
    HOOK_FAILING = "hook-failing"
    PUBLISH_FAILING = "publish-failing"
    NOTIFY_FAILING = "notify-failing"
    NO_SCHEDULER = "no-scheduler"
    SYNC_FAILING = "sync-failing"
    SYNC_BEHIND = "sync-behind"
    SYNC_TIMEZONE = "sync-timezone"
    SYNC_UNPINNED = "sync-unpinned"
    # events/ and the scheduler backends lie below this package, and give these as plain strings.
    CHANNEL_FAILING = "channel-failing"
    DEAD_LETTERS = "dead-letters"
    EVENTS_WAITING = "events-waiting"
    NOTE = "note"
    SCHEDULER_BROKEN = "scheduler-broken"
    SCHEDULER_STOPPED = "scheduler-stopped"
    SCHEDULER_UNCHECKED = "scheduler-unchecked"
    TASK_DRIFTED = "task-drifted"
    TASK_ORPHANED = "task-orphaned"
    WORKFLOW_DRIFTED = "workflow-drifted"


class Shown(Flag):
    """Where a finding is shown, besides the audit."""

    IN_INBOX = auto()
    IN_NOTICES = auto()  # and so in the inbox too, to which a long notice points for the rest
    IN_REPORT = auto()  # under "Waiting for you" in the weekly summary
    AS_STATUS = auto()  # a choice in the dashboard's status filter
    WITH_INBOX_LINK = auto()  # in the dashboard, in place of its fix
    WITH_RUN_LINK = auto()


# A warning whose code is not listed is only in the audit.
_SHOWN: dict[str, Shown] = {
    Code.INVALID: Shown.AS_STATUS,
    Code.FAILING: Shown.AS_STATUS | Shown.WITH_RUN_LINK,
    Code.BLOCKED: Shown.IN_NOTICES | Shown.IN_REPORT | Shown.WITH_RUN_LINK,
    Code.UNAPPROVED: Shown.IN_INBOX | Shown.IN_REPORT | Shown.AS_STATUS,
    Code.HELD: Shown.IN_NOTICES | Shown.IN_REPORT | Shown.AS_STATUS | Shown.WITH_INBOX_LINK,
    Code.PENDING: Shown.IN_NOTICES | Shown.IN_REPORT | Shown.WITH_RUN_LINK,
    Code.REFUSED: Shown.WITH_RUN_LINK,
    Code.SET_ASIDE: Shown.IN_NOTICES,
    Code.BUILD_WAITING: Shown.IN_INBOX | Shown.WITH_INBOX_LINK,
    Code.BUILD_STALLED: Shown.IN_INBOX | Shown.WITH_INBOX_LINK,
    Code.BUDGET: Shown.IN_NOTICES,
    Code.GONE_QUIET: Shown.IN_NOTICES | Shown.WITH_RUN_LINK,
    Code.BACKLOG: Shown.IN_REPORT,
    Code.SOURCE_FAILING: Shown.IN_NOTICES | Shown.IN_REPORT,
    Code.HOOK_FAILING: Shown.IN_NOTICES,
    Code.PUBLISH_FAILING: Shown.IN_NOTICES,
    Code.NOTIFY_FAILING: Shown.IN_INBOX,
    Code.DEAD_LETTERS: Shown.IN_NOTICES | Shown.WITH_INBOX_LINK,
    Code.EVENTS_WAITING: Shown.IN_NOTICES,
    Code.NOTE: Shown.IN_INBOX | Shown.WITH_INBOX_LINK,
}


def where_shown(code: str, level: str) -> Shown:
    """Return the ways in which a finding of this code and level is shown. Every error is notified."""
    shown = _SHOWN.get(code, Shown(0))
    return shown | Shown.IN_NOTICES | Shown.IN_INBOX if level == "error" or Shown.IN_NOTICES in shown else shown


def is_shown(finding: Finding, how: Shown) -> bool:
    return how in where_shown(finding.code, finding.level)
