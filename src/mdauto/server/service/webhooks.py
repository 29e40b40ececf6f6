"""Signed webhooks: checking a delivery, and storing it as an event."""

import hmac
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from mdauto import clock, limits
from mdauto.errors import AutoError
from mdauto.integrations import secrets
from mdauto.run.emit import new_event
from mdauto.server.service.errors import NotFound, TooLarge, Unauthenticated
from mdauto.workspace.db import events
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

TOLERANCE_SECONDS = 300


class Received(NamedTuple):
    """The id of a delivery's event, and whether the delivery was a replay."""

    id: str
    duplicate: bool


def receive(workspace: Workspace, channel: str, headers: Mapping[str, str], body: bytes) -> Received:
    """Check a delivery's signature, and store it as an event. `headers` answers to lowercase names.

    A delivery is known by what was signed, so no other header makes a replay look new.
    """
    webhook = workspace.settings.channels.get(channel, {}).get("webhook")
    if not webhook:
        raise NotFound(f"There is no webhook {channel[:100]!r}.")
    if len(body) > limits.EVENT_BYTES:
        raise TooLarge(f"A webhook's body is at most {limits.EVENT_BYTES // limits.KB} KB. Nothing was stored.")
    is_github = webhook.get("style") == "github"
    signed = body if is_github else _recent_timestamp(headers).encode() + b"." + body
    _require_signature(webhook["secret"], signed, headers, "X-Hub-Signature-256" if is_github else "X-Auto-Signature")
    fields = _fields(body)
    if is_github:
        fields["github_event"] = headers.get("x-github-event")
    event = new_event(channel, fields, None, [])._replace(id=f"hook:{digest(channel.encode() + b' ' + signed)[:32]}")
    with workspace.database.transaction():
        # GitHub signs no time, so its deliveries are remembered for longer than events are kept.
        is_unseen = not is_github or events.DELIVERED.add(workspace.database, True, event.id)
        return Received(event.id, duplicate=not (is_unseen and events.insert(workspace.database, [event])))


def missing_secrets(workspace: Workspace) -> list[str]:
    """Return a warning for each webhook whose secret cannot be read."""
    warnings = []
    for name, channel in workspace.settings.channels.items():
        try:
            secrets.resolve([channel["webhook"]["secret"]] if channel.get("webhook") else [])
        except AutoError as error:
            warnings.append(f"The webhook {name} refuses every delivery. {error}")
    return warnings


def _recent_timestamp(headers: Mapping[str, str]) -> str:
    stamp = headers.get("x-auto-timestamp", "")
    if not re.fullmatch("[0-9]{1,12}", stamp) or abs(clock.now().timestamp() - int(stamp)) > TOLERANCE_SECONDS:
        raise Unauthenticated(f"X-Auto-Timestamp must be the Unix time, to within {TOLERANCE_SECONDS} seconds.")
    return stamp


def _require_signature(secret_name: str, signed: bytes, headers: Mapping[str, str], header: str) -> None:
    given = headers.get(header.lower(), "").lower()
    if not re.fullmatch("sha256=[0-9a-f]{64}", given):
        raise Unauthenticated(f"{header} must be sha256= and an HMAC in hexadecimal.")
    try:
        secret = secrets.resolve([secret_name])[secret_name]
    except AutoError:  # its name is not for a stranger
        raise Unauthenticated("This webhook's secret is not set on the server.") from None
    expected = hmac.new(secret.encode(errors="surrogateescape"), signed, "sha256").hexdigest()
    if not hmac.compare_digest(f"sha256={expected}", given):
        raise Unauthenticated("The signature does not match.")


def _fields(body: bytes) -> dict[str, Any]:
    """Return an event's fields: the keys of a JSON object, or for any other body the one field `body`."""
    text = body.decode(errors="replace")
    if text.startswith("payload="):  # GitHub's default content type is a form
        text = parse_qs(text).get("payload", [text])[0]
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    return value if isinstance(value, dict) else {"body": value}
