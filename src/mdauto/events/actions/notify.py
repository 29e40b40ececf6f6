"""The `notify` action."""

from typing import Any, TypedDict

from mdauto.contract import template
from mdauto.contract.model import Contract, Notify
from mdauto.errors import AutoError
from mdauto.events.actions.base import MAX_TEXT, ActionContext, Fields, Preview, TryAgain
from mdauto.integrations import secrets
from mdauto.run.follow_up import notify
from mdauto.workspace.db.events import Event
from mdauto.workspace.workspace import Workspace


class Notification(TypedDict):
    message: str
    to: str | None


def split(workspace: Workspace, rule: Contract, value: str | dict[str, Any]) -> list[Notification]:
    """Return one notification for each destination, so that a retry sends none twice."""
    asked: dict[str, Any] = value if isinstance(value, dict) else {"message": value}
    usual = rule.notify or workspace.settings.notify
    destinations = asked.get("to") or (usual.to if isinstance(usual, Notify) else usual) or [None]
    return [{"message": asked["message"], "to": destination} for destination in destinations]


def perform(context: ActionContext, asked: Notification) -> None:
    if asked["to"] is None:
        raise AutoError("There is nobody to notify.", "Set `notify` in the contract or in auto.yaml.")
    message = secrets.mask_of(context.rule.secrets).text(template.render(asked["message"], context.fields)).strip()
    try:
        notify.send(context.workspace, asked["to"], message[:MAX_TEXT] or f"{context.rule.slug} fired.")
    except AutoError as error:
        raise TryAgain(error.message, error.fix) from None


def preview(asked: Notification, _: Event, fields: Fields) -> Preview:
    service = (asked["to"] or "nobody").partition("://")[0]
    return {"to": service, "text": template.render(asked["message"], fields)}
