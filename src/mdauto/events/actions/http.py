"""The `http` action."""

from typing import Any

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.events.actions.base import ActionContext, Fields, Preview
from mdauto.events.credentials import secret_reader
from mdauto.integrations import offload, secrets
from mdauto.integrations.http.calls import HttpFailed
from mdauto.integrations.http.preparing import prepare
from mdauto.integrations.http.sending import send
from mdauto.workspace.db.events import Event

PLACEHOLDERS = {"http": {"status": "<http.status>", "body": "<http.body>"}}


def perform(context: ActionContext, request: dict[str, Any]) -> None:
    mask = secrets.mask_of(context.rule.secrets)
    try:
        call = prepare(request, context.fields, secret_reader(mask), mask)
        if "basic" in request:  # a short password is not recognised inside a longer base64 text
            mask.add({"basic": call.headers["Authorization"].removeprefix("Basic ")})
        reply = offload.call(send, call, allowed_hosts=context.workspace.settings.http_allow)
    except AutoError as error:
        raise AutoError(mask.text(error.message), error.fix) from None
    # A token that the service gives out may be meant for the next step's header.
    body = markup.decode(mask.declared(reply.text.encode(errors="replace")))
    context.firing.results["http"] = {"status": reply.status, "body": body}


def preview(request: dict[str, Any], _: Event, fields: Fields) -> Preview:
    try:
        call = prepare(request, fields, lambda _: "***")
    except HttpFailed as refusal:
        return {"to": request["url"], "text": f"It cannot be sent. {refusal.message}"}
    headers = {name: "***" if name.lower() == "authorization" else text for name, text in call.headers.items()}
    return {"to": f"{call.method} {call.url}", "headers": headers, "text": markup.decode(call.body or b"")}
