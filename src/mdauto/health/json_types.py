"""The JSON of the audit and the inbox, which the commands print and REST declares as its responses."""

from typing_extensions import TypedDict  # before Python 3.12, pydantic refuses the one in `typing`

from mdauto.health.freshness import Freshness


class AuditFinding(TypedDict):
    """One thing that is wrong. Its `level` is `error` or `warning`."""

    code: str
    level: str
    message: str
    fix: str
    run: str | None


class AuditEntry(TypedDict):
    """The audit of one automation. An invalid one has no `freshness`, and `paused` says why it is paused."""

    slug: str
    freshness: Freshness | None
    findings: list[AuditFinding]
    last_completed: str | None
    due: str | None
    next: str | None
    paused: str | None


class AuditReport(TypedDict):
    """The whole audit. It is `ok` if it has no error, and `findings` are about the workspace as a whole."""

    ok: bool
    findings: list[AuditFinding]
    automations: list[AuditEntry]


class InboxItem(AuditFinding):
    """A finding that needs a person. One about the whole workspace has no `slug`."""

    slug: str | None
