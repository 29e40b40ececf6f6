"""The inbox: every error, and the warnings that only a person's decision will clear."""

from mdauto.health.audit import audit
from mdauto.health.codes import Shown, is_shown
from mdauto.health.json_types import InboxItem
from mdauto.health.results import Audit, finding_to_json
from mdauto.workspace.workspace import Workspace


def inbox(workspace: Workspace, found: Audit | None = None) -> list[InboxItem]:
    """Return the findings that need a person, errors first. `found` is an audit that has been made already."""
    return [
        {"slug": slug, **finding_to_json(finding)}
        for slug, finding in (found or audit(workspace, thorough=False)).by_slug()
        if is_shown(finding, Shown.IN_INBOX)
    ]
