"""The audit, the inbox, events and dead letters. A member gets only what concerns their automations."""

from typing import Any

from mdauto import markup
from mdauto.events import attention, dead_letters, history
from mdauto.health import audit as auditing
from mdauto.health import cached_audit
from mdauto.health.inbox import inbox as whole_inbox
from mdauto.health.json_types import InboxItem
from mdauto.health.results import Audit
from mdauto.run.emit import Emitted, emit
from mdauto.server.service import jobs
from mdauto.server.service.caller import Caller, require_admin, require_automation, require_change, sees, visible_slugs
from mdauto.server.service.errors import Forbidden, NotFound
from mdauto.workspace.db import firings, notes
from mdauto.workspace.workspace import Workspace


def audit(workspace: Workspace, caller: Caller, *, thorough: bool = True) -> Audit:
    """Return the part of the audit that the caller may see. Without `thorough` it skips the slow checks."""
    found, visible = auditing.audit(workspace, thorough=thorough), visible_slugs(workspace, caller)
    return found if visible is None else Audit([], [each for each in found.automations if each.slug in visible])


def inbox(workspace: Workspace, caller: Caller) -> list[InboxItem]:
    """Return the items of `auto inbox --json` that the caller may see."""
    visible = visible_slugs(workspace, caller)
    items = whole_inbox(workspace, cached_audit.audit(workspace, workspace.catalog.all()))
    return [item for item in items if visible is None or item["slug"] in visible]


def dismiss_note(workspace: Workspace, caller: Caller, note: str) -> None:
    """Clear a rule's note from the inbox, by its whole id."""
    require_change(caller)
    slug = notes.slug_of(workspace.database, markup.spelt(note))
    if not (slug and sees(workspace, caller, slug)):
        raise NotFound(f"There is no note {note[:64]!r}.")
    attention.dismiss(workspace, note)


def list_events(workspace: Workspace, caller: Caller, slug: str | None = None, limit: int = 50) -> dict[str, Any]:
    """Return what `auto history --events --json` gives. A member must name one of their rules."""
    if slug is not None:
        require_automation(workspace, caller, slug)
    elif not caller.sees_everything:
        raise Forbidden("A member sees only the events of their own rules.", "Name one with `slug`.")
    return history.history(workspace, slug, limit)


def emit_event(
    workspace: Workspace, caller: Caller, name: str, fields: dict[str, Any], event_id: str | None = None
) -> Emitted:
    """Store an event, as `auto emit` does. It can set off anybody's rules, so it takes an admin."""
    require_admin(caller, "emit events")
    return emit(workspace, name, [(event_id, fields)])


def list_dead_letters(workspace: Workspace, caller: Caller) -> list[dict[str, Any]]:
    """Return the dead letters that the caller may see, as `auto dead-letters --json` gives them."""
    return [
        dead_letters.describe(workspace, each)
        for each in dead_letters.dead(workspace)
        if sees(workspace, caller, each.slug)
    ]


def retry_dead_letter(workspace: Workspace, caller: Caller, letter: str) -> list[dict[str, Any]]:
    """Try a dead letter again now, and return what still did not get through."""
    return list(jobs.call(workspace, caller, jobs.Task.RETRY, letter=_letter_to_change(workspace, caller, letter).id))


def drop_dead_letter(workspace: Workspace, caller: Caller, letter: str) -> None:
    dead_letters.drop(workspace, [_letter_to_change(workspace, caller, letter)])


def _letter_to_change(workspace: Workspace, caller: Caller, letter: str) -> firings.Firing:
    require_change(caller)
    found = next((each for each in dead_letters.dead(workspace) if each.id == letter), None)
    if found is None or not sees(workspace, caller, found.slug):
        raise NotFound(f"There is no dead letter {letter[:64]!r}.")
    return found
