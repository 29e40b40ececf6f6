"""All that needs a person: every error, and the warnings that only a decision will clear."""

from typing import Any

from mdauto.health.audit import audit
from mdauto.health.results import Audit
from mdauto.workspace.workspace import Workspace

_NEED_A_PERSON = (
    "held",
    "pending",
    "unapproved",
    "budget",
    "gone-quiet",
    "hook-failing",
    "publish-failing",
    "notify-failing",
    "dead-letters",
    "events-waiting",
    "note",
)


def inbox(workspace: Workspace, found: Audit | None = None) -> list[dict[str, Any]]:
    return [
        {"slug": slug, **finding._asdict()}
        for slug, finding in (found or audit(workspace, thorough=False)).by_slug()
        if finding.level == "error" or finding.code in _NEED_A_PERSON
    ]
