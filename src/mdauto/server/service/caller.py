"""Who is calling, and what their role allows."""

from typing import NamedTuple

from mdauto.errors import AutoError
from mdauto.server.service.errors import Forbidden, NotFound
from mdauto.workspace.db.tokens import Role
from mdauto.workspace.workspace import Workspace


class Caller(NamedTuple):
    """A remote caller: the name and role of their token, and whether they are a person."""

    name: str
    role: Role
    is_person: bool = False  # true only for a dashboard session

    @property
    def may_change(self) -> bool:
        return self.role in ("admin", "member")

    @property
    def may_decide(self) -> bool:
        """Whether they may approve, accept, and run what is not approved."""
        return self.role == "admin" and self.is_person

    @property
    def sees_private(self) -> bool:
        """Whether they may read what is not committed: drafts, and the reports that are kept on this machine."""
        return self.role == "admin"

    @property
    def sees_everything(self) -> bool:
        return self.role in ("admin", "read-only")


def require_change(caller: Caller) -> None:
    """Raise Forbidden if the caller is read-only."""
    if not caller.may_change:
        raise Forbidden("This token is read-only.", "Use a member's or an admin's token.")


def require_admin(caller: Caller, to: str) -> None:
    """Raise Forbidden unless the caller is an admin. `to` names the deed, for the message."""
    if caller.role != "admin":
        raise Forbidden(f"Only an admin may {to}.")


def require_decider(caller: Caller, to: str) -> None:
    """Raise Forbidden unless the caller is an admin in the dashboard. `to` names the deed, for the message."""
    if not caller.may_decide:
        raise Forbidden(f"Only an admin may {to}, and only in the dashboard or at a terminal.")


def visible_slugs(workspace: Workspace, caller: Caller) -> set[str] | None:
    """Return a member's slugs, or None for a caller who sees all, deleted and invalid automations included."""
    if caller.sees_everything:
        return None
    return {contract.slug for contract in workspace.catalog.valid() if caller.name in contract.author}


def sees(workspace: Workspace, caller: Caller, slug: str) -> bool:
    """Return whether the caller may see what belongs to this slug. An invalid contract names no author."""
    try:
        return caller.sees_everything or caller.name in workspace.catalog.contract(slug).author
    except AutoError:
        return False


def require_automation(workspace: Workspace, caller: Caller, slug: str) -> None:
    """Raise NotFound unless this is the exact slug, never a path, of an automation that the caller may see."""
    if slug not in workspace.catalog.slugs() or not sees(workspace, caller, slug):
        raise NotFound(f"There is no automation {slug[:100]!r}.")
