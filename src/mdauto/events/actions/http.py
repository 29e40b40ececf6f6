"""The `http` action."""

from typing import Any

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.events.actions.base import ActionContext, Fields, Preview
from mdauto.events.credentials import secret_reader
from mdauto.integrations.http.calls import HttpFailed
from mdauto.integrations.http.preparing import prepare
from mdauto.integrations.http.sending import send
from mdauto.integrations.masking import Mask
from mdauto.workspace.db.events import Event

PLACEHOLDERS = {"http": {"status": "<http.status>", "body": "<http.body>"}}


def perform(context: ActionContext, request: dict[str, Any]) -> None:
    mask = Mask()
    try:
        call = prepare(request, context.fields, secret_reader(mask))
        if "basic" in request:  # encoded with the user's name, the password has a spelling that no mask knows
            mask.add({"basic": call.headers["Authorization"].removeprefix("Basic ")})
        reply = send(call, allowed_hosts=context.workspace.settings.http_allow)
    except AutoError as error:
        raise AutoError(mask.text(error.message), error.fix) from None
    context.firing.results["http"] = {"status": reply.status, "body": mask.text(reply.text)}


def preview(request: dict[str, Any], _: Event, fields: Fields) -> Preview:
    try:
        call = prepare(request, fields, lambda _: "***")
    except HttpFailed as refusal:
        return {"to": request["url"], "text": f"It cannot be sent. {refusal.message}"}
    headers = {name: "***" if name.lower() == "authorization" else text for name, text in call.headers.items()}
    return {"to": f"{call.method} {call.url}", "headers": headers, "text": markup.decode(call.body or b"")}
